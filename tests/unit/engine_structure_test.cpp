// The steps, blocks and findings that an engine's scopes give, and how they read.

#include <gtest/gtest.h>

#include "engine_script.h"

namespace layertrace {
namespace {

using std::to_string;

void run_pass(EngineScript& s, std::uint64_t tokens, Nanos duration, const std::string& model = "model") {
  s.run(model, [&] { s.tokens(tokens), s.leaf("blk.0", "", duration / 2), s.leaf("blk.1", "", duration / 2); });
}

TEST(Passes, AreStepsWithPhasesFromTheirTokens) {
  EngineScript s;
  run_pass(s, 2, 9000);
  run_pass(s, 64, 4000);
  for (const Nanos duration : {1000, 1200, 1800}) run_pass(s, 1, duration);
  EXPECT_EQ(s.lines("steps", {"name", "source", "phase", "tokens"}),
            (Lines{"model engine warm-up 2", "model engine prefill 64", "model engine decode 1",
                   "model engine decode 1", "model engine decode 1"}));
  EXPECT_EQ(
      s.lines("phases", {"phase", "steps", "tokens", "tokens_per_s"}),
      (Lines{"load 0 null null", "warm-up 1 2 222222.22222222222", "prefill 1 64 16000000", "decode 3 3 750000"}));
  EXPECT_EQ(s.lines("layer_phases", {"path", "phase", "calls", "total_ns", "p50_ns", "kernel_ns"}).back(),
            "model/blk.1 decode 3 2000 600 null");
}

TEST(Passes, WarmUpWithAPromptThatLeadsNowhereButNotWithPartOfOne) {
  for (const std::uint64_t first : {2, 512}) {
    EngineScript s;
    for (const std::uint64_t tokens : {first, std::uint64_t{100}, std::uint64_t{1}}) run_pass(s, tokens, 1000);
    EXPECT_EQ(s.lines("steps", {"phase"}), (Lines{first == 2 ? "warm-up" : "prefill", "prefill", "decode"}));
  }
}

TEST(Passes, WarmUpWithATrialThatIsMadeTwice) {
  EngineScript s;
  for (const std::uint64_t tokens : {2, 2, 12, 20, 1}) run_pass(s, tokens, 1000);
  EXPECT_EQ(s.lines("steps", {"phase"}), (Lines{"warm-up", "warm-up", "prefill", "prefill", "decode"}));
}

TEST(Passes, SayHowMuchOfThemWasTheRecorders) {
  EngineScript s;
  for (const Nanos pause : {0, 400}) {
    s.run("model", [&] {
      s.add(RecorderStall{s.now(), pause});
      s.pass(1000);
    });
  }
  EXPECT_EQ(s.lines("steps", {"duration_ns", "stall_ns"}), (Lines{"1000 0", "1000 400"}));
  EXPECT_NE(s.text(render::show_layers).find("20.0% is the recorder's"), std::string::npos);
}

TEST(Passes, OfAModelThatNeverDecodesHaveNoPrefill) {
  EngineScript s;
  for (const Nanos duration : {5000, 1000, 1000}) run_pass(s, 16, duration, "encoder");
  run_pass(s, 1, 1000, "decoder");
  EXPECT_EQ(s.lines("steps", {"name", "phase"}),
            (Lines{"encoder warm-up", "encoder steady", "encoder steady", "decoder decode"}));
}

TEST(Passes, DecodeWithOneTokenForEachSequence) {
  EngineScript s;
  for (const std::uint64_t tokens : {40, 4}) s.run("model", [&] { s.tokens(tokens, 4), s.pass(10); });
  EXPECT_EQ(s.lines("steps", {"phase"}), (Lines{"prefill", "decode"}));
}

TEST(Passes, AreAStepEvenAloneAndWhateverRepeatsInside) {
  EngineScript s;
  s.run("model", [&] {
    for (int round = 0; round < 5; ++round) s.run("cell", [&] { s.pass(10); });
  });
  EXPECT_EQ(s.lines("steps", {"name", "duration_ns", "phase"}), Lines{"model 50 null"});
}

TEST(Passes, YieldToStepsThatTheProgramMarksAroundThem) {
  EngineScript s;
  for (const bool has_prompt : {true, false}) {
    s.begin("request");
    if (has_prompt) run_pass(s, 8, 100);
    run_pass(s, 1, 100);
    s.end();
    s.pass(1);
  }
  EXPECT_EQ(s.lines("steps", {"name", "source", "tokens", "phase"}),
            (Lines{"request annotation 9 null", "request annotation 1 decode"}));
}

Lines blocks_of(EngineScript& s) {
  Lines blocks;
  const Tables tables = s.report();
  for (const Table::Row& row : table_named(tables, "layers").where("kind", "block"))
    blocks.emplace_back(row["name"].text());
  return blocks;
}

void run_block(EngineScript& s, const std::string& name, std::string_view type = "Block", Nanos duration = 1) {
  s.module(name, type, [&] { s.leaf(name + ".fc", "Linear", duration); });
}

TEST(EngineBlocks, AreNotTheLeavesOfASequential) {
  EngineScript s;
  s.run("model", [&] {
    s.container("mlp", [&] { s.leaf("mlp.0", "Linear"), s.leaf("mlp.1", "ReLU"), s.leaf("mlp.2", "Linear"); });
    s.container("same", [&] { s.leaf("same.0", "Linear"), s.leaf("same.1", "Linear"); });
    for (const std::string name : {"/net.0", "/net.1"})
      s.container(name, [&] { s.scope(kOperatorDomain, name + "/Gemm", "Gemm", Timing::kTimed, [&] { s.pass(1); }); });
    s.container("experts", [&] { run_block(s, "experts.0"), run_block(s, "experts.1"); });
  });
  EXPECT_EQ(blocks_of(s), Lines{});
}

TEST(EngineBlocks, MayHoldOnlyOperatorsOrNothing) {
  EngineScript s;
  s.run("ggml", [&] { s.leaf("blk.0", ""), s.leaf("blk.1", ""); });
  s.run("onnx", [&] {
    for (const std::string name : {"/layer.0", "/layer.1"}) {
      for (const char* node : {"/MatMul", "/Add", "/Relu"})
        s.container(name, [&] { s.scope(kOperatorDomain, name + node, "", Timing::kTimed, [&] { s.pass(1); }); });
    }
  });
  EXPECT_EQ(blocks_of(s), (Lines{"blk.0", "blk.1", "/layer.0", "/layer.1"}));
}

TEST(EngineBlocks, AreTheLayersOfStagesAndNotTheirNumberedParts) {
  EngineScript s;
  s.run("resnet", [&] {
    for (const std::string stage : {"stage.0", "stage.1"}) {
      s.module(stage, "Stage", [&] {
        for (const std::string& layer : {stage + ".0", stage + ".1"}) {
          s.module(layer, "Bottleneck",
                   [&] { run_block(s, layer + ".0"), run_block(s, layer + ".1"), s.leaf(layer + ".act", "ReLU"); });
        }
      });
    }
  });
  EXPECT_EQ(blocks_of(s), (Lines{"stage.0.0", "stage.0.1", "stage.1.0", "stage.1.1"}));
}

/// Block 5 of 40 is four times as slow, and `describe` says what each block's product is.
void run_model(EngineScript& s, const std::function<void(const std::string&, bool)>& describe) {
  for (int pass = 0; pass < 5; ++pass) {
    s.run("Net", [&] {
      for (int index = 0; index < 40; ++index) {
        const std::string name = "h." + to_string(index);
        s.container("h", [&] {
          s.module(name, "Block", [&] {
            s.tensors("f32[1,768]", "f32[1,768]");
            s.module(name + ".mlp", "MLP", [&] {
              s.module(name + ".mlp.fc", "Linear",
                       [&] { describe(name, index == 5), s.pass(index == 5 ? 40'000 : 10'000); });
            });
          });
        });
      }
    });
  }
}

TEST(SlowBlock, IsExplainedByItsWeights) {
  EngineScript s;
  run_model(s, [&](const std::string& name, bool is_slow) {
    s.weight(name, is_slow ? "f32[1024]" : "q8_0[1024]", 1024, is_slow ? 4096 : 1024);
  });
  EXPECT_EQ(
      s.lines("findings", {"message"}),
      Lines{"Net/h.5 takes 4.0x as long as its peers: 40.0 us against 10.0 us. Its weights are f32 (4.00 KiB), and "
            "theirs q8_0 (1.00 KiB). Most of the difference is in mlp.fc."});
}

TEST(SlowBlock, IsExplainedByItsSize) {
  EngineScript s;
  run_model(s, [&](const std::string& name, bool is_slow) {
    s.weight(name, "f32[]", is_slow ? 30 : 10, 4), s.work(is_slow ? 8 : 2);
  });
  EXPECT_NE(s.lines("findings", {"message"}).at(0).find("It has 3.0x their parameters and 4.0x their FLOPs."),
            std::string::npos);
}

TEST(SlowBlock, OfAnotherKindMustBeFarSlower) {
  for (const Nanos duration : {18'000, 30'000}) {
    EngineScript s;
    for (int pass = 0; pass < 5; ++pass) {
      s.run("model", [&] {
        run_block(s, "0", "Downsampling", duration), run_block(s, "1", "Block", 10'000),
            run_block(s, "2", "Block", 10'000);
      });
    }
    EXPECT_EQ(s.lines("findings", {"subject"}), duration == 30'000 ? Lines{"model/0"} : Lines{});
  }
}

TEST(SlowBlock, IsNotOneOfAnotherKindWithAnotherInput) {
  EngineScript s;
  const auto block = [&](const std::string& name, std::string_view part, std::string_view input, Nanos duration) {
    s.module(name, "Bottleneck", [&] { s.tensors(input, ""), s.leaf(name + ".part", part, duration); });
  };
  s.run("model", [&] {
    block("0", "Shortcut", "f32[64,56,56]", 90'000);
    for (const char* name : {"1", "2"}) block(name, "Identity", "f32[256,28,28]", 10'000);
  });
  EXPECT_EQ(blocks_of(s).size(), 3);
  EXPECT_EQ(s.lines("findings", {"subject"}), Lines{});
}

TEST(SlowBlock, IsNotOneThatWasInterruptedMoreOften) {
  for (const Nanos cost : {10'000, 20'000}) {
    EngineScript s;
    for (int pass = 0; pass < 10; ++pass) {
      const auto interruption = [&](int passes) { return pass < passes ? 40'000 : 0; };
      s.run("model", [&] {
        s.leaf("blk.0", "", 10'000 + 2 * interruption(3));
        s.leaf("blk.1", "", cost + interruption(6));
        s.leaf("blk.2", "", 10'000 + 2 * interruption(3));
      });
    }
    EXPECT_EQ(s.lines("findings", {"subject"}), cost == 20'000 ? Lines{"model/blk.1"} : Lines{});
  }
}

TEST(SlowBlock, IsNotOneWhoseMedianFellAmongThePrompts) {
  EngineScript s;
  for (int pass = 0; pass < 11; ++pass) {
    const bool is_prompt = pass % 2 == 1;
    s.run("model", [&] {
      s.tokens(is_prompt ? 30 : 1);
      for (const std::string name : {"blk.0", "blk.1", "blk.2"}) {
        const bool is_interrupted = name == "blk.1" && pass == 4;
        s.leaf(name, "", is_prompt || is_interrupted ? 90'000 : name == "blk.1" ? 12'000 : 10'000);
      }
    });
  }
  EXPECT_EQ(s.lines("findings", {"subject"}), Lines{});
}

TEST(SlowBlock, IsNotOneThatHoldsACollective) {
  for (const std::string_view kernel :
       {"ncclDevKernel_AllReduce_Sum_f32", "vllm::cross_device_reduce_1stage", "elementwise"}) {
    GpuScript s;
    for (int index = 0; index < 4; ++index) {
      s.begin("layer." + to_string(index));
      s.run(s.submit(), 10'000);
      if (index == 2) s.run(s.submit(), 90'000, kernel);
      s.pass(100'000);
      s.end();
    }
    EXPECT_EQ(lines_of(s.table("findings"), {"subject"}), kernel == "elementwise" ? Lines{"layer.2"} : Lines{});
  }
}

TEST(LayerTree, FoldsLikeBlocksAndFitsTheTerminal) {
  EngineScript s;
  run_model(s,
            [&](const std::string& name, bool /*is_slow*/) { s.weight(name, "f32[2000]", 2000, 8000), s.work(2000); });
  for (const std::size_t width : {60, 80, 120, 200}) {
    const std::string text = s.text(render::show_layers, {}, width);
    for (const char* part :
         {"\n      0 ", "\n      1 to 4, each ", "\n      5 ", "\n      6 to 39, each ", "\n          fc ", "2.00 k"})
      EXPECT_NE(text.find(part), std::string::npos) << part << text;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), width) << text;
  }
  EXPECT_NE(s.text(render::show_layers, {.folds = false}).find("\n      39 "), std::string::npos);
  EXPECT_NE(s.text(render::show_layers, {.sort = "stddev_ns"}, 80).find("stddev_ns"), std::string::npos);
}

}  // namespace
}  // namespace layertrace
