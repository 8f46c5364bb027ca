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

TEST(CommandLine, LeavesOrdinaryArguments) {
  EXPECT_EQ(masked({"llm", "--max-tokens", "100", "--tokenizer=fast", "hf_cache/a-long-model-name"}),
            "llm --max-tokens 100 --tokenizer=fast hf_cache/a-long-model-name");
}

}  // namespace
}  // namespace layertrace::runtime
