// Sorts what each stack holds into growing, unreachable and retained, over all processes.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analyzer/analysis/leaks_ranking.h"
#include "analyzer/analysis/leaks_tables.h"
#include "analyzer/derive/layer_path.h"
#include "analyzer/derive/leak_scan.h"

namespace layertrace::analysis {
namespace {

Lost operator+(const Lost& one, const Lost& other) {
  return {one.amount + other.amount, one.direct_bytes + other.direct_bytes};
}

class LeakAnalysis final : public Analysis {
 public:
  explicit LeakAnalysis(const Context& context) : context_(context) {
    context.bus.on<derive::Suppressions>([this](const derive::Suppressions& given) { suppressions_ = given; });
    context.bus.on<derive::LayerPath>([this](const derive::LayerPath& layer) { paths_[layer.node] = layer.path; });
    context.bus.on<derive::LeakScanFinished>([this](const auto& /*event*/) { scanned_ = true; });
    context.bus.on<PhysicalAllocation>([this](const auto& event) { by_handle_.emplace(event.space, event.stack); });
    context.bus.on(this, &LeakAnalysis::on_unreachable);
    context.bus.on(this, &LeakAnalysis::on_process_end);
  }

  void finish(Output& output) override {
    std::vector<LeakRow> rows;
    rows.reserve(rows_.size());
    for (const auto& [key, row] : rows_) rows.push_back(row);
    std::vector<Suppressed> suppressed = suppress(rows);
    if (!suppressed.empty()) suppress_rises(suppressed);
    const LayerOf layer_of = [this](const Growth& growth) {
      const auto path = paths_.find(growth.layers.layer(context_.ranges));
      return path == paths_.end() ? Cell() : null_if_empty(path->second);
    };
    rank_leaks(rows, layer_of, context_.catalog);
    output.tables.push_back(make_leaks_table(rows, layer_of, context_.catalog, output));
    output.tables.push_back(make_rises_table(rises_, layer_of, output));
    output.tables.push_back(make_leak_checks_table(checks_));
    output.tables.push_back(make_suppressions_table(suppressed));
    diagnose(output.diagnostics, suppressed);
  }

 private:
  void on_unreachable(const derive::BlockUnreachable& block) {
    if (!context_.covers(block.born)) return;
    const auto size = static_cast<std::int64_t>(block.size);
    Lost& lost = lost_[{block.space, block.stack}];
    lost = lost + Lost{{size, 1}, block.directly ? size : 0};
  }

  void on_process_end(const ProcessEnded& event) {
    const ProcessHistory history = watch_.end_process(event.process);
    HashMap<Place, Lost> lost;
    for (const auto& [place, part] : std::exchange(lost_, {})) {
      Lost& sum = lost[{place.first, context_.merge_stack(place.second)}];
      sum = sum + part;
    }
    std::set<Place> unjudged;
    for (const auto& [space, stack] : std::exchange(by_handle_, {}))
      unjudged.emplace(space, context_.merge_stack(stack));
    const auto lost_of = [&](Place place) -> std::optional<Lost> {
      if (const auto found = lost.find(place); found != lost.end()) return found->second;
      return scanned_ && place.first != Space::kMapped && !unjudged.contains(place) ? std::optional(Lost())
                                                                                    : std::nullopt;
    };

    std::vector<bool> grows(history.stacks.size());
    std::int64_t explained = 0;
    std::vector<std::pair<Place, std::int64_t>> gains;
    const LostBytes lost_bytes = [&](Place place) { return lost_of(place).value_or(Lost()).amount.bytes; };
    for (const Trend& trend : judge_growth(history, context_.catalog, loading_, lost_bytes)) {
      if (trend.verdict == Verdict::kFlat) continue;
      may_hide_growth_ |= trend.verdict == Verdict::kReplacing && !history.unseen_frees.empty();
      const Place place = trend.history->place;
      // An arena's next region is such a late rise, and what fills the arena is still unknown.
      if (history.is_resident(place.first) && trend.verdict != Verdict::kLate && trend.verdict != Verdict::kSlight)
        explained += trend.gain().bytes;
      Growth& growth = rises_[{trend.verdict, place}];
      growth.add(trend, history.steady.value(), event.process);
      if (trend.verdict != Verdict::kGrowing) continue;
      grows[trend.history - history.stacks.data()] = true;
      gains.emplace_back(place, trend.gain().bytes);
      add(LeakKind::kGrowing, place, trend.held(), trend.history->series.live(), lost_of(place)).growth = &growth;
    }
    note_unexplained(event.process, history, explained);
    bool holds_memory = false;
    std::int64_t live_bytes = 0;
    for (const StackHistory& stack : history.stacks) {
      holds_memory |= stack.series.live().blocks != 0;
      live_bytes += stack.series.live().bytes;
      // What was live at a pause may have been freed in it.
      if (!grows[&stack - history.stacks.data()] && event.process.stretch.is_last)
        add_live(stack.place, stack.series.live(), lost_of(stack.place));
    }
    constexpr std::int64_t kMostOfAShell = 1 << 20;
    const bool is_wrapper =
        event.process.ending == Process::Ending::kExec && !history.steady && live_bytes < kMostOfAShell;
    const Recorded& recorded = event.process.recorded;
    const bool saw_memory = recorded.heap || recorded.host_tensors || !history.stacks.empty();
    checks_.push_back({&event.process, saw_memory ? history.steady : std::nullopt, scanned_, holds_memory, is_wrapper,
                       std::move(gains)});
    scanned_ = false;
  }

