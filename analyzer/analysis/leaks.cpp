// Sorts the blocks that outlive their process into growing and retained, by when they were allocated.
// docs/metrics.md gives the rule.

#include <algorithm>
#include <map>

#include "analyzer/analysis/analysis.h"
#include "analyzer/derive/blocks.h"
#include "analyzer/derive/step_finder.h"

namespace layertrace::analysis {
namespace {

constexpr std::size_t kMaxParts = 8;

/// The time after warm-up, cut into parts that hold like amounts of work. Empty if the run is too short to judge.
struct SteadyState {
  static SteadyState of_steps(const std::vector<derive::Step>& all) {
    constexpr std::size_t kFewestSteps = 3;
    const std::size_t warm_up = std::max<std::size_t>(all.size() / 5, 1);
    // A step that was cut off has not yet freed what it was using.
    std::size_t end = all.size();
    while (end > 0 && all[end - 1].partial) --end;
    if (end < warm_up + kFewestSteps) return {};

    SteadyState steady{.steps = end - warm_up};
    const std::size_t parts = std::min<std::size_t>(steady.steps, 4);
    for (std::size_t part = 0; part < parts; ++part)
      steady.bounds.push_back(all[warm_up + steady.steps * part / parts].start);
    steady.bounds.push_back(end < all.size() ? all[end].start : std::numeric_limits<Nanos>::max());
    steady.duration = std::max(all[end - 1].end - steady.bounds.front(), Nanos{1});
    return steady;
  }

  static SteadyState of_time(Nanos start, Nanos end) {
    constexpr Nanos kShortestRun = 200'000'000;
    if (end - start < kShortestRun) return {};
    SteadyState steady{.duration = (end - start) / 2};
    for (std::size_t part = 0; part <= kMaxParts; ++part) {
      steady.bounds.push_back(end - steady.duration / Nanos{kMaxParts} * static_cast<Nanos>(kMaxParts - part));
    }
    return steady;
  }

  std::size_t parts() const { return bounds.empty() ? 0 : bounds.size() - 1; }

  std::vector<Nanos> bounds;
  std::size_t steps = 0;
  Nanos duration = 0;
};

/// One stack's survivors in one process.
struct Survivors {
  /// A leak leaves blocks from every part, in like numbers. A cache that fills leaves early ones, and a pool that
  /// turns over leaves mostly late ones.
  bool are_growing(const SteadyState& steady) const {
    if (steady.parts() == 0) return false;
    const auto [fewest, most] = std::ranges::minmax(std::span(by_part).first(steady.parts()));
    return fewest > 0 && fewest * 4 >= most;
  }

  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  std::uint64_t steady_bytes = 0;
  std::array<std::uint64_t, kMaxParts> by_part{};
};

struct Key {
  auto operator<=>(const Key&) const = default;

  bool growing;
  Space space;
  StackId stack;
};

struct Totals {
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  std::uint64_t bytes_in_steps = 0;
  std::uint64_t steps = 0;
  double bytes_per_second = 0;
};

class LeakAnalysis final : public Analysis {
 public:
  explicit LeakAnalysis(const Context& context) : context_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
    context.bus.on(this, &LeakAnalysis::on_steps);
    context.bus.on(this, &LeakAnalysis::on_survivor);
    context.bus.on(this, &LeakAnalysis::on_process_end);
  }

