#include <gtest/gtest.h>

#include "base/sha256.h"
#include "base/text.h"
#include "gateway/parts/credentials.h"

namespace shell_execute::gateway {
namespace {

using Headers = std::vector<Header>;

RequestHead Rewritten(const Credential& credential, RequestHead head) {
  EXPECT_TRUE(AddCredential(credential, head, "", 0).ok());
  return head;
}

TEST(Credentials, TheFirstThatFitsIsChosen) {
  const Credentials credentials({{.url = "not a pattern", .secret = "never"},
                                 {.url = "https://a.example/v1", .methods = {"GET"}, .secret = "reader"},
                                 {.url = "https://a.example/v1", .secret = "writer"},
                                 {.url = "http://b.example/", .secret = "plain"},
                                 {.url = "http://localhost:8/", .secret = "local"}});
  const auto chosen = [&](std::string_view method, std::string_view url) {
    const Credential* credential = credentials.Choose(*ParseUrl(url), method);
    return credential == nullptr ? "none" : credential->secret;
  };
  EXPECT_EQ(chosen("GET", "https://a.example/v1/x"), "reader");
  EXPECT_EQ(chosen("POST", "https://a.example/v1/x"), "writer");
  EXPECT_EQ(chosen("GET", "http://localhost:8/"), "local");
  EXPECT_EQ(chosen("TRACE", "https://a.example/v1/x"), "none");
  for (const char* url : {"https://a.example/v10", "https://a.example/v1/..%2fx", "http://a.example/v1",
                          "https://a.example:8/v1", "http://b.example/"}) {
    EXPECT_EQ(chosen("GET", url), "none") << url;
  }
  EXPECT_TRUE(credentials.AnyForOrigin(*ParseAuthority("https", "a.example")));
  EXPECT_FALSE(credentials.AnyForOrigin(*ParseAuthority("http", "b.example")));
}

TEST(Credentials, ReplaceWhatTheClientSent) {
  const RequestHead sent{"GET", "/", {{"authorization", "token x"}, {"X-KEY", "x"}, {"AUTHORIZATION", "y"}}};
  EXPECT_EQ(Rewritten({.secret = "s"}, sent).headers,
            (Headers{{"X-KEY", "x"}, {"Authorization", "Bearer s"}}));
  EXPECT_EQ(Rewritten({.kind = "header", .secret = "s", .header = "x-key", .prefix = "Key "}, sent).headers,
            (Headers{{"authorization", "token x"}, {"AUTHORIZATION", "y"}, {"x-key", "Key s"}}));
  EXPECT_EQ(Rewritten({.kind = "basic", .secret = "open sesame", .username = "Aladdin"}, sent)
                .Find("authorization"),
            "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");

  const Credential query{.kind = "query", .secret = "a&b=c", .param = "key"};
  EXPECT_EQ(Rewritten(query, {"GET", "/p"}).target, "/p?key=a%26b%3Dc");
  EXPECT_EQ(Rewritten(query, {"GET", "/p?key=x&keys=1+2&%6Bey"}).target, "/p?keys=1+2&key=a%26b%3Dc");
}

TEST(Credentials, AHeaderCannotShimForAnotherMethod) {
  const RequestHead sent{"POST", "/", {{"X-HTTP-Method-Override", "DELETE"}}};
  EXPECT_EQ(Rewritten({.secret = "s"}, sent).headers.size(), 2U);
  EXPECT_EQ(Rewritten({.methods = {"POST"}, .secret = "s"}, sent).headers,
            (Headers{{"Authorization", "Bearer s"}}));
}

TEST(Credentials, EverySecretIsToBeMasked) {
  EXPECT_EQ(SecretsOf({{.kind = "basic", .secret = "b", .username = "a"},
                       {.kind = "aws", .secret = "real key", .session_token = "token"},
                       {.kind = "aws", .secret = "test"}}),
            (std::vector<std::string>{"b", "YTpi", "real key", "token"}));
}

// The keys are the dummies of AWS's published examples, as are the signatures that are spelled out.
class AwsSignature : public testing::Test {
 protected:
  std::string Sign(RequestHead head, std::string_view payload_hash = Sha256Hex("")) {
    head_ = std::move(head);
    if (!head_.Find("host")) head_.Set("Host", "example.amazonaws.com");
    const Status status = AddCredential(credential_, head_, payload_hash, now_);
    if (!status.ok()) return status.error().message;
    const std::string authorization = head_.Find("authorization").value_or("");
    return authorization.substr(authorization.rfind('=') + 1);
  }

