// What the finding slow_layer says of a block's excess, and what it advises.

#include <gtest/gtest.h>

#include "analyzer/model/system_events.h"
#include "engine_script.h"

namespace layertrace {
namespace {

constexpr Nanos kMs = 1'000'000;

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

struct Model {
  Nanos usual = 10 * kMs;
  Nanos in_projection = 0;  // what block 2 adds there
  Nanos in_hook = 0;        // and in its attention, outside the projection
  std::uint64_t hook_bytes = 0;
  std::string_view weights = "f32[8]";
  std::int64_t preemptions_in_load = 0;  // in a second
  std::int64_t preemptions_in_steps = 0;
};

std::string finding_on(const Model& model) {
  EngineScript s;
  std::int64_t preemptions = 0;
  const auto sample = [&] {
    s.add(SystemSample{s.now(),
                       s.now().time == 0 ? SystemSample::Occasion::kStart : SystemSample::Occasion::kInterval,
                       {.user_ns = s.now().time, .system_ns = 0, .involuntary_switches = preemptions}});
  };
  const auto block = [&](const std::string& name, bool is_slow) {
    s.module(name + ".attn", "Attention", [&] {
      s.module(name + ".attn.proj", "Linear", [&] {
        s.weight(name, is_slow ? model.weights : "f32[8]", 8, 32);
        s.pass(model.usual + (is_slow ? model.in_projection : 0));
      });
      if (!is_slow) return;
      if (model.hook_bytes != 0) s.add(Allocation{s.now(), Space::kHost, 0x1000, model.hook_bytes});
      s.pass(model.in_hook);
      if (model.hook_bytes != 0) s.add(HostRelease{s.now(), 0x1000});
    });
  };
  sample();
  s.pass(1000 * kMs);
  preemptions += model.preemptions_in_load;
  sample();
  for (int pass = 0; pass < 8; ++pass) {
    s.run("Net", [&] {
      for (int index = 0; index < 6; ++index) {
        const std::string name = "h." + std::to_string(index);
        s.container("h", [&] { s.module(name, "Block", [&] { block(name, index == 2); }); });
      }
    });
  }
  preemptions += model.preemptions_in_steps * (s.now().time - 1000 * kMs) / (1000 * kMs);
  sample();
  const Lines lines = s.lines("findings", {"title", "message", "advice"});
  EXPECT_EQ(lines.size(), 1);
  return lines.at(0);
}

TEST(SlowLayer, AModestExcessOnABusyMachineMayBeNoise) {
  const std::string text = finding_on({.in_projection = 3 * kMs, .preemptions_in_steps = 250});
  EXPECT_TRUE(has(text, "may be slower") && has(text, "preempted 250 times") && has(text, "idle cores")) << text;
}

TEST(SlowLayer, IsNoNoiseIfItIsLargeExplainedOrUndisturbed) {
  for (const Model& model : {Model{.in_projection = 15 * kMs, .preemptions_in_steps = 250},
                             Model{.in_projection = 3 * kMs, .weights = "f64[8]", .preemptions_in_steps = 250},
                             Model{.in_projection = 3 * kMs, .preemptions_in_load = 900, .preemptions_in_steps = 10},
                             Model{.usual = kMs / 10, .in_projection = kMs / 30, .preemptions_in_steps = 250}}) {
    const std::string text = finding_on(model);
    EXPECT_TRUE(has(text, "is slower") && !has(text, "noise")) << text;
  }
}

TEST(SlowLayer, AdviceFollowsTheEvidence) {
  const std::string retyped = finding_on({.in_projection = 20 * kMs, .weights = "f64[8]"});
  EXPECT_TRUE(has(retyped, "Give its weights the types")) << retyped;
  const std::string alike = finding_on({.in_projection = 20 * kMs});
  EXPECT_TRUE(has(alike, "is in attn.proj. Its size does not explain it")) << alike;
  const std::string hooked = finding_on({.in_hook = 20 * kMs, .hook_bytes = 9U << 20U});
  EXPECT_TRUE(
      has(hooked, "in attn itself, not in its parts. It allocates about 9.00 MiB more in a call. Look for a copy"))
      << hooked;
}

}  // namespace
}  // namespace layertrace
