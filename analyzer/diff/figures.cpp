#include "analyzer/diff/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/diff/loads.h"
#include "analyzer/table/leak_groups.h"

namespace layertrace::diff {
namespace {

using Row = Table::Row;
using Number = std::optional<double>;

/// None unless some row has it.
Number sum_of(const std::vector<Row>& rows, std::string_view column) {
  Number sum;
  for (const Row& row : rows) {
    if (!row[column].is_null()) sum = sum.value_or(0) + row[column].number();
  }
  return sum;
}

Number most_of(const std::vector<Row>& rows, std::string_view column) {
  Number most;
  for (const Row& row : rows) most = std::max(most, number_in(row[column]));
  return most;
}

Number leak_per_step(const Run& run) {
  if (!was_growth_judged_by_step(run)) return {};
  const std::vector<Row> growing = table_named(run.tables, "leaks").where("kind", "growing");
  if (!growing.empty() && !sum_of(growing, "bytes_per_step")) return {};
  return sum_over_leaks(growing, "bytes_per_step");
}

Number unreachable_bytes(const Run& run) {
  if (!was_scanned(run)) return {};
  return sum_of(run.rows("leaks"), "unreachable_bytes").value_or(0);
}

/// Not pipes, sockets or /proc.
std::optional<std::vector<Row>> stored_files(const Run& run) {
  std::vector<Row> files = run.rows("files");
  if (!has_files(run) || run.summary()["processes"].number() == 0) return {};
  std::erase_if(files, [](const Row& file) {
    return file["type"].text() != "regular" || file["device_class"].text() == "pseudo";
  });
  return files;
}

Number of_files(const Run& run, std::string_view column) {
  const std::optional<std::vector<Row>> files = stored_files(run);
  if (!files) return {};
  return files->empty() ? 0 : sum_of(*files, column);
}

/// None if page faults loaded a file, since the sum would leave that out.
Number read_and_load_time_of(const Run& run) {
  const std::optional<std::vector<Row>> files = stored_files(run);
  if (!files || !of_files(run, "read_ns")) return {};
  double sum = 0;
  for (const Row& file : *files) {
    const Number time = read_and_load_time(file);
    if (!time && file["mapped_bytes"].number() > 0) return {};
    sum += time.value_or(0);
  }
  return sum;
}

class FigureList {
 public:
  FigureList(const Run& base, const Run& now, const std::vector<GroupChange>& groups)
      : base_(base), now_(now), groups_(groups), as_long_(are_as_long(base, now)) {
    add_steps();
    if (are_cut_differently(base, now)) {
      for (Figure& figure : figures) figure.change = {figure.change.base, figure.change.now};
    }
    add_tokens("prefill");
    add_tokens("decode");
    add_measured("startup_ns", Unit::kNanos, [](const Run& run) { return most_of(run.rows("startup"), "total_ns"); });
    add_measured("wall_ns", Unit::kNanos, [](const Run& run) { return number_in(run.summary()["wall_ns"]); });
    add_measured("kernel_ns", Unit::kNanos, [](const Run& run) { return sum_of(run.rows("kernels"), "total_ns"); });
    for (const char* space : {"host", "mapped", "device", "pinned", "managed", "tensor"}) add_space(space);
    add_memory();
    add_files();
  }

  std::vector<Figure> figures;

 private:
  using Reader = std::function<Number(const Run&)>;

  void add_measured(const char* name, Unit unit, const Reader& read) {
    figures.push_back({name, unit, measured_once(read(base_), read(now_))});
  }
  void add_counted(std::string name, Unit unit, double slack, const Reader& read) {
    figures.push_back({std::move(name), unit, counted_change(read(base_), read(now_), slack)});
  }
  void add_total(const char* name, Unit unit, double slack, const Reader& read) {
    figures.push_back({name, unit, unless_lengths_differ(counted_change(read(base_), read(now_), slack), as_long_)});
  }

  /// A figure of all steps has changed only as far as some kind of step has.
  Change following_groups(Change change, Change GroupChange::*member, const Clock& clock) const {
    if (std::ranges::none_of(groups_,
                             [&](const GroupChange& group) { return (group.*member).verdict == change.verdict; }))
      put_down_to_machine(change, clock);
    return change;
  }

