#include <gtest/gtest.h>

#include <random>

#include "script.h"

namespace layertrace {
namespace {

void allocate(Script& script, std::uint64_t address, std::uint64_t size) {
  script.pass(10);
  script.add(Allocation{script.now(), Space::kHost, address, size, StackId{}});
}

void release(Script& script, std::uint64_t address) {
  script.pass(10);
  script.add(HostRelease{script.now(), address});
}

TEST(Memory, HasThePeakOfTheWholeRunOrOfAWindow) {
  Script script;
  allocate(script, 1, 100);
  allocate(script, 2, 50);
  release(script, 1);
  release(script, 2);
  allocate(script, 1, 7);
  const auto host = [&](Window window) {
    return lines_of(script.table("memory", window), {"allocations", "frees", "peak_bytes", "peak_ns", "live_bytes"})
        .front();
  };
  EXPECT_EQ(host({}), "3 2 150 20 7");
  EXPECT_EQ(host({.from = 35}), "1 1 50 35 7");
  EXPECT_EQ(host({.to = 15}), "1 0 100 10 100");
}

TEST(Memory, WarnsOfCallsWithNoPartner) {
  Script script;
  allocate(script, 1, 100);
  allocate(script, 1, 30);
  release(script, 2);
  EXPECT_EQ(lines_of(script.table("memory"), {"frees", "unmatched_frees", "live_bytes"}).front(), "0 1 30");
  EXPECT_TRUE(
      script.table("diagnostics").where("code", "unmatched_blocks").front()["message"].text().starts_with("2 "));
}

TEST(Leaks, IgnoreWhatAStepThatWasCutOffWasUsing) {
  Script script;
  for (std::uint64_t step = 1; step <= 10; ++step) {
    script.begin("request");
    allocate(script, step, 8);
    script.pass(1);
    script.end();
  }
  script.begin("request");
  allocate(script, 99, 1000);
  EXPECT_EQ(lines_of(script.table("leaks"), {"kind", "bytes_per_step"}), Lines{"growing 8"});
}

/// The kind of a stack whose one buffer has the given size after each of 100 steps, and is then freed.
Lines verdict(const std::function<std::uint64_t(std::uint64_t)>& size_after) {
  Script script;
  for (std::uint64_t step = 0; step < 100; ++step) {
    script.begin("step");
    if (step > 0) release(script, 1);
    allocate(script, 1, size_after(step));
    script.end();
    script.pass(1);
  }
  release(script, 1);
  return lines_of(script.table("leaks"), {"kind", "bytes_per_step", "live_bytes"});
}

TEST(Leaks, AreSteadyLateRareOrUnevenGrowthEvenIfFreedAtExit) {
  EXPECT_EQ(verdict([](auto step) { return 500 * step; }), Lines{"growing 500 0"});
  EXPECT_EQ(verdict([](auto step) { return step < 60 ? 0 : 80 * (step - 59); }), Lines{"growing 40 0"});
  EXPECT_EQ(verdict([](auto step) { return step / 30 * 800; }), Lines{"growing 30 0"});
  EXPECT_EQ(verdict([](auto step) { return step * 10 + (step > 40 ? 800 : 0); }), Lines{"growing 20 0"});
}

TEST(Leaks, AreNotCachesThatFillOrBuffersThatComeAndGo) {
  EXPECT_EQ(verdict([](std::uint64_t step) { return std::min<std::uint64_t>(step, 75) * 1000; }), Lines{});
  EXPECT_EQ(verdict([](auto step) { return step % 45 * 1000; }), Lines{});
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    ASSERT_EQ(verdict([&](auto /*step*/) { return random() % 10000; }), Lines{}) << seed;
    ASSERT_EQ(verdict([&](std::uint64_t step) { return std::min<std::uint64_t>(step, 50) * 1000 + random() % 2000; }),
              Lines{})
        << seed;
  }
}

TEST(Leaks, AreFoundWithoutStepsThroughIdleTime) {
  Script script;
  script.pass(5'000'000'000);
  for (std::uint64_t request = 1; request <= 500; ++request) {
    script.pass(request % 100 == 0 ? 2'000'000'000 : 1'000'000);
    allocate(script, request, 64);
  }
  script.pass(60'000'000'000);
  EXPECT_EQ(lines_of(script.table("leaks"), {"kind", "total_bytes", "bytes_per_step"}), Lines{"growing 32000 null"});
}

TEST(Leaks, AreNotClaimedWithoutStepsWhileEverythingGrows) {
  Script script;
  const ModuleId module = script.names().add(Module{.path = "loader"});
  for (std::uint64_t block = 1; block <= 10000; ++block) {
    script.pass(100'000);
    const StackId stack = script.names().add(StackFrame{{}, script.names().add(Location{module, block % 100})});
    script.add(Allocation{script.now(), Space::kHost, block, 64, stack});
  }
  EXPECT_EQ(lines_of(script.table("leaks"), {"kind"}), Lines(100, "retained"));
}

TEST(Files, TakeBandwidthOverBusyTimeAndOnlyForStorage) {
  Script script;
  for (const auto& [path, type] : {std::pair("weights", FileType::kRegular), {"[pipe]", FileType::kPipe}}) {
    const FileId file = script.names().add(File{.path = script.names().add(path), .type = type});
    script.pass(5000);
    script.add(FileAccess{script.now(1), FileAction::kRead, file, 3000, 0, 1000});
    script.pass(500);
    script.add(FileAccess{script.now(2), FileAction::kRead, file, 3000, 9000, 1000});
  }
  EXPECT_EQ(lines_of(script.table("files"),
                     {"path", "read_bytes", "read_ns", "read_bytes_per_s", "read_jumps", "write_bytes_per_s"}),
            (Lines{"weights 6000 1500 4000000000 1 null", "[pipe] 6000 1500 null 1 null"}));
}

}  // namespace
}  // namespace layertrace
