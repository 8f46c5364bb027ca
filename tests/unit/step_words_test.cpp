// What the views say of steps and requests.

#include <gtest/gtest.h>

#include "engine_script.h"

namespace layertrace {
namespace {

TEST(TokenRates, SayWhatTheyCount) {
  EngineScript s;
  for (int pass = 0; pass < 5; ++pass) {
    s.run("Net", [&] { s.tokens(pass == 0 ? 16 : 1), s.leaf("head", "Linear", 10'000'000); });
    s.pass(1'000'000);
  }
  EXPECT_NE(s.text(render::show_steps, {}, 400).find("The rate of tokens counts prompts"), std::string::npos);
  EXPECT_NE(s.text(render::show_layers, {}, 400).find("100 tokens/s). Rates leave out the time between steps."),
            std::string::npos);
}

}  // namespace
}  // namespace layertrace