  void add_steps() {
    const StepSet before = steady_steps(base_);
    const StepSet after = steady_steps(now_);
    const Values first = before.column("duration_ns");
    const Values second = after.column("duration_ns");
    const auto add = [&](const char* name, const auto& statistic, const auto& shift) {
      Change change;
      if (!first.empty()) change.base = std::round(statistic(first));
      if (!second.empty()) change.now = std::round(statistic(second));
      if (change.base && change.now) change = timed_change(*change.base, *change.now, shift(first, second), kHost);
      figures.push_back({name, Unit::kNanos, following_groups(change, &GroupChange::duration, kHost)});
    };
    add("step_p50_ns", median, shift_of_medians);
    add("step_mean_ns", mean_of, shift_of_means);
    for (const auto& tail : {std::pair{"step_p95_ns", 95.0}, std::pair{"step_p99_ns", 99.0}}) {
      add(
          tail.first, [&](const Values& values) { return percentile(values, tail.second); },
          [&](const Values& one, const Values& other) { return shift_of_tails(one, other, tail.second); });
    }
    for (const char* column : {"kernel_ns", "gpu_ns"}) {
      const Change change = median_change(before.column(column), after.column(column), kGpu);
      figures.push_back(
          {fmt::format("step_{}", column), Unit::kNanos, following_groups(change, &GroupChange::kernel_time, kGpu)});
    }
    const Change launches = median_change(before.column("kernels"), after.column("kernels"), kGpu);
    figures.push_back(
        {"step_kernels", Unit::kCount, launches.noise ? launches : counted_change(launches.base, launches.now, 0)});
  }

  void add_tokens(std::string_view phase) {
    const auto rate_of = [&](const Run& run) {
      return sum_of(table_named(run.tables, "phases").where("phase", phase), "tokens_per_s");
    };
    const auto times_of = [&](const Run& run) {
      Values times;
      for (const Row& step : steady_steps(run).rows) {
        if (step["phase"].text() == phase) times.push_back(step["duration_ns"].number());
      }
      return times;
    };
    Change change = measured_once(rate_of(base_), rate_of(now_), true);
    const Values first = times_of(base_);
    const Values second = times_of(now_);
    if (change.base > 0 && change.now > 0 && !first.empty() && !second.empty()) {
      // Judged as the time of one token.
      const Shift shift{std::log(change.base.value() / change.now.value()), shift_of_means(first, second).error};
      const Change time = timed_change(1 / change.base.value(), 1 / change.now.value(), shift, kHost);
      change.verdict = following_groups(time, &GroupChange::duration, kHost).verdict;
      change.noise = time.noise;
      change.is_within_spread = time.is_within_spread;
    }
    figures.push_back({fmt::format("{}_tokens_per_s", phase), Unit::kPerSecond, change});
  }

  /// Sampling alone moves the last figure by more than a count's slack.
  void leave_unjudged_if_estimated(std::string_view space) {
    if (base_.is_estimated(space) || now_.is_estimated(space)) figures.back().change.verdict = Verdict::kUnrecorded;
  }

  void add_space(std::string_view space) {
    const auto add = [&](std::string_view column, Unit unit, double slack) {
      add_counted(fmt::format("{}_{}", space, column), unit, slack, [&](const Run& run) {
        return sum_of(table_named(run.tables, "memory").where("space", space), column);
      });
      // A trace's host memory is only its tensors.
      if (is_imported(base_) != is_imported(now_)) figures.back().change.verdict = Verdict::kUnrecorded;
      leave_unjudged_if_estimated(space);
    };
    add("peak_bytes", Unit::kBytes, kFewBytes);
    add("allocations_per_step", Unit::kCount, 0);
  }

  void add_memory() {
    constexpr double kResidentSlack = 4 << 20;  // which pages of the libraries are mapped depends on the page cache
    add_counted("peak_rss_bytes", Unit::kBytes, kResidentSlack,
                [](const Run& run) { return most_of(run.rows("system"), "peak_rss_bytes"); });
    add_counted("leak_bytes_per_step", Unit::kBytes, 0, leak_per_step);
    leave_unjudged_if_estimated("host");
    add_total("unreachable_bytes", Unit::kBytes, 0, unreachable_bytes);
  }

  void add_files() {
    const auto column = [](const char* name) { return [name](const Run& run) { return of_files(run, name); }; };
    for (const char* name : {"read_bytes", "write_bytes", "mapped_bytes"})
      add_total(name, Unit::kBytes, kFewBytes, column(name));
    add_total("read_calls", Unit::kCount, 100, column("read_calls"));
    add_measured("read_ns", Unit::kNanos, column("read_ns"));
    add_measured("read_and_load_ns", Unit::kNanos, read_and_load_time_of);
    add_measured("storage_bytes", Unit::kBytes, column("storage_bytes"));
  }

  const Run& base_;
  const Run& now_;
  const std::vector<GroupChange>& groups_;
  bool as_long_;
};

}  // namespace

bool are_as_long(const Run& base, const Run& now) {
  const auto steps = [](const Run& run) { return static_cast<double>(table_named(run.tables, "steps").rows.size()); };
  return !counted_change(steps(base), steps(now), 0).is_real();
}

Change unless_lengths_differ(Change change, bool as_long) {
  if (change.is_real() && !as_long) change.verdict = Verdict::kUnknown;
  return change;
}

std::vector<Figure> compare_figures(const Run& base, const Run& now, const std::vector<GroupChange>& groups) {
  return FigureList(base, now, groups).figures;
}

}  // namespace layertrace::diff
