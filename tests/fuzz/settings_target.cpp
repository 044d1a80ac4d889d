// The settings of package managers and SSH, which are read on the host and written again for a jail.

#include "base/text.h"
#include "executor/git/public_key.h"
#include "executor/settings/formats.h"
#include "executor/settings/secrets.h"
#include "executor/settings/ssh_config.h"
#include "tests/fuzz/targets.h"
#include "tests/support/folders.h"

namespace shell_execute::fuzz {
namespace {

void CheckSettingsFile(const settings::SettingsFormat& format, std::string_view text) {
  const Result<DataValue> table = format.read(text);
  if (!table.ok()) {
    const std::string& message = table.error().message;
    return Require(message.starts_with("line ") &&
                       (message.ends_with(" is malformed") || message.ends_with(" has an alias")),
                   "an error gives a line, and quotes nothing of the file");
  }
  Require(table->As<DataTable>() != nullptr, "a file is read as a table");
  // Some values have no place in a written file, such as TOML's dates, and the carrier leaves those out.
  const Result<DataValue> written = format.read(format.write(*table));
  Require(!written.ok() || written->members().size() <= table->members().size(),
          "no value is written so that it becomes a setting of its own");
}

void CheckRegistryLogin(std::string_view text) {
  constexpr std::string_view kPassword = "hunter2";
  if (HasText(text, kPassword)) return;
  const std::string url = "https://me:" + std::string(kPassword) + std::string(text) + "@example.com/simple";
  Require(!HasText(settings::WithoutSecrets(url).text, kPassword),
          "a URL's password is removed, whatever it holds");
}

void CheckSshConfig(std::string_view text) {
  static const test::TempFolder home;
  if (HasText(LowerCase(text), "include")) return;  // It would have the machine's own files read.
  home.Write(".ssh/config", text);
  Stamps stamps;
  const std::vector<SshSetting> settings = ReadSshConfig(home.path(), stamps);
  for (const SshSetting& setting : settings) {
    Require(!setting.values.empty(), "a setting has a value");
    Require(!HasText(setting.keyword, "command") && !HasText(setting.keyword, "provider"),
            "no setting that starts a program is kept");
  }
  Require(!HasText(SshValueFor(settings, "example.com", "hostname"), "\n"), "a value is one line");
}

void CheckSshKey(std::string_view text) {
  const std::string key = SshPublicKeyIn(text);
  Require(key.empty() || key.find('\n') == key.size() - 1, "a public key is one line");
}

void CheckToolSettings(std::string_view input) {
  using namespace settings;
  constexpr std::pair<unsigned char, const SettingsFormat*> kFormats[] = {
      {'N', &kNpmrc}, {'Y', &kYarnrc}, {'G', &kGoEnv},   {'P', &kPipIni},
      {'T', &kToml},  {'A', &kYaml},   {'M', &kMavenXml}};
  const unsigned char choice = TakeChoice(input);
  for (const auto& [letter, format] : kFormats) {
    if (choice == letter) return CheckSettingsFile(*format, input);
  }
  (choice == 'S' ? CheckSshConfig : choice == 'K' ? CheckSshKey : CheckRegistryLogin)(input);
}

}  // namespace

Target SettingsTarget() {
  const std::string empty_key = "b3BlbnNzaC1rZXktdjEAAAAAAAAAAAAAAAAAAAABAAAACQAAAAVzc2gtYQ==";
  return {
      "settings",
      CheckToolSettings,
      {
          "Nregistry = \"https://example.com/\" ; a\r\n@s:registry=a\\#b\nca[]=x\nfund\n[s]\na=b",
          "Y# a\nregistry \"https://example.com\" # b\n\"--install.x\": true\n",
          "GGOPROXY=https://example.com,direct\nGOFLAGS=-mod=mod\n",
          "P[global]\n--Index_URL: https://example.com\nfind-links =\n  a\n  b\n[install]\n; c\nuser=1",
          "P[global]\n[a =\n  b]",
          "T[source.'a b']\nregistry = \"x\\n\"\n[[index]]\nname = 'a'\nn = [1.5, true, {a = 1979-05-27}]\n",
          "AnpmScopes:\n  a: {npmRegistryServer: 'x', n: [1, true]}\ntext: |\n  a\n  b\n? [k]\n: &x v\n",
          "M<settings><mirrors><mirror><id>a&amp;</id><url><![CDATA[<]]></url></mirror></mirrors></settings>",
          "SHost a *.com !b\n HostName='x y' # c\nMatch exec true\nUser u\nMatch all\nProxyCommand nc",
          "Kssh-ed25519 AAAAC3NzaC1lZDI1NTE5 a comment\n",
          "K-----BEGIN OPENSSH PRIVATE KEY-----\n" + empty_key + "\n-",
          "U/a b?c#d@e:1,|",
          "U\xe4",
          "U/a?b",
          "Ua://b",
      }};
}

}  // namespace shell_execute::fuzz