  /// By time, or by the tokens of one request, a program that is filling what it has reserved looks the same.
  void note_unexplained(const Process& process, const ProcessHistory& history, std::int64_t explained) {
    constexpr std::int64_t kLeast = 2 << 20;
    const std::int64_t rise = history.resident.bytes;
    if (!history.steady || !history.resident.is_steady || !process.recorded.heap) return;
    const Basis basis = history.steady->basis;
    if (basis == Basis::kTokens || (basis == Basis::kTime && !process.stretch.is_late())) return;
    if (rise - explained >= std::max({kLeast, explained, unexplained_.rise - unexplained_.explained}))
      unexplained_ = {&process, rise, explained};
  }

  void add_live(Place place, Amount live, std::optional<Lost> lost) {
    if (lost && lost->amount.blocks != 0) {
      add(LeakKind::kUnreachable, place, lost->amount, lost->amount, lost);
      live = live - lost->amount;
      lost = Lost();
    }
    if (live.blocks > 0) add(LeakKind::kRetained, place, live, live, lost);
  }

  LeakRow& add(LeakKind kind, Place place, Amount amount, Amount live, const std::optional<Lost>& lost) {
    LeakRow& row = rows_.try_emplace({kind, place}, LeakRow{kind, place}).first->second;
    row.amount += amount;
    row.live_bytes += live.bytes;
    if (lost) row.lost = row.lost.value_or(Lost()) + *lost;
    return row;
  }

  std::vector<Suppressed> suppress(std::vector<LeakRow>& rows) const {
    std::vector<Suppressed> suppressed;
    for (const derive::Suppression& suppression : suppressions_.list) suppressed.push_back({&suppression});
    const auto is_direct = [](const LeakRow& row) { return row.lost && row.lost->direct_bytes != 0; };
    std::optional<std::size_t> holder;
    std::erase_if(rows, [&](const LeakRow& row) {
      if (suppressed.empty() || row.kind == LeakKind::kRetained) return false;
      const std::optional<std::size_t> index = suppressions_.match(row.place.second);
      if (!index) return false;
      if (!holder && is_direct(row)) holder = index;
      suppressed[*index].add(row);
      return true;
    });
    // What a suppressed block points at goes with it. Who holds what is known only if no other holder is left.
    if (!holder || context_.window.from != 0 || std::ranges::any_of(rows, is_direct)) return suppressed;
    std::erase_if(rows, [&](const LeakRow& row) {
      const bool is_held = row.lost && row.lost->amount.blocks != 0 && row.lost->amount == row.amount;
      if (is_held) suppressed[holder.value()].add(row);
      return is_held;
    });
    return suppressed;
  }

  /// A known cache must not keep a strict gate shut.
  void suppress_rises(std::vector<Suppressed>& suppressed) {
    std::erase_if(rises_, [&](const Rises::value_type& rise) {
      const Place place = rise.first.second;
      const std::optional<std::size_t> index = is_large(rise) ? suppressions_.match(place.second) : std::nullopt;
      if (!index) return false;
      const bool is_counted =
          rows_.contains({LeakKind::kGrowing, place}) || rows_.contains({LeakKind::kUnreachable, place});
      if (!is_counted) suppressed[*index].add({LeakKind::kRetained, place, rise.second.held});
      return true;
    });
    for (LeakCheck& check : checks_)
      std::erase_if(check.gains, [&](const auto& gain) { return suppressions_.match(gain.first.second).has_value(); });
  }

