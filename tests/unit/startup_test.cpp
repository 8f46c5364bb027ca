#include <gtest/gtest.h>

#include <sstream>

#include "analyzer/model/engine_events.h"
#include "analyzer/model/system_events.h"
#include "analyzer/render/views.h"
#include "script.h"

namespace layertrace {
namespace {

constexpr Nanos kMs = 1'000'000;
constexpr std::uint64_t kMiB = 1U << 20U;

class Start : public Script {
 public:
  /// Outermost first. A name with a dot is a module with no symbol.
  void allocate_in(std::initializer_list<std::string> frames, unsigned thread = 1) {
    StackId stack{};
    for (const std::string& name : frames) {
      const bool is_module = name.find('.') != std::string::npos;
      const Location location{catalog_.add(Module{is_module ? name : "program"}), index_of(catalog_.add(name)),
                              is_module ? NameId{} : catalog_.add(name)};
      stack = catalog_.add(StackFrame{stack, catalog_.add(location)});
    }
    add(Allocation{now(thread), Space::kHost, ++address_, 8, stack});
  }

  void access(FileAction action, std::uint64_t size, Nanos duration, unsigned thread = 1) {
    const FileId file = catalog_.add(File{catalog_.add(std::to_string(size)), {}, FileType::kRegular, size});
    add(FileAccess{now(thread), action, file, size, 0, duration});
  }

  void call(std::string_view function, Nanos duration) { add(ApiCall{now(), catalog_.add(function), duration, 0}); }

  void sample(std::int64_t faults, std::uint64_t fetched) {
    const auto occasion = now().time == 0 ? SystemSample::Occasion::kStart : SystemSample::Occasion::kInterval;
    add(SystemSample{now(), occasion, {2 * kMs, kMs, faults, 0, 0, 0, static_cast<std::int64_t>(fetched)}});
  }

  void steps() {
    for (int step = 0; step < 5; ++step) range("request", 10 * kMs);
  }

  std::string text() {
    symbols::Symbolizer symbolizer(*this, {});
    std::ostringstream out;
    render::Page page(out, {.width = 400});
    render::show_startup(page, report::build_report(*this, symbolizer, {}, [](auto...) {}), {});
    return out.str();
  }

