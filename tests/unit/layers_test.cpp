#include <gtest/gtest.h>

#include "script.h"

namespace layertrace {
namespace {

void run_blocks(Script& script, const std::string& stem, std::initializer_list<Nanos> durations) {
  int index = 0;
  for (const Nanos duration : durations) script.range(stem + std::to_string(index++), duration);
}

TEST(Layers, SumCallsAndSplitSelfTime) {
  Script script;
  for (const Nanos duration : {10, 30, 20}) {
    script.begin("pass");
    script.pass(5);
    run_blocks(script, "block", {duration, 100});
    script.end();
  }
  EXPECT_EQ(lines_of(script.table("layers"),
                     {"path", "parent", "kind", "index", "calls", "total_ns", "self_ns", "p50_ns", "p99_ns", "gpu_ns"}),
            (Lines{"pass null model 0 3 375 15 125 135 null", "pass/block0 pass block 0 3 60 60 20 30 null",
                   "pass/block1 pass block 1 3 300 300 100 100 null"}));
  EXPECT_EQ(lines_of(script.table("steps"), {"index", "start_ns", "duration_ns"}),
            (Lines{"0 0 115", "1 115 135", "2 250 125"}));
}

TEST(Layers, GiveEachStackAParentOfItsOwn) {
  Script script;
  run_blocks(script, "encoder.", {1, 2});
  run_blocks(script, "decoder.", {3, 4});
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "kind", "source", "total_ns"}),
            (Lines{"encoder.* model inferred 3", "encoder.*/encoder.0 block annotation 1",
                   "encoder.*/encoder.1 block annotation 2", "decoder.* model inferred 7",
                   "decoder.*/decoder.0 block annotation 3", "decoder.*/decoder.1 block annotation 4"}));
}

TEST(Layers, DoNotTakeNumberedPartsForBlocks) {
  Script script;
  for (const char* name : {"fc1", "fc2", "int4", "int8", "int16"}) script.range(name, 1);
  EXPECT_EQ(lines_of(script.table("layers"), {"kind"}), Lines(5, "op"));
}

TEST(Layers, FindTheNumberThatVaries) {
  Script script;
  for (const char* name :
       {"layers.0 (Qwen2Layer)", "layers.1 (Qwen2Layer)", "rank 0", "rank 1", "load shard 0", "load shard 1"})
    script.range(name, 1);
  EXPECT_EQ(lines_of(script.table("layers"), {"kind"}), (Lines{"block", "block", "op", "op", "op", "op"}));
}

TEST(Layers, MergeRangesThatAreNumberedByCall) {
  for (const auto& [names, merged] : std::vector<std::pair<Lines, std::string>>{
           {{"request 7", "request 20"}, "request *"},
           {{"ProfilerStep#1", "ProfilerStep#2"}, "ProfilerStep#*"},
           {{"_forward_step 1: 2 prompts", "_forward_step 2: 0 prompts"}, "_forward_step *"},
           {{"req-abcdef01-77", "req-0123abcd-ee"}, "req-*"}}) {
    Script script;
    for (const std::string& name : names) {
      script.begin(name);
      run_blocks(script, "decoder.", {1, 2});
      script.end();
    }
    EXPECT_EQ(lines_of(script.table("layers"), {"name", "kind", "calls"}),
              (Lines{merged + " model 2", "decoder.0 block 2", "decoder.1 block 2"}));
    EXPECT_EQ(script.table("steps").rows.size(), 2);
  }
}

TEST(Layers, KeepWhatFollowsACallNumber) {
  Script script;
  for (const std::string step : {"step 1", "step 2"}) run_blocks(script, step + " layer ", {1, 1});
  EXPECT_EQ(lines_of(script.table("layers"), {"name", "kind", "calls"}),
            (Lines{"step * layer 0 block 2", "step * layer 1 block 2"}));
}

TEST(Layers, StayNestedAroundARangeThatNeverEnds) {
  Script script;
  script.begin("level1", 1);
  script.begin("level2", 2);
  script.begin("forgotten", 3);
  script.end(2);
  script.end(1);
  EXPECT_EQ(lines_of(script.table("layers"), {"path"}), (Lines{"level1", "level1/level2", "forgotten"}));
}

TEST(Layers, NestStartAndEndRangesThatNest) {
  Script script;
  script.begin("request", 1);
  script.range("prepare", 5);
  script.begin("worker", 0, 2);
  script.pass(10);
  script.end(1, 2);
  script.end(0, 2);
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "total_ns", "self_ns"}),
            (Lines{"request 15 10", "request/prepare 5 5", "worker 10 10"}));
}

TEST(Layers, SetRequestsInFlightApart) {
  Script script;
  for (std::uint64_t round = 1; round <= 10; ++round) {
    script.begin("enqueue");
    script.begin("in flight", round);
    script.end();
    script.begin("forward");
    run_blocks(script, "layer", {1, 2});
    script.end();
    if (round > 2) script.end(round - 2);
  }
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "calls", "partial_calls"}),
            (Lines{"enqueue 10 0", "in flight 10 2", "forward 10 0", "forward/layer0 10 0", "forward/layer1 10 0"}));
  EXPECT_EQ(lines_of(script.table("steps"), {"name"}), Lines(10, "forward"));
}

