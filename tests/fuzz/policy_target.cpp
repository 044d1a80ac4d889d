// A policy file, and the file of MCP servers that one can name.

#include "base/text.h"
#include "policy/load_policy.h"
#include "policy/presets.h"
#include "tests/fuzz/targets.h"
#include "tests/support/folders.h"

namespace shell_execute::fuzz {
namespace {

void CheckPolicyFile(std::string_view input) {
  static const test::TempFolder folder;
  const bool is_of_servers = TakeChoice(input) == 'M';
  folder.Write("mcp.json", is_of_servers ? input : "{}");
  const Config config{
      .environment = Environment({{"HOME", folder.path()}, {"TOKEN", "a-secret-of-the-host"}}),
      .policy = folder.Write("policy.toml", is_of_servers ? "mcp_config = './mcp.json'" : input)};
  const Result<Policy> policy = LoadPolicy(config);
  if (!policy.ok()) {
    Require(!policy.error().message.empty() && IsSafeToShow(policy.error().message),
            "an error is safe to show");
    return Require(!HasText(policy.error().message, "a-secret-of-the-host"), "an error shows no secret");
  }
  for (const char* program : {"rm", "chmod", "chown"})
    Require(!Contains(policy->programs, program), "no policy lists an excluded program");
}

}  // namespace

Target PolicyTarget() {
  Target target{
      "policy",
      CheckPolicyFile,
      {
          "Pextends = 'agent'\r\n[commands]\nallow = ['node', './bin/*', 'rn']\nblocked = ['a\\b']",
          "P[[rule]]\nid = 'a'\neffect = 'forbid'\naction = 'http'\nafter = {action = 'read', path = '**'}",
          "Pallowed_urls = ['https://*.a.test/']\n[[cred]]\nurl = 'https://b.a.test/'\napi_key_env = 'TOKEN'",
          "Ppublish = [3000]\nallowed_tcp = ['localhost:5432']\n[limits]\nmemory = '4GiB'",
          "P[[bind]]\nsource = '~'\ndestination = '/a'\nmode = 'copy'",
          "P[[mcp]]\nname = 'a'\nurl = 'https://example.com/${TOKEN}'\nheaders = {A = '${TOKEN:-b}'}\n",
          R"(M{"mcpServers":{"a":{"command":"b","args":["${TOKEN}"],"env":{"C":"$D"},"disabledTools":["e"]}}})",
          R"(M{"servers":{"a":{"type":"http","url":"https://example.com/${env:TOKEN}"}},"mcp":{"excluded":["b"]}})",
      }};
  for (const Preset& preset : Presets()) target.seeds.push_back("P" + std::string(preset.text));
  return target;
}

}  // namespace shell_execute::fuzz
