#include "preload/runtime/command_line.h"

#include <gtest/gtest.h>

namespace layertrace::runtime {
namespace {

std::string masked(std::initializer_list<std::string_view> arguments) {
  std::string joined;
  for (const std::string_view argument : arguments) joined.append(argument).push_back('\0');
  sys::Text out;
  mask_command_line(joined, out);
  return std::string(out.view());
}

TEST(CommandLine, MasksValuesOfSecretOptions) {
  EXPECT_EQ(masked({"serve", "--api-key", "two words", "--port", "80"}), "serve --api-key *** --port 80");
  EXPECT_EQ(masked({"serve", "--hf-token=abc", "DB_PASSWORD=x=y"}), "serve --hf-token=*** DB_PASSWORD=***");
  EXPECT_EQ(masked({"sh", "-c", "HF_TOKEN=abc serve --token def -v"}), "sh -c HF_TOKEN=*** serve --token *** -v");
  EXPECT_EQ(masked({"curl", "-H", "Authorization: Bearer abc"}), "curl -H Authorization: Bearer ***");
}

TEST(CommandLine, MasksCredentialsWhereverTheyStand) {
  EXPECT_EQ(masked({"get", "https://me:pw@example.org/a@b"}), "get https://***@example.org/a@b");
  EXPECT_EQ(masked({"get", "https://example.org/?a=1&token=abc"}), "get https://example.org/?a=1&token=***");
  EXPECT_EQ(masked({"run", "hf_0123456789abcdefghij"}), "run ***");
}

TEST(CommandLine, MasksAValueWithBlanksToItsEnd) {
  EXPECT_EQ(masked({"serve", "--password=two words", "-v"}), "serve --password=*** -v");
  EXPECT_EQ(masked({"sh", "-c", "serve --password 'two words' -v"}), "sh -c serve --password '***' -v");
  EXPECT_EQ(masked({"sh", "-c", R"(PASS="a \" b" serve)"}), R"(sh -c PASS="***" serve)");
  EXPECT_EQ(masked({"curl", "-H", "Cookie: a=1; b=2"}), "curl -H Cookie: ***");
  EXPECT_EQ(masked({"sh", "-c", "curl -H 'authorization: token abc' x"}), "sh -c curl -H 'authorization: token *** x");
  EXPECT_EQ(masked({"run", "-----BEGIN PRIVATE KEY-----\nabc\ndef"}), "run ***");
}

TEST(CommandLine, MasksSecretsInsideScriptsAndJson) {
  EXPECT_EQ(masked({"serve", R"({"api_key": "abc", "n": 1})"}), R"(serve {"api_key": "***", "n": 1})");
  EXPECT_EQ(masked({"sh", "-c", R"(x "{\"token\":\"abc\"}")"}), R"(sh -c x "{\"token\":\"***\"}")");
  EXPECT_EQ(masked({"python", "-c", "token = 'abc'\n\ngo()"}), "python -c token = '***' go()");
  EXPECT_EQ(masked({"python", "-c", "login('hf_0123456789abcdefghij')"}), "python -c login('***')");
  EXPECT_EQ(masked({"run", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "x"}), "run *** x");
}

TEST(CommandLine, MasksPasswordsBesideUsersAndSignedAddresses) {
  EXPECT_EQ(masked({"curl", "-u", "me:pw", "--proxy-user", "you:pw"}), "curl -u me:*** --proxy-user you:***");
  EXPECT_EQ(masked({"get", "s3://id:a/b+c@bucket/x"}), "get s3://***@bucket/x");
  EXPECT_EQ(masked({"get", "https://example.org/?X-Amz-Signature=abc"}),
            "get https://example.org/?X-Amz-Signature=***");
}

TEST(CommandLine, LeavesOutAWordThatWasCutShort) {
  // Its start alone does not look like a secret.
  const std::string filler(sys::Text::kCapacity - 20, 'x');
  sys::Text out;
  mask_command_line((filler + " https://me:password@example.org").substr(0, sys::Text::kCapacity), out);
  EXPECT_EQ(out.view(), filler);
}

TEST(CommandLine, LeavesOrdinaryArguments) {
  for (const char* argument : {"http://localhost:80/a@b", "models/hf_a-rather-long-model-name", "PWD_SAVED=1",
                               "print(key) # no token here", "--use-auth-token", "a:b", "key", "'", "\\"}) {
    EXPECT_EQ(masked({argument}), argument);
  }
  EXPECT_EQ(masked({"llm", "--max-tokens", "100", "--tokenizer=fast", "hf_cache/a-long-model-name"}),
            "llm --max-tokens 100 --tokenizer=fast hf_cache/a-long-model-name");
}

}  // namespace
}  // namespace layertrace::runtime