  void UseS3() {
    credential_.service = "s3";
    credential_.secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
    now_ = 1369353600;  // 20130524T000000Z.
  }

  Credential credential_{.kind = "aws",
                         .secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY",
                         .username = "AKIDEXAMPLE",
                         .region = "us-east-1",
                         .service = "service"};
  std::time_t now_ = 1440938160;  // 20150830T123600Z.
  RequestHead head_;
};

TEST_F(AwsSignature, MatchesThePublishedVectors) {
  Sign({"GET", "/"});
  EXPECT_EQ(head_.Find("authorization"),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, "
            "SignedHeaders=host;x-amz-date, "
            "Signature=5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31");
  EXPECT_EQ(Sign({"GET", "/?Param2=value2&Param1=value1"}),
            "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500");
  const Headers form = {{"Content-Type", "application/x-www-form-urlencoded"},
                        {"Content-Length", "13"},
                        {"X-Amz-Content-Sha256", "stale"}};
  EXPECT_EQ(Sign({"POST", "/", form}, Sha256Hex("Param1=value1")),
            "d3875051da38690788ef43de4db0d8f280229d82040bfac253562e56c3f20e0b");
}

TEST_F(AwsSignature, MatchesTheExamplesOfS3) {
  UseS3();
  const Header host{"Host", "examplebucket.s3.amazonaws.com"};
  EXPECT_EQ(Sign({"GET", "/test.txt", {host, {"Range", "bytes=0-9"}}}),
            "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  EXPECT_EQ(Sign({"GET", "/?lifecycle", {host}}),
            "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  const Headers upload = {
      host, {"Date", "Fri, 24 May 2013 00:00:00 GMT"}, {"x-amz-storage-class", "REDUCED_REDUNDANCY"}};
  EXPECT_EQ(Sign({"PUT", "/test%24file.text", upload}, Sha256Hex("Welcome to Amazon S3.")),
            "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
}

TEST_F(AwsSignature, DropsTheClientsOwn) {
  const std::string plain = Sign({"GET", "/"});
  const Headers own = {{"Authorization", "AWS4-HMAC-SHA256 x"},
                       {"x-amz-date", "1"},
                       {"X-Amz-Security-Token", "x"},
                       {"User-Agent", "unsigned"}};
  EXPECT_EQ(Sign({"GET", "/?X-Amz-Signature=x&X-Amz-Credential=x", own}), plain);
  EXPECT_EQ(head_.target, "/");
  EXPECT_EQ(head_.headers.size(), 4U);
}

TEST_F(AwsSignature, CoversTheSessionToken) {
  credential_.session_token = "token";
  Sign({"GET", "/"});
  EXPECT_EQ(head_.Find("x-amz-security-token"), "token");
  EXPECT_TRUE(HasText(head_.Find("authorization").value_or(""), "=host;x-amz-date;x-amz-security-token,"));
}

TEST_F(AwsSignature, IsTheSameForRequestsThatTheServiceReadsAlike) {
  EXPECT_EQ(Sign({"GET", "/", {{"A", " x \t y "}, {"a", "z"}}}), Sign({"GET", "/", {{"a", "x y,z"}}}));
  EXPECT_EQ(Sign({"GET", "/?a=b+c%2f"}), Sign({"GET", "/?a=b%20c/"}));
  EXPECT_EQ(Sign({"GET", "//a//b/../"}), Sign({"GET", "/a/"}));
  EXPECT_NE(Sign({"GET", "/a%24"}), Sign({"GET", "/a$"}));
  UseS3();
  EXPECT_NE(Sign({"GET", "//a"}), Sign({"GET", "/a"}));
  EXPECT_EQ(Sign({"GET", "/a%24"}), Sign({"GET", "/a$"}));
}

TEST_F(AwsSignature, OnlyS3DoesWithoutTheBodysHash) {
  EXPECT_TRUE(NeedsPayloadHash(credential_));
  EXPECT_TRUE(HasText(Sign({"PUT", "/"}, ""), "needs the hash"));
  UseS3();
  EXPECT_FALSE(NeedsPayloadHash(credential_));
  const std::string name = "x-amz-content-sha256";
  Sign({"PUT", "/"}, "");
  EXPECT_EQ(head_.Find(name), "UNSIGNED-PAYLOAD");
  EXPECT_EQ(Sign({"PUT", "/", {{name, Sha256Hex("a")}}}, ""), Sign({"PUT", "/"}, Sha256Hex("a")));
  EXPECT_TRUE(
      HasText(Sign({"PUT", "/", {{name, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"}}}, ""), "chunked signing"));
}

}  // namespace
}  // namespace shell_execute::gateway
