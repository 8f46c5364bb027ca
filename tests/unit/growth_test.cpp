#include <gtest/gtest.h>

#include <random>

#include "analyzer/model/system_events.h"
#include "leak_script.h"

namespace layertrace {
namespace {

TEST(Growth, OfAServerIsCountedByRequestAndLeavesOutItsContext) {
  Program program;
  Program::Blocks kept;
  for (int request = 0; request < 30; ++request) {
    program.generate(3 + request);
    kept.push_back(program.allocate(24));
  }
  program.release_all(kept);
  EXPECT_EQ(program.growing({"total_bytes", "count", "live_bytes", "bytes_per_request"}), Lines{"720 30 0 24"});
  EXPECT_EQ(program.lines("leak_checks", {"basis", "count"}), Lines{"requests 24"});
  EXPECT_SAYS(program.page(),
              "24 B each request 720 B in 30 blocks, freed only at the end. Not levelling off. "
              "Projected: 23.4 KiB in 1,000 requests");
}

TEST(Growth, WithinOneRequestIsALeakOnlyIfTheExitDoesNotFreeIt) {
  Program program;
  program.generate(100, [&] { program.allocate(16); });
  EXPECT_EQ(program.growing({"bytes_per_step", "bytes_per_request"}), Lines{"16 null"});
  EXPECT_EQ(program.lines("rises", {"reason", "bytes_per_step"}), Lines{"context 4096"});

  program.process().ending = Process::Ending::kUnknown;
  EXPECT_EQ(program.lines("rises", {"reason"}), Lines(2, "context"));
  EXPECT_EQ(program.gate("growing"), "warns");
  EXPECT_EQ(program.gate("growing,unreliable"), "fails");
}

TEST(Growth, OfALongRequestIsNotHiddenByShortOnesBeforeIt) {
  Program program;
  for (int request = 0; request < 6; ++request) program.generate(2);
  program.generate(200, [&] { program.allocate(16); });
  EXPECT_EQ(program.growing({"bytes_per_step"}), Lines{"16"});
}

TEST(Growth, OfABufferThatFollowsTheInputIsNoLeak) {
  Program program;
  std::uint64_t text = program.allocate(8, {"text"});
  for (std::uint64_t tokens = 10; tokens < 60; ++tokens) {
    program.run(tokens, [&] {
      program.release(std::exchange(text, program.allocate(8 * tokens, {"text"})));
      program.allocate(100);
    });
  }
  EXPECT_EQ(program.growing({"bytes_per_step"}), Lines{"100"});
  EXPECT_EQ(program.lines("rises", {"reason", "bytes_per_step"}), Lines{"context 8"});
}

TEST(Growth, ThatResizesOlderBlocksIsBoundedButALeakBesideADrainingQueueIsNot) {
  Program program;
  Program::Blocks ring;
  Program::Blocks queue;
  for (int entry = 0; entry < 256; ++entry) {
    ring.push_back(program.allocate(256, {"make_ring"}));
    queue.push_back(program.allocate(3000, {"make_queue"}));
  }
  program.steps(50, [&](int step) {
    program.release(std::exchange(ring[step], program.allocate(512, {"log"})));
    program.release(queue[step]);
    program.release(program.allocate(64, {"work"}));
    program.allocate(512);
  });
  EXPECT_EQ(program.growing({"stack"}).size(), 1);
  EXPECT_SAYS(program.growing({"stack"}).at(0), "site");
  EXPECT_EQ(program.lines("rises", {"reason", "bytes_per_step"}), Lines{"replacing 512"});
}

TEST(Growth, HasNoRateForEachRequestWhereRequestsOverlap) {
  Program program;
  for (int batch = 0; batch < 20; ++batch) {
    for (const int tokens : {20, 1, 2, 1})
      program.run(
          tokens, [&] { program.allocate(100); }, std::min(tokens, 2));
  }
  EXPECT_EQ(program.growing({"bytes_per_step", "bytes_per_request"}), Lines{"100 null"});
  EXPECT_EQ(program.lines("leak_checks", {"basis"}), Lines{"batches"});
}

TEST(Growth, OnceInEachThreadOfAPoolIsNoLeakUnlessItOutlivesThem) {
  Program program;
  Program::Blocks own;
  Program::Blocks shared;
  program.steps(40, [&](int step) {
    program.thread = step + 2;
    own.push_back(program.allocate(640, {"thread_local"}));
    shared.push_back(program.allocate(64));
  });
  for (; !own.empty(); own.pop_back(), --program.thread) program.release(own.back());
  program.release_all(shared);
  EXPECT_EQ(program.growing({"bytes_per_step"}), Lines{"64"});
  EXPECT_EQ(program.lines("rises", {"reason", "bytes_per_step"}), Lines{"per_thread 640"});
}

TEST(Growth, ThatRoseOnlyAFewTimesMustBeLargeOrNeverFreed) {
  Program program;
  Program::Blocks kept;
  program.steps(5, [&](int /*step*/) {
    kept.push_back(program.allocate(8192, {"large"}));
    kept.push_back(program.allocate(200, {"slot"}));
    program.allocate(8, {"lost"});
  });
  program.release_all(kept);
  EXPECT_EQ(program.growing({"bytes_per_step"}), (Lines{"8192", "8"}));
  EXPECT_EQ(program.lines("rises", {"reason", "bytes_per_step"}), Lines{"slight 200"});
}

TEST(Growth, OfAVectorThatDoublesIsALeakButNotOfSlotsThatEachDoSoOnce) {
  Program program;
  Program::Blocks slots;
  for (int slot = 0; slot < 4; ++slot) slots.push_back(program.allocate(1 << 16, {"slot"}));
  std::uint64_t vector = program.allocate(8, {"push_back"});
  program.steps(72, [&](int step) {
    if (step % 17 == 16) program.release(std::exchange(slots[step / 17], program.allocate(1 << 17, {"slot"})));
    if ((step & (step - 1)) == 0) program.release(std::exchange(vector, program.allocate(16 * step, {"push_back"})));
  });
  EXPECT_EQ(program.growing({"total_bytes"}), Lines{"1024"});
  EXPECT_EQ(program.lines("rises", {"reason", "count"}), Lines{"slight 4"});
}

TEST(Growth, SaysWhetherItLevelsOff) {
  Program program;
  program.steps(100, [&](int step) {
    program.allocate(5000, {"steady"});
    program.allocate(100'000 / (step + 1), {"slowing"});
    if (step % 20 == 10) program.allocate(100, {"rare"});
    if (step < 50) program.allocate(100, {"filled"});
  });
  EXPECT_EQ(program.growing({"count", "levelling_off", "group"}), (Lines{"100 false 1", "100 true 2", "5 null 3"}));
  EXPECT_EQ(program.lines("rises", {"reason", "total_bytes"}), Lines{"levelled_off 5000"});
}

TEST(Growth, ThatBeginsLateMustBeLargeAndClimbToTheEnd) {
  Program program;
  Program::Blocks result;
  program.steps(100, [&](int step) {
    if (step < 88) return;
    program.allocate(10 << 20);
    program.allocate(100, {"small"});
    result.push_back(program.allocate(2 << 20, {"result"}));
    if (step < 96) program.allocate(4 << 20, {"burst"});
  });
  program.release_all(result);
  EXPECT_EQ(program.growing({"total_bytes"}), Lines{"125829120"});
  EXPECT_EQ(program.lines("rises", {"reason", "count", "large"}),
            (Lines{"late 8 true", "late 12 true", "late 12 false"}));
}

TEST(Growth, ThatIsLargeButExplainedIsAGapUntilItIsSuppressed) {
  for (const std::uint64_t size : {1 << 10, 1 << 20}) {
    Program program;
    program.steps(100, [&](int step) {
      if (step < 60) program.allocate(size, {"cache"});
    });
    const bool is_large = size == 1 << 20;
    EXPECT_EQ(program.gate("growing"), is_large ? "warns" : "passes");
    EXPECT_EQ(program.gate("growing,unreliable"), is_large ? "fails" : "passes");
    EXPECT_EQ(program.gate("growing,unreliable", {"cache"}), "passes");
    std::ostringstream out;
    render::Page page(out, {});
    render::summarize_leaks(page, program.report(), 3);
    EXPECT_EQ(out.str().find("rose by 40.0 MiB, then stopped") != std::string::npos, is_large) << out.str();
  }
}

TEST(Growth, OfOneCallInOneLayerIsOneLeakAtAnyDepthOfTheInterpreter) {
  Program program;
  program.steps(40, [&](int /*step*/) {
    program.begin("mlp");
    program.allocate(4000, {"clone", "eval", "eval"});
    for (int token = 0; token < 3; ++token) program.allocate(1000, {"clone", "eval"});
    program.end();
    program.begin("attention");
    for (int token = 0; token < 2; ++token) program.allocate(10, {"clone", "eval", "eval", "eval"});
    program.end();
  });
  EXPECT_EQ(program.growing({"bytes_per_step", "group"}), (Lines{"4000 1", "3000 1", "20 2"}));
}

TEST(Growth, IsRankedByItsRateAndNotByWhatWasThereBefore) {
  Program program;
  program.allocate(1 << 30, {"weights"});
  program.steps(20, [&](int /*step*/) {
    program.allocate(8, {"weights"});
    program.allocate(8192);
  });
  EXPECT_EQ(program.growing({"bytes_per_step"}), (Lines{"8192", "8"}));
}

TEST(Growth, NamesTheLayerOfTheBlocksThatLast) {
  Program program;
  program.steps(40, [&](int /*step*/) {
    for (int layer = 0; layer < 4; ++layer) {
      program.begin("layer." + std::to_string(layer));
      const std::uint64_t output = program.allocate(1000, {"linear"});
      if (layer != 2) program.release(output);
      program.allocate(10, {"everywhere"});
      program.end();
    }
  });
  EXPECT_EQ(program.growing({"bytes_per_step", "layer"}), (Lines{"1000 request/layer.2", "40 request"}));
}

TEST(Growth, SpreadOverManyCallersIsOneLeak) {
  for (const bool leaks : {true, false}) {
    Program program;
    Program::Blocks kept;
    program.steps(100, [&](int step) {
      kept.push_back(program.allocate(64, {"copy", "route_" + std::to_string(step % 50)}));
      if (leaks || kept.size() < 10) return;
      program.release(kept.front());
      kept.pop_front();
    });
    EXPECT_EQ(program.growing({"group", "levelling_off"}), Lines(leaks ? 50 : 0, "1 false"));
    if (leaks) {
      EXPECT_SAYS(program.page(), "grows by 64 B each step");
    }
  }
}

TEST(Growth, OfThePartsOfOneObjectIsOneFinding) {
  Program program;
  program.steps(20, [&](int /*step*/) {
    program.allocate(8192, {"data", "tensor", "handle", "serve", "main"});
    program.allocate(176, {"header", "tensor", "handle", "serve", "main"});
    program.allocate(50, {"other", "log", "flush", "serve", "main"});
  });
  EXPECT_EQ(program.growing({"bytes_per_step", "group"}), (Lines{"8192 1", "176 1", "50 2"}));
  EXPECT_EQ(program.lines("findings", {"code"}), Lines(2, "memory_growth"));
  EXPECT_SAYS(program.page(), "With it: host memory, 176 B each step, from header");
}

TEST(Growth, IsNotSeenInRandomLifetimes) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Program program;
    std::multimap<int, std::uint64_t> due;
    program.steps(100, [&](int step) {
      for (int block = 0; block < 5; ++block) {
        const std::string caller = "caller_" + std::to_string(random() % 20);
        due.emplace(step + random() % 10, program.allocate(1 + random() % 1000, {"copy", caller}));
      }
      for (; !due.empty() && due.begin()->first <= step; due.erase(due.begin())) program.release(due.begin()->second);
    });
    ASSERT_EQ(program.growing({"stack"}), Lines{}) << seed;
  }
}

/// With no steps: a block at each `pace`, all freed at the end, at a tenth of that.
Lines kept_until_exit(
    int count, Nanos pace, const std::function<void(Program&)>& each = [](Program&) {}) {
  Program program;
  Program::Blocks kept;
  for (int block = 0; block < count; ++block) {
    program.pass(pace);
    each(program);
    kept.push_back(program.allocate(1000));
  }
  for (; !kept.empty(); kept.pop_back(), program.pass(pace / 10)) program.release(kept.back());
  const Lines rises = program.lines("rises", {"reason"});
  return rises.empty() ? program.growing({"total_bytes", "bytes_per_step"}) : rises;
}

TEST(Growth, WithoutStepsIsFoundThoughFreedAtExitUnlessItIsALoadOrAResult) {
  EXPECT_EQ(kept_until_exit(500, 2'000'000), Lines{"500000 null"});
  EXPECT_EQ(kept_until_exit(20'000, 20'000), Lines{"loading"});
  const auto read = [](Program& program) {
    const FileId file = program.names().add(File{.path = program.names().add("weights"), .type = FileType::kRegular});
    program.add(FileAccess{program.now(), FileAction::kRead, file, 1000});
  };
  EXPECT_EQ(kept_until_exit(500, 2'000'000, read), Lines{"loading"});
}

TEST(Growth, WithoutStepsIsNotFoundInALoopOfANestedImport) {
  for (const std::size_t modules : {1, 2, 3}) {
    Program program;
    std::vector<std::string> frames{"register_operator"};
    frames.insert(frames.end(), modules, "PyEval_EvalCode");
    for (int turn = 0; turn < 500; ++turn) {
      program.pass(2'000'000);
      program.allocate(1000, frames);
    }
    EXPECT_EQ(program.growing({"total_bytes"}), modules == 3 ? Lines{} : Lines{"500000"});
    EXPECT_EQ(program.lines("rises", {"reason"}), modules == 3 ? Lines{"loading"} : Lines{});
  }
}

TEST(Growth, WithoutStepsIsJudgedOnlyOnceTheProgramRepeatsItself) {
  Program program;
  for (int module = 0; module < 4000; ++module) {
    program.pass(1'000'000);
    program.allocate(500, {"import_" + std::to_string(module)});
    program.allocate(5000, {"compile"});
  }
  EXPECT_EQ(program.gate("growing"), "undecided");
  for (int request = 0; request < 1000; ++request) {
    program.pass(1'000'000);
    program.allocate(64);
  }
  EXPECT_EQ(program.growing({"total_bytes"}), Lines{"64000"});
}

TEST(Growth, WithoutStepsIsFoundBeforeANewEndingOrAmidNewPathsInALongRun) {
  for (const auto& [count, first_new] : {std::pair(1000, 920), {8000, 0}}) {
    Program program;
    for (int request = 0; request < count; ++request) {
      program.pass(9'000'000);
      program.allocate(64);
      if (request >= first_new) program.release(program.allocate(1, {"path_" + std::to_string(request)}));
    }
    EXPECT_EQ(program.growing({"count"}), Lines{std::to_string(count)});
  }
}

TEST(Growth, AfterALateStartIsToldFromACachesTurnoverByTheResidentSet) {
  constexpr std::int64_t kBlock = 64 << 10;
  const auto growing_when = [](auto resident_after) {
    Program program;
    program.process().stretch.began = Edge::kRequest;
    program.steps(100, [&](int step) {
      program.release(1'000'000 + step);  // from before the recording
      program.allocate(kBlock);
      program.add(SystemSample{program.now(), SystemSample::Occasion::kInterval, {}, {}, resident_after(step)});
    });
    return program.growing({"count"});
  };
  EXPECT_EQ(growing_when([](int step) { return step * kBlock; }), Lines{"100"});
  EXPECT_EQ(growing_when([](int /*step*/) { return 100 * kBlock; }), Lines{});
  EXPECT_EQ(growing_when([](int step) { return step < 30 ? 0 : 100 * kBlock; }), Lines{});
  EXPECT_EQ(growing_when([](int /*step*/) { return Reading(); }), Lines{});
}

TEST(Growth, InsideAnArenaIsWarnedOfAndKeepsAStrictGateShut) {
  constexpr std::int64_t kBlock = 64 << 10;
  const auto gate_when = [](std::uint64_t seen, auto resident_after) {
    Program program;
    program.steps(100, [&](int step) {
      program.allocate(seen);
      program.add(SystemSample{program.now(), SystemSample::Occasion::kInterval, {}, {}, resident_after(step)});
    });
    std::string outcome = program.gate("bytes_per_step>100KiB,unreliable");
    EXPECT_EQ(program.page().find("by much more than the stacks explain") != std::string::npos, outcome == "fails");
    return outcome;
  };
  EXPECT_EQ(gate_when(160, [](int step) { return step * kBlock; }), "fails");
  EXPECT_EQ(gate_when(kBlock, [](int step) { return step * kBlock; }), "passes");
  EXPECT_EQ(gate_when(160, [](int step) { return (step + step % 2 * 50) * kBlock; }), "passes");
  EXPECT_EQ(gate_when(160, [](int step) { return std::min(step, 70) * kBlock; }), "passes");
}

}  // namespace
}  // namespace layertrace
