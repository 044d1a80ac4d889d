#include <gtest/gtest.h>

#include "base/text.h"
#include "policy/load_policy.h"
#include "tests/support/folders.h"

namespace shell_execute::allowlist {
namespace {

using Urls = std::vector<std::string>;
using Placeholders = std::map<std::string, std::string>;

constexpr const char* kShim = "shell-execute-placeholder";

class NetworkKeys : public testing::Test {
 protected:
  Result<Policy> Load(std::string_view text, Config config = {}) {
    config.environment = Environment(variables_);
    (config.tolerates_bad_urls ? config.config_file : config.policy) = folder_.Write("p.toml", text);
    return LoadPolicy(config);
  }

  static std::string CredWith(const std::string& keys, const std::string& url = "https://a.example/") {
    return "cred = [{url = '" + url + "', " + keys + "}]\n";
  }

  const Config strands_ = WithStrandsDefaults({});
  Variables variables_ = {{"KEY", "hush-hush-key"}, {"SAME", "Bearer hush-hush-key"}, {"LINE", "hush\n"}};
  test::TempFolder folder_;
};

TEST_F(NetworkKeys, ReadsEachKindAndGrantsNothing) {
  const Policy policy = *Load(R"(env.OWN = "mine"
[[cred]]
url = "https://a.example/"
kind = "header"
header = "x-api-key"
prefix = "Key "
api_key_env = "KEY"
placeholders = ["OTHER", "OWN"]
[[cred]]
url = "http://localhost:8/"
kind = "basic"
username = "me"
password = "open sesame"
)");
  const Credential& header = policy.credentials.at(0);
  EXPECT_EQ(header.header + ": " + header.prefix + header.secret, "x-api-key: Key hush-hush-key");
  EXPECT_EQ(policy.credentials.at(1).username + ":" + policy.credentials.at(1).secret, "me:open sesame");
  EXPECT_EQ(policy.placeholders, (Placeholders{{"KEY", kShim}, {"OTHER", kShim}}));
  EXPECT_EQ(policy.allowed_urls, Urls{});
}

TEST_F(NetworkKeys, AwsDefaultsToItsUsualVariables) {
  variables_ = {{"AWS_ACCESS_KEY_ID", "id"},
                {"AWS_SECRET_ACCESS_KEY", "key"},
                {"AWS_SESSION_TOKEN", "token"},
                {"AWS_DEFAULT_REGION", "eu-west-1"}};
  const auto summary = [](const Policy& policy) {
    const Credential& aws = policy.credentials.at(0);
    return Join({aws.username, aws.secret, aws.session_token, aws.region}, ",");
  };
  const Policy policy = *Load(CredWith("kind = 'aws', service = 's3'"));
  EXPECT_EQ(summary(policy), "id,key,token,eu-west-1");
  EXPECT_EQ(policy.placeholders, (Placeholders{{"AWS_ACCESS_KEY_ID", kShim},
                                               {"AWS_SECRET_ACCESS_KEY", kShim},
                                               {"AWS_SESSION_TOKEN", kShim},
                                               {"AWS_REGION", "eu-west-1"},
                                               {"AWS_DEFAULT_REGION", "eu-west-1"}}));
  EXPECT_EQ(summary(*Load(CredWith("kind = 'aws', service = 's3', region = 'r', access_key_id = 'a', "
                                   "secret_access_key = 'b'"))),
            "a,b,,r");
}

TEST_F(NetworkKeys, AMistakeNamesItsFixAndNoSecret) {
  const std::string bearer = "kind = 'bearer', api_key_env = 'KEY'";
  const std::string header = "kind = 'header', api_key = 'hush', ";
  const std::string aws = "kind = 'aws', access_key_id = 'a', secret_access_key = 'hush'";
  const std::pair<std::string, std::string> mistakes[] = {
      {"allowed_urls = ['*',\n'example.com']",
       R"(2: "example.com" is not a URL pattern: it has no scheme: write "https://example.com/")"},
      {"allowed_urls = ['localhost:8080']", R"(write "http://localhost:8080/")"},
      {"allowed_urls = ['https://me:hush@a.example/']", "add a credential"},
      {CredWith(bearer, "https://a.example/?key=hush"), "no query"},
      {CredWith(bearer, "*"), "every server"},
      {CredWith(bearer, "http://a.example/"), "use https://"},
      {CredWith("kind = 'bearer'"), "exactly one"},
      {CredWith(R"(kind = 'bearer', api_key = "hush\r\nHost: b")"), "line break"},
      {CredWith("kind = 'bearer', api_key_env = 'LINE'"), "the secret in LINE"},
      {CredWith("kind = 'bearer', api_key_env = 'sk-hush'"), "needs a name"},
      {CredWith("kind = 'bearer', api_key = 'hush" + std::string(20'000, 'h') + "'"), "longer than 16 KiB"},
      {CredWith(bearer + ", header = 'a'"), R"(is not for the kind "bearer")"},
      {CredWith(bearer + ", methods = ['GET, POST']"), "is not a method"},
      {CredWith(bearer + ", placeholders = ['A=B']"), "not a variable's name"},
      {CredWith(header + "header = 'x-key: hush'"), "with no colon"},
      {CredWith(header + "header = 'Host'"), "cannot carry"},
      {CredWith(header + R"(header = 'a', prefix = "\n")"), "the prefix has a line break"},
      {CredWith("kind = 'basic', username = 'me:hush', password = 'x'"), "cannot have a colon"},
      {CredWith(aws), "needs a service"},
      {CredWith(aws + ", service = 's3'"), "needs a region"},
      {CredWith("kind = 'aws', service = 's3'"), "AWS_ACCESS_KEY_ID not set"},
      {CredWith(bearer) + "workspace.pass_env = ['KEY']", "KEY; remove it from pass_env"},
      {CredWith(bearer) + "workspace.pass_env = ['SAME']", "SAME; remove it from pass_env"},
      {CredWith(bearer) + "env.A = 'https://hush-hush-key@a.example'", "the variable A would show"},
  };
  for (const auto& [text, fix] : mistakes) {
    const auto policy = Load(text);
    ASSERT_FALSE(policy.ok()) << text;
    EXPECT_TRUE(HasText(policy.error().message, fix)) << policy.error().message;
    EXPECT_FALSE(HasText(policy.error().message, "hush")) << policy.error().message;
  }
}

TEST_F(NetworkKeys, OnlyStrandsLoadsAPatternThatDoesNotParse) {
  EXPECT_FALSE(Load("", {.allowed_urls = {"b.example"}}).ok());
  Config config = strands_;
  config.allowed_urls = {"b.example"};
  EXPECT_EQ(Load("allowed_urls = ['a.example']", config)->allowed_urls, (Urls{"a.example", "b.example"}));
}

TEST_F(NetworkKeys, AStrandsShellListsCurlUnlessItsPolicyIsNarrower) {
  EXPECT_TRUE(Contains(Load("", strands_)->programs, "curl"));
  EXPECT_TRUE(Contains(Load("", strands_)->programs, "lua"));
  EXPECT_EQ(ChildrenOf(*Load("", strands_)), Children::kListed);
  EXPECT_FALSE(Contains(Load("", {.base_preset = "agent"})->programs, "curl"));
  EXPECT_FALSE(Contains(Load("commands.only = ['ls']", strands_)->programs, "curl"));
  EXPECT_FALSE(Contains(Load("extends = 'read-only'", strands_)->programs, "curl"));
}

TEST_F(NetworkKeys, AStrandsShellWithOnlyCredentialsReachesTheirUrls) {
  Config config = strands_;
  config.credentials = {{.url = "https://b.example/v1", .secret = "hush"}};
  EXPECT_EQ(Load(CredWith("kind = 'bearer', api_key = 'k'"), config)->allowed_urls,
            Urls{"https://b.example/v1"});
  EXPECT_EQ(Load("allowed_urls = []", config)->allowed_urls, Urls{});
  EXPECT_EQ(Load("", {.credentials = config.credentials})->allowed_urls, Urls{});
  config.allowed_urls = {"https://b.example/v1/x"};
  EXPECT_EQ(Load("", config)->allowed_urls, config.allowed_urls);
}

TEST_F(NetworkKeys, InTheDropInAListedClientReachesAnyHostUnlessUrlsAreStated) {
  for (const std::string client : {"curl", "gh", "npm", "npx", "/usr/bin/bun"}) {
    EXPECT_EQ(Load("", {.allow = {client}, .connects_listed_clients = true})->allowed_urls, Urls{"*"});
  }
  EXPECT_EQ(Load("", {.only = {{"curl"}}, .connects_listed_clients = true})->allowed_urls, Urls{"*"});
  EXPECT_EQ(Load("", {.allow = {"curl"}})->allowed_urls, Urls{});
  EXPECT_EQ(Load("", {.allow = {"node"}, .connects_listed_clients = true})->allowed_urls, Urls{});
  EXPECT_EQ(Load("", {.allow = {"curl"}, .states_urls = true, .connects_listed_clients = true})->allowed_urls,
            Urls{});
  EXPECT_EQ(Load("allowed_urls = []", {.allow = {"curl"}, .connects_listed_clients = true})->allowed_urls,
            Urls{});
}

TEST_F(NetworkKeys, InTheDropInGitHubGetsTheTokenAndGhAPlaceholder) {
  const Config with_gh{.allow = {"gh"}, .connects_listed_clients = true};
  EXPECT_TRUE(Load("", with_gh)->credentials.empty());
  variables_["GITHUB_TOKEN"] = "hush";
  const Policy policy = *Load("", with_gh);
  EXPECT_EQ(policy.credentials.at(0).url + policy.credentials.at(0).secret, "https://api.github.com/hush");
  EXPECT_EQ(policy.placeholders, (Placeholders{{"GITHUB_TOKEN", kShim}}));

  EXPECT_TRUE(Load("", {.allow = {"gh"}})->credentials.empty());
  EXPECT_TRUE(Load("", {.allow = {"curl"}, .connects_listed_clients = true})->credentials.empty());
  EXPECT_TRUE(Load("workspace.pass_env = ['GITHUB_TOKEN']", with_gh)->credentials.empty());
  variables_["GH_HOST"] = "git.example";
  EXPECT_TRUE(Load("", with_gh)->credentials.empty());
}

}  // namespace
}  // namespace shell_execute::allowlist
