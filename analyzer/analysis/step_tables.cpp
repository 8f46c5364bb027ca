#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analyzer/analysis/step_split.h"

namespace layertrace::analysis {
namespace {

struct Part {
  std::string name() const { return std::string(column.substr(0, column.size() - std::string_view("_ns").size())); }

  std::string_view column;
  Activities activities;
  std::string_view description;
  std::string_view parent;  // of one that is counted in another
};

constexpr std::array kParts{
    Part{"input_ns", kInput, "Waiting for input: reading, or in a range that loads or prepares it, with no GPU work."},
    Part{"input_read_ns", any_of(Activity::kRead, Activity::kReceive), "Of input_ns, in calls that read.", "input"},
    Part{"input_preprocess_ns", any_of(Activity::kPreprocess), "The rest of input_ns. Null if reads were not recorded.",
         "input"},
    Part{"host_to_device_ns", kUploads, "Copies to the GPU, while no kernel ran."},
    Part{"device_compute_ns", any_of(Activity::kKernel), "A kernel other than a collective ran."},
    Part{"device_to_device_ns", any_of(Activity::kDeviceCopy), "Other copies and sets, while no kernel ran."},
    Part{"collectives_ns", any_of(Activity::kCollective), "A collective ran, and no other kernel."},
    Part{"output_ns", kDownloads | kHostOutput, "Copies from the GPU, writing, and ranges that post-process."},
    Part{"host_compute_ns", any_of(Activity::kHost), "The host did anything else, with no GPU work. Sleeps count too."},
    Part{"launch_ns", any_of(Activity::kCall), "Launch preparation: CUDA calls other than waits, with no GPU work."},
    Part{"compile_ns", kCompiling, "Compilation and module loading, with no GPU work."},
    Part{"other_ns", kUnexplained, "Gaps between queued kernels, waits for an idle GPU, and the recorder's pauses."},
    Part{"other_recorder_ns", any_of(Activity::kRecorder, Activity::kCupti),
         "Of other_ns, the recorder's and CUPTI's pauses.", "other"},
    Part{"other_queued_ns", any_of(Activity::kQueued),
         "Of other_ns, while the GPU showed no work although some had been launched.", "other"}};

std::optional<Nanos> time_in(const StepSplit& step, const Part& part) {
  if (part.parent == "input" && (step.visible & any_of(Activity::kRead)) == 0) return {};
  const Nanos time = step.total(part.activities);
  if (time == 0 && (step.visible & part.activities) == 0) return {};
  return time;
}

bool shows_gpu(const StepSplit& step) { return (step.visible & kGpuWork) != 0; }
Cell phase_of(const StepSplit& step) { return null_if_empty(derive::kPhaseNames[index_of(step.phase)]); }

Table step_times(const std::deque<StepSplit>& steps) {
  using Row = StepSplit;
  std::vector<ColumnOf<Row>> columns{
      {"index", Unit::kId, "As in steps. Null where there are none, and the whole run stands in.", &Row::index},
      {"name", Unit::kText, "As in steps, or whole run.", [](const Row& row) { return std::string(row.name); }},
      {"pid", Unit::kId, "Its process.", [](const Row& row) { return row.process->pid; }},
      {"phase", Unit::kText, "As in steps.", phase_of},
      {"partial", Unit::kFlag, "Whether the capture or the window cuts it off.", &Row::partial},
      {"start_ns", Unit::kNanos, "When it began, or the GPU had done the step before, if that is later.", &Row::start},
      {"end_ns", Unit::kNanos, "When it had ended and its GPU work was done.", &Row::end},
      {"total_ns", Unit::kNanos,
       "From start to end, with its input before and its output after. The parts add up to it.",
       [](const Row& row) { return row.total(); }}};
  for (const Part& part : kParts)
    columns.push_back(
        {part.column, Unit::kNanos, part.description, [&part](const Row& row) { return time_in(row, part); }});
  columns.push_back({"between_ns", Unit::kNanos, "Time since the step before that belongs to neither.", &Row::between});
  columns.push_back({"verdict", Unit::kText, "As in step_verdicts, for this step alone.",
                     [](const Row& row) { return null_if_empty(verdict_on(std::array{&row}).name); }});
  columns.push_back(
      {"rank", Unit::kId, "Its process's, in a distributed job.", [](const Row& row) { return row.process->rank; }});
  return make_table<Row>("step_times", "Each step's time, split by what it went to.", steps, columns);
}

/// The whole steps of one name and phase, in all processes.
struct Series {
  const StepSplit& first() const { return *steps.front(); }