 private:
  std::uint64_t address_ = 0;
};

TEST(Startup, PartsAddUpAndOverlapsCountOnce) {
  Start script;
  script.sample(0, 0);
  script.allocate_in({"ld-linux-x86-64.so.2", "constructor"});
  script.pass(5 * kMs);
  script.allocate_in({"ld-linux-x86-64.so.2", "other_constructor"});
  script.pass(kMs);
  script.allocate_in({"main", "dlopen", "map"});
  script.pass(300 * kMs);
  script.allocate_in({"main", "dlopen", "constructor"});
  script.pass(100 * kMs);
  script.call("cuInit", 100 * kMs);
  script.pass(40 * kMs);
  script.access(FileAction::kRead, 8 * kMiB, 40 * kMs, 2);
  script.pass(20 * kMs);
  script.call("cudaMemcpy", 30 * kMs);
  script.add(CopyCall{script.now(), CopyDirection::kHostToDevice, 8 * kMiB, 30 * kMs});
  script.pass(7 * kMs);
  script.access(FileAction::kRead, 1000, 7 * kMs);
  script.steps();
  script.access(FileAction::kRead, 8 * kMiB, kMs);

  const Table table = script.table("startup");
  EXPECT_EQ(
      lines_of(table, {"total_ns", "exec_ns", "libraries_ns", "gpu_setup_ns", "weights_ns", "upload_ns", "other_ns"}),
      Lines{"476000000 3000000 305000000 100000000 40000000 20000000 8000000"});
  EXPECT_EQ(lines_of(table, {"read_bytes", "upload_bytes", "first_step_faults", "cpu_ns"}),
            Lines{"8388608 8388608 null null"});
  EXPECT_TRUE(script.table("startup", {.from = kMs}).rows.empty());
}

TEST(Startup, WhatLiesBetweenImportsIsNotOne) {
  Start script;
  for (const Nanos gap : {10 * kMs, 900 * kMs, 20 * kMs}) {
    script.allocate_in({"PyEval_EvalCode", "PyEval_EvalCode"});
    script.allocate_in({"thread", "ld-linux-x86-64.so.2"}, 2);
    script.pass(gap);
  }
  script.allocate_in({"main", "load_one", "dlopen"});
  script.pass(30 * kMs);
  script.allocate_in({"main", "load_another", "dlopen"});
  script.steps();
  EXPECT_EQ(lines_of(script.table("startup"), {"libraries_ns", "exec_ns"}), Lines{"10000000 null"});
}

TEST(Startup, AProgramThatRunsInsideAnotherScriptIsNoImport) {
  for (const bool is_nested : {true, false}) {
    Start script;
    for (int call = 0; call < 2; ++call) {
      script.allocate_in({"PyEval_EvalCode", "PyEval_EvalCode"});
      script.pass(kMs);
    }
    script.begin("request");
    script.pass(kMs);
    script.allocate_in({"PyEval_EvalCode", "PyEval_EvalCode"});
    if (!is_nested) script.allocate_in({"PyEval_EvalCode"});
    script.end();
    script.steps();
    EXPECT_EQ(lines_of(script.table("startup"), {"libraries_ns", "other_ns"}),
              Lines{is_nested ? "0 2000000" : "1000000 1000000"});
  }
}

TEST(Startup, AFirstStepThatFetchesMappedWeights) {
  for (const bool is_cold : {true, false}) {
    Start script;
    script.pass(kMs);
    script.access(FileAction::kMap, 64 * kMiB, 1000);
    script.sample(100, kMiB);
    script.range("request", 80 * kMs);
    script.sample(1100, is_cold ? 65 * kMiB : 3 * kMiB);
    script.steps();
    EXPECT_EQ(lines_of(script.table("startup"), {"first_step_ns", "later_step_ns", "first_step_faults"}),
              Lines{"80000000 10000000 1000"});
    EXPECT_EQ(script.table("findings").where("code", "lazy_first_step").size(), is_cold ? 1 : 0);
  }
}

TEST(Startup, AFirstStepWithNoLikeIsNotAllLoading) {
  for (const Nanos cores : {1, 4}) {
    Start script;
    const auto sample = [&](Nanos user, std::int64_t fetched) {
      const auto occasion = script.now().time == 0 ? SystemSample::Occasion::kStart : SystemSample::Occasion::kInterval;
      script.add(SystemSample{script.now(), occasion, {user * cores, 0, 0, 0, 0, 0, fetched}});
    };
    sample(0, 0);
    script.pass(100 * kMs);
    script.access(FileAction::kMap, 64 * kMiB, 1000);
    sample(100 * kMs, 0);
    script.add(RangeBegin{script.now(), script.names().add(kPassDomain), script.names().add("Net"), 0});
    script.add(ScopeBegan{script.now(), NameId{}, Timing::kTimed});
    script.pass(80 * kMs);
    script.add(RangeEnd{script.now(), script.names().add(kPassDomain), 0});
    sample(130 * kMs, 64 * kMiB);
    script.pass(kMs);
    EXPECT_EQ(lines_of(script.table("startup"), {"first_step_user_ns", "later_step_ns"}),
              Lines{std::to_string(30 * kMs * cores) + " null"});
    EXPECT_EQ(lines_of(script.table("findings"), {"code", "stake_ns"}), Lines{"lazy_first_step 50000000"});
  }
}

TEST(Startup, SaysWhenRecordingSlowedIt) {
  for (const Nanos gap : {kMs / 200, kMs}) {
    Start script;
    for (int call = 0; call <= 10'000; ++call) {
      script.allocate_in({"PyEval_EvalCode", "PyEval_EvalCode"});
      script.pass(gap);
    }
    script.add(RecorderStall{script.now(), 2 * kMs});
    script.pass(2 * kMs);
    script.steps();
    script.add(RecorderStall{script.now(), kMs});
    script.pass(kMs);
    EXPECT_EQ(lines_of(script.table("startup"), {"libraries_allocations", "stall_ns"}), Lines{"10000 2000000"});
    for (const char* words : {"an estimated 5.00 ms to 20.0 ms", "--heap-sample"})
      EXPECT_EQ(script.text().find(words) != std::string::npos, gap != kMs) << script.text();
  }
}

}  // namespace
}  // namespace layertrace