TEST(Layers, SetThePhasesOfAPipelineApart) {
  Script script;
  for (std::uint64_t round = 1; round <= 5; ++round) {
    script.begin("copy", 2 * round);
    script.pass(1);
    if (round > 1) script.end(2 * round - 1);
    script.begin("compute", 2 * round + 1);
    script.pass(1);
    script.end(2 * round);
  }
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "calls"}), (Lines{"copy 5", "compute 5"}));
}

TEST(Layers, LeaveOutTheRecordersPauses) {
  Script script;
  script.range("before", 10);
  script.add(RecorderStall{script.now(), 100});  // in recording the push that follows
  script.range("paused", 130);
  EXPECT_EQ(lines_of(script.table("layers"), {"name", "total_ns"}), (Lines{"before 10", "paused 30"}));
}

TEST(Layers, AreNotStretchedOrNestedByLostEvents) {
  Script script;
  const auto pass = [&] {
    script.begin("pass");
    run_blocks(script, "layer", {10, 10});
    script.end();
  };
  pass();
  script.begin("pass");
  script.begin("layer0");
  script.add(EventsLost{script.now()});
  script.pass(1000);
  script.range("layer1", 10);
  script.end();
  pass();
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "total_ns", "partial_calls"}),
            (Lines{"pass 40 1", "pass/layer0 20 1", "pass/layer1 30 0"}));
}

TEST(Layers, LeaveACallThatWasCutOffOutOfPercentiles) {
  Script script;
  script.range("step", 10);
  script.range("step", 10);
  script.begin("step");
  script.pass(500);
  EXPECT_EQ(lines_of(script.table("layers"), {"calls", "partial_calls", "total_ns", "p99_ns"}), Lines{"3 1 520 10"});
  EXPECT_EQ(lines_of(script.table("steps"), {"partial"}), (Lines{"false", "false", "true"}));
}

TEST(Layers, CountOnlyWhatLiesInTheWindow) {
  Script script;
  script.begin("pass");
  script.range("a", 100);
  script.pass(100);
  script.range("b", 100);
  script.range("c", 100);
  script.end();
  EXPECT_EQ(lines_of(script.table("layers", {150, 320}), {"path", "partial_calls", "total_ns", "self_ns", "p50_ns"}),
            (Lines{"pass 1 170 50 null", "pass/b 0 100 100 100", "pass/c 1 20 20 null"}));
}

TEST(Layers, SurviveUnbalancedRanges) {
  Script script;
  script.end();
  for (int push = 0; push < 1000; ++push) script.begin("never popped");
  EXPECT_EQ(script.table("layers").rows.size(), 128);
  EXPECT_EQ(script.table("diagnostics").where("code", "ranges_too_deep").size(), 1);
  EXPECT_EQ(script.table("diagnostics").where("code", "unmatched_range_end").size(), 1);
}

TEST(Steps, AreTheRangeThatHoldsBlocksRatherThanTheLongest) {
  Script script;
  script.begin("main");
  for (int tensor = 0; tensor < 5; ++tensor) script.range("fetch", 1000);
  for (int token = 0; token < 2; ++token) {
    script.begin("decode");
    run_blocks(script, "layer", {1, 1});
    script.end();
  }
  script.end();
  EXPECT_EQ(lines_of(script.table("steps"), {"name"}), Lines(2, "decode"));
}

TEST(Steps, AreNeverLoadingOrWarmUp) {
  Script script;
  for (const char* name : {"load_tensor", "load_tensor", "warmUp", "warmUp"}) script.range(name, 1000);
  for (const char* name : {"work", "work"}) script.range(name, 1);
  EXPECT_EQ(lines_of(script.table("steps"), {"name"}), Lines(2, "work"));
}

TEST(Steps, AreNotATrivialRangeWithAPromisingName) {
  Script script;
  for (int round = 0; round < 3; ++round) {
    script.range("step", 1);
    script.range("batch_norm", 40);
    script.range("serve", 100);
  }
  EXPECT_EQ(lines_of(script.table("steps"), {"name"}), Lines(3, "serve"));
}

TEST(Steps, AreNotInventedFromFlatLayers) {
  Script script;
  for (int pass = 0; pass < 5; ++pass) {
    script.range("embed", 1);
    run_blocks(script, "layer", {10, 10});
  }
  EXPECT_TRUE(script.table("steps").rows.empty());
}

TEST(SlowLayer, IsFoundOnlyWhenABlockStandsOut) {
  for (const Nanos third : {11000, 15000}) {
    Script script;
    for (int pass = 0; pass < 5; ++pass) run_blocks(script, "layer", {10000, 9500, third, 10500});
    EXPECT_EQ(lines_of(script.table("findings"), {"code", "subject"}),
              third == 15000 ? Lines{"slow_layer layer2"} : Lines{});
  }
}

TEST(SlowLayer, IsFoundForRepeatedSpikesButNotForOne) {
  for (const int every : {3, 100}) {
    Script script;
    for (int pass = 0; pass < 30; ++pass) run_blocks(script, "layer", {100, pass % every == 0 ? 9000 : 100, 100});
    EXPECT_EQ(lines_of(script.table("findings"), {"subject"}), every == 3 ? Lines{"layer1"} : Lines{});
  }
}

}  // namespace
}  // namespace layertrace