  void diagnose(Diagnostics& diagnostics, const std::vector<Suppressed>& suppressed) const {
    const auto count = [&](auto test) { return static_cast<double>(std::ranges::count_if(checks_, test)); };
    const bool is_all = count([](const LeakCheck& check) { return check.steady.has_value(); }) == 0;
    const double unjudged = count(
        [&](const LeakCheck& check) { return !check.steady && check.holds_memory && (is_all || !check.is_wrapper); });
    if (unjudged != 0) {
      std::string message =
          fmt::format("Growth{}: telling a leak from one-time use takes 4 steps, or 0.2 s of work that repeats.",
                      is_all ? "" : " in " + counted(unjudged, "short process", "es"));
      constexpr double kManyForks = 4;
      const double forks = count([](const LeakCheck& check) {
        return !check.steady && check.process->forked && check.process->ending == Process::Ending::kExit;
      });
      if (is_all && forks >= kManyForks) {
        message += fmt::format(
            " {} each ended sooner, and their memory went with them. A longer run will not change "
            "that: to judge their work, repeat it in one process.",
            counted(forks, "forked process", "es"));
      }
      diagnostics.add(Severity::kInfo, is_all ? "too_short_for_growth" : "some_too_short_for_growth", message);
    }
    if (std::ranges::any_of(rises_, [](const auto& rise) { return rise.first.first == Verdict::kContext; })) {
      diagnostics.add(Severity::kInfo, "too_few_requests",
                      "Growth with each token: telling a leak from a KV cache takes 5 requests of like length.");
    }
    if (may_hide_growth_) {
      diagnostics.add(
          Severity::kWarning, "growth_undecided",
          "Some stacks gained blocks no faster than blocks from before the recording were freed, as a "
          "cache does, and are not called leaks. `layertrace leaks` lists them; recording for longer tells.");
    }
    if (unexplained_.process != nullptr) {
      diagnostics.add(
          Severity::kWarning, "unexplained_growth",
          fmt::format("The resident memory of {} kept rising after warm-up, by about {}, and stacks that kept rising "
                      "explain {}. "
                      "A leak inside an arena or a pool looks like this. To see its blocks, record with ONNX Runtime's "
                      "enable_cpu_mem_arena off, or for Python's objects with PYTHONMALLOC=malloc.",
                      unexplained_.process->label(), humanize(static_cast<double>(unexplained_.rise), Unit::kBytes),
                      humanize(static_cast<double>(unexplained_.explained), Unit::kBytes)));
    }
    if (count([&](const LeakCheck& check) {
          return check.process->may_lack_events() && !(check.process->imported && rows_.empty());
        }) != 0) {
      diagnostics.add(Severity::kWarning, "leaks_unreliable",
                      "Events were lost, so the leaks are unreliable: some may be false, and others missing.");
    }
    for (const Suppressed& entry : suppressed) {
      if (entry.rows != 0) continue;
      diagnostics.add(
          Severity::kInfo, "unused_suppression",
          fmt::format("{}: leak:{} suppressed nothing.", entry.suppression->place, entry.suppression->pattern));
    }
  }

  Context context_;
  GrowthWatch watch_{context_};
  derive::LoadingTime loading_{context_.catalog};
  derive::Suppressions suppressions_;
  HashMap<derive::RangeNodeId, std::string_view> paths_;
  std::map<std::pair<LeakKind, Place>, LeakRow> rows_;
  Rises rises_;
  std::vector<LeakCheck> checks_;
  bool may_hide_growth_ = false;
  struct {
    const Process* process = nullptr;
    std::int64_t rise = 0;
    std::int64_t explained = 0;
  } unexplained_;  // the largest case

  // Of the current process.
  HashMap<Place, Lost> lost_;
  std::set<Place> by_handle_;  // cuMemCreate's memory has no address for the scan to look for
  bool scanned_ = false;
};

}  // namespace

std::unique_ptr<Analysis> make_leaks(const Context& context) { return std::make_unique<LeakAnalysis>(context); }

}  // namespace layertrace::analysis
