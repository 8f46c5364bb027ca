// Findings about one process of several.

#include <gtest/gtest.h>

#include "analyzer/model/system_events.h"
#include "script.h"

namespace layertrace {
namespace {

constexpr Nanos kMs = 1'000'000;

/// Each process plays the same events under the same pid, as containers do.
class Replicas final : public Script {
 public:
  std::span<const Process> processes() const override { return replicas_; }

  void replicate(const std::string& host, std::optional<std::int64_t> rank = {}) {
    Process& replica = replicas_.emplace_back(process_);
    replica.pid = 7;
    replica.host = host;
    replica.rank = rank;
  }

  Lines messages_of(std::string_view code) {
    Table findings = table("findings");
    findings.keep_if([&](const Table::Row& row) { return row["code"].text() == code; });
    return lines_of(findings, {"message"});
  }

 private:
  std::vector<Process> replicas_;
};

/// It must say of each replica what it says of the first alone.
void expect_one_for_each_replica(Replicas& script, std::string_view code) {
  script.replicate("a");
  const Lines alone = script.messages_of(code);
  ASSERT_EQ(alone.size(), 1);
  script.replicate("b");
  EXPECT_EQ(script.messages_of(code), Lines(2, alone.front()));
  script.replicate("", 0);
  script.replicate("", 1);
  EXPECT_EQ(script.messages_of(code), Lines(4, alone.front()));
}

TEST(EqualPids, DoNotDiluteTheCostOfAllocating) {
  Replicas script;
  for (int step = 0; step < 10; ++step) {
    script.begin("request");
    script.pass(kMs);
    script.add(ApiCall{script.now(), script.names().add("cudaMalloc"), 3 * kMs / 10, 0});
    script.pass(9 * kMs);
    script.end();
  }
  expect_one_for_each_replica(script, "steady_allocation");
}

TEST(EqualPids, DoNotShareTheirPageFaults) {
  constexpr std::int64_t kPages = 1024;
  Replicas script;
  for (std::int64_t step = 0; step < 10; ++step) {
    script.begin("request");
    script.pass(kMs);
    script.add(Allocation{script.now(), Space::kHost, 0x1000, kPages * 4096});
    const Nanos used = step * 5 * kMs;
    script.add(SystemSample{script.now(), SystemSample::Occasion::kInterval, {used, used, step * kPages}});
    script.pass(8 * kMs);
    script.add(HostRelease{script.now(), 0x1000});
    script.pass(kMs);
    script.end();
  }
  expect_one_for_each_replica(script, "steady_page_faults");
}

}  // namespace
}  // namespace layertrace
