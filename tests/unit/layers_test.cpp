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

TEST(Layers, MergeRangesThatAreNumberedByCall) {
  for (const std::string stem : {"request ", "job-"}) {
    Script script;
    for (const int number : {7, 8, 20}) {
      script.begin(stem + std::to_string(number));
      run_blocks(script, "layer", {1, 2});
      script.end();
    }
    EXPECT_EQ(lines_of(script.table("layers"), {"name", "kind", "calls"}),
              (Lines{stem + "* model 3", "layer0 block 3", "layer1 block 3"}));
    EXPECT_EQ(script.table("steps").rows.size(), 3);
  }
}

TEST(Layers, KeepThreadsApartAndRequestsInFlightSideBySide) {
  Script script;
  script.begin("server");
  script.begin("request", 1);
  script.pass(10);
  script.begin("request", 2);
  script.begin("worker", 0, 2);
  script.pass(10);
  script.end(1, 2);
  script.end(0, 2);
  script.pass(10);
  script.end(2);
  script.pass(4);
  script.end();
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "calls", "total_ns", "self_ns"}),
            (Lines{"server 1 34 4", "server/request 2 40 40", "worker 1 10 10"}));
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
  for (int tensor = 0; tensor < 5; ++tensor) script.range("load tensor", 1000);
  for (int token = 0; token < 2; ++token) {
    script.begin("decode");
    run_blocks(script, "layer", {1, 1});
    script.end();
  }
  script.end();
  EXPECT_EQ(lines_of(script.table("steps"), {"name"}), Lines(2, "decode"));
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
  for (const Nanos third : {110, 150}) {
    Script script;
    for (int pass = 0; pass < 5; ++pass) run_blocks(script, "layer", {100, 95, third, 105});
    EXPECT_EQ(lines_of(script.table("findings"), {"code", "subject"}),
              third == 150 ? Lines{"slow_layer layer2"} : Lines{});
  }
}

}  // namespace
}  // namespace layertrace