  std::vector<const StepSplit*> steps;
  Nanos total = 0;
  StepVerdict verdict;
};

/// The longest first, but warm-up last.
std::vector<Series> series_of(const std::deque<StepSplit>& steps) {
  const bool all_are_partial = std::ranges::all_of(steps, &StepSplit::partial);
  std::map<std::pair<std::string_view, derive::Phase>, Series> by_name;
  for (const StepSplit& step : steps) {
    if (!step.partial || all_are_partial) by_name[{step.name, step.phase}].steps.push_back(&step);
  }
  std::vector<Series> all;
  for (auto& [key, series] : by_name) {
    series.total = total_of(series.steps);
    series.verdict = verdict_on(series.steps);
    all.push_back(std::move(series));
  }
  std::ranges::stable_sort(all, {}, [](const Series& series) {
    return std::pair(series.first().phase == derive::Phase::kWarmUp, -series.total);
  });
  return all;
}

struct PartRow {
  const Series* series;
  const Part* part;
  std::uint64_t count = 0;
  Nanos total = 0;
  Nanos least = std::numeric_limits<Nanos>::max();
  Nanos most = 0;
  double squares = 0;  // of the differences from the mean
};

PartRow summarize(const Series& series, const Part& part) {
  PartRow row{&series, &part};
  double average = 0;
  for (const StepSplit* step : series.steps) {
    const std::optional<Nanos> time = time_in(*step, part);
    if (!time) continue;
    row.total += *time;
    row.least = std::min(row.least, *time);
    row.most = std::max(row.most, *time);
    const double difference = static_cast<double>(*time) - average;
    average += difference / static_cast<double>(++row.count);
    row.squares += difference * (static_cast<double>(*time) - average);
  }
  return row;
}

Table step_parts(const std::vector<Series>& all) {
  using Row = PartRow;
  static constexpr Part kWhole{"total_ns", kAllActivities};
  std::vector<Row> rows;
  for (const Series& series : all) {
    rows.push_back(summarize(series, kWhole));
    for (const Part& part : kParts) rows.push_back(summarize(series, part));
  }
  const auto known = [](auto value) {
    return [value](const Row& row) { return null_unless(row.count != 0, std::invoke(value, row)); };
  };
  return make_table<Row>(
      "step_parts", "Each part of step_times, over the whole steps of one name and phase.", rows,
      {{"name", Unit::kText, "As in step_times.", [](const Row& row) { return std::string(row.series->first().name); }},
       {"phase", Unit::kText, "As in steps.", [](const Row& row) { return phase_of(row.series->first()); }},
       {"part", Unit::kText, "A column of step_times, without _ns.", [](const Row& row) { return row.part->name(); }},
       {"parent", Unit::kText, "The part that includes it: input, other or total. Null for total.",
        [](const Row& row) {
          return null_unless(row.part != &kWhole, std::string(row.part->parent.empty() ? "total" : row.part->parent));
        }},
       {"steps", Unit::kCount, "Those in which it could be seen.", &Row::count},
       {"total_ns", Unit::kNanos, "Its time in all of them.", known(&Row::total)},
       {"share", Unit::kShare, "Of the steps' time.",
        known([](const Row& row) { return ratio(row.total, row.series->total); })},
       {"mean_ns", Unit::kNanos, "For one step.", [](const Row& row) { return mean(row.total, row.count); }},
       {"stddev_ns", Unit::kNanos, "A sample's deviation, so null for one step.",
        [](const Row& row) {
          return row.count < 2 ? Cell()
                               : Cell(std::llround(std::sqrt(row.squares / static_cast<double>(row.count - 1))));
        }},
       {"min_ns", Unit::kNanos, "The least in any step.", known(&Row::least)},
       {"max_ns", Unit::kNanos, "The most.", known(&Row::most)}});
}

Table step_verdicts(const std::vector<Series>& all) {
  using Row = Series;
  const auto sum = [](auto value) {
    return [value](const Row& row) {
      std::int64_t total = 0;
      for (const StepSplit* step : row.steps) total += static_cast<std::int64_t>(std::invoke(value, *step));
      return null_unless(shows_gpu(row.first()), total);
    };
  };
  const auto of_calls = [](auto cell) {
    return [cell](const Row& row) { return (row.first().visible & any_of(Activity::kCall)) != 0 ? cell(row) : Cell(); };
  };
  const auto pageable = [](const Row& row) {
    constexpr Activities kPageable = any_of(Activity::kPageableUpload, Activity::kPageableDownload);
    const Nanos time = total_of(row.steps, kPageable);
    const double share = static_cast<double>(time) / static_cast<double>(std::max<Nanos>(row.total, 1));
    return std::pair(time, row.steps.size() > 1 && takes_steadily(row.steps, kPageable, share * 0.99));
  };
  return make_table<Row>(
      "step_verdicts", "What holds back the whole steps of one name and phase. The first row speaks for the run.", all,
      {{"name", Unit::kText, "As in step_times.", [](const Row& row) { return std::string(row.first().name); }},
       {"phase", Unit::kText, "As in steps.", [](const Row& row) { return phase_of(row.first()); }},
       {"steps", Unit::kCount, "How many. Null where the whole run stands in.",
        [](const Row& row) { return null_unless(row.first().index.has_value(), row.steps.size()); }},
       {"processes", Unit::kCount, "Those that ran them.",
        [](const Row& row) {
          std::set<const Process*> processes;
          for (const StepSplit* step : row.steps) processes.insert(step->process);
          return count_processes(processes);
        }},
       {"total_ns", Unit::kNanos, "Their time.", &Row::total},
       {"verdict", Unit::kText,
        "input-, launch-, host-, collective-, copy-, output-, compile- or device-bound, stalled or mixed. Null if GPU "
        "work or all its launches are missing.",
        [](const Row& row) { return null_if_empty(row.verdict.name); }},
       {"bound_ns", Unit::kNanos, "The time in what the verdict names; for mixed, in computing.",
        [](const Row& row) { return null_unless(!row.verdict.name.empty(), row.verdict.time); }},
       {"bound_share", Unit::kShare, "That, of their time.",
        [](const Row& row) { return null_unless(!row.verdict.name.empty(), ratio(row.verdict.time, row.total)); }},
       {"gpu_busy_ns", Unit::kNanos, "The time in which any of the process's GPUs worked.",
        sum([](const StepSplit& step) { return step.total(kGpuWork); })},
       {"launches", Unit::kCount, "Their kernels, copies and sets.",
        sum([](const StepSplit& step) { return step.feeding.launches; })},
       {"late_launches", Unit::kCount, "Those that were launched only after the GPU had run out of work.",
        of_calls(sum([](const StepSplit& step) { return step.feeding.late_launches; }))},
       {"needless_syncs", Unit::kCount, "Waits for the GPU that fetched nothing, after which the step launched more.",
        of_calls(sum(&StepSplit::needless_syncs))},
       {"needless_sync_ns", Unit::kNanos, "An estimate of the GPU's idle time that they caused.",
        of_calls(sum(&StepSplit::sync_cost))},
       {"sync_function", Unit::kText, "The last such call of the step in which they cost most.",
        [](const Row& row) {
          return null_if_empty(std::ranges::max(row.steps, {}, &StepSplit::sync_cost)->sync_function);
        }},
       {"pageable_ns", Unit::kNanos, "The time in which the GPU only copied 64 KiB or more to or from pageable memory.",
        [&](const Row& row) { return null_unless(shows_gpu(row.first()), pageable(row).first); }},
       {"pageable_recurs", Unit::kFlag, "Whether half of its share is left without the step that has most.",
        [&](const Row& row) { return null_unless(shows_gpu(row.first()), pageable(row).second); }},
       {"between_ns", Unit::kNanos, "The time before each that belongs to no step.",
        [](const Row& row) {
          std::optional<Nanos> total;
          for (const StepSplit* step : row.steps) total = step->between ? total.value_or(0) + *step->between : total;
          return total;
        }},
       {"partial", Unit::kFlag, "Whether cut-off steps stand in, since there is no whole one.",
        [](const Row& row) { return row.first().partial; }}});
}

}  // namespace

void add_step_tables(const std::deque<StepSplit>& steps, Tables& tables) {
  const std::vector<Series> series = series_of(steps);
  tables.push_back(step_times(steps));
  tables.push_back(step_parts(series));
  tables.push_back(step_verdicts(series));
}

}  // namespace layertrace::analysis