  void finish(Output& output) override {
    using Row = std::pair<Key, Totals>;
    std::vector<Row> rows(totals_.begin(), totals_.end());
    std::ranges::stable_sort(rows, std::greater(),
                             [](const Row& row) { return std::pair(row.first.growing, row.second.bytes); });
    output.tables.push_back(make_table<Row>(
        "leaks", "Each stack whose blocks were live when their process ended, growing ones first.", rows,
        {{"space", Unit::kText, "As in memory.", [](const Row& row) { return kSpaceNames[index_of(row.first.space)]; }},
         {"kind", Unit::kText,
          "growing (it accumulates through the steady state) or retained (merely live at the end).",
          [](const Row& row) { return row.first.growing ? "growing" : "retained"; }},
         {"total_bytes", Unit::kBytes, "Live at the end.", [](const Row& row) { return row.second.bytes; }},
         {"count", Unit::kCount, "Blocks live at the end.", [](const Row& row) { return row.second.count; }},
         {"bytes_per_step", Unit::kBytes,
          "Mean growth after warm-up. Null if it is not growing, or there are no steps.",
          [](const Row& row) {
            return row.second.steps == 0
                       ? Cell()
                       : Cell(static_cast<double>(row.second.bytes_in_steps) / static_cast<double>(row.second.steps));
          }},
         {"bytes_per_s", Unit::kBytesPerSecond, "The same for each second, summed over processes.",
          [](const Row& row) { return null_unless(row.first.growing, row.second.bytes_per_second); }},
         {"stack", Unit::kStack, "Where they were allocated, innermost first.",
          [&](const Row& row) { return output.stack(row.first.stack); }},
         {"stack_complete", Unit::kFlag, "Whether the stack reaches the start of its thread.",
          [&](const Row& row) { return is_complete(row.first.stack); }}}));

    if (!judged_any_ && !rows.empty()) {
      output.diagnostics.add(Severity::kInfo, "too_short_for_growth",
                             "Growth: telling a leak from one-time use takes 4 steps, or 0.2 s where there are none.");
    }
    if (!rows.empty() &&
        std::ranges::any_of(output.processes, [](const Process* process) { return process->lost_events != 0; })) {
      output.diagnostics.add(Severity::kWarning, "leaks_unreliable",
                             "Events were lost, so blocks that were freed may be listed as live.");
    }
  }

 private:
  void on_steps(const derive::Steps& steps) {
    steady_ = SteadyState::of_steps(steps.list);
    if (steady_.parts() == 0) {
      steady_ = SteadyState::of_time(std::max(process_->start, context_.window.from),
                                     std::min(process_->end, context_.window.to));
    }
    judged_any_ = judged_any_ || steady_.parts() != 0;
  }

  void on_survivor(const derive::Survivor& block) {
    if (!context_.covers(block.born)) return;
    Survivors& survivors = survivors_[{block.space, block.stack}];
    survivors.bytes += block.size;
    ++survivors.count;
    const std::size_t after = std::ranges::upper_bound(steady_.bounds, block.born) - steady_.bounds.begin();
    if (after == 0 || after > steady_.parts()) return;
    ++survivors.by_part[after - 1];
    survivors.steady_bytes += block.size;
  }

  void on_process_end(const ProcessEnded& /*event*/) {
    for (const auto& [place, survivors] : survivors_) {
      const bool growing = survivors.are_growing(steady_);
      Totals& totals = totals_[{growing, place.first, place.second}];
      totals.bytes += survivors.bytes;
      totals.count += survivors.count;
      if (!growing) continue;
      totals.steps += steady_.steps;
      totals.bytes_in_steps += steady_.steps == 0 ? 0 : survivors.steady_bytes;
      totals.bytes_per_second +=
          static_cast<double>(survivors.steady_bytes) * 1e9 / static_cast<double>(steady_.duration);
    }
    survivors_.clear();
  }

  bool is_complete(StackId stack) const {
    while (context_.catalog[stack].caller != StackId{}) stack = context_.catalog[stack].caller;
    return context_.catalog[stack].location != LocationId{};
  }

  Context context_;
  const Process* process_ = nullptr;
  SteadyState steady_;
  bool judged_any_ = false;
  HashMap<std::pair<Space, StackId>, Survivors> survivors_;
  std::map<Key, Totals> totals_;
};

}  // namespace

std::unique_ptr<Analysis> make_leaks(const Context& context) { return std::make_unique<LeakAnalysis>(context); }

}  // namespace layertrace::analysis
