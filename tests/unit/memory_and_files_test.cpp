#include <gtest/gtest.h>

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
