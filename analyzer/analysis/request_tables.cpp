#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "analyzer/analysis/request_spans.h"

namespace layertrace::analysis {
namespace {

struct StageColumn {
  const char* name;
  std::string_view column;
  std::string_view description;
};

constexpr std::array<StageColumn, kStages> kStageColumns{{
    {"queue", "queue_ns", "In a range that is named as a queue. Null if it has none."},
    {"preprocess", "preprocess_ns", "Before its first launch or pass. With neither, in ranges that prepare input."},
    {"upload", "upload_ns", "Its copies to the GPU, while none of its kernels ran."},
    {"device", "device_ns", "Its kernels and other GPU work. On a CPU, an engine's passes, or else all the rest."},
    {"download", "download_ns", "Its copies from the GPU, while none of its other work ran."},
    {"postprocess", "postprocess_ns", "After its last work or pass. With neither, in ranges that post-process."},
    {"idle", "idle_ns", "The rest, when none of its work ran: the host was busy, or the GPU had earlier work."},
}};

/// By nearest rank.
template <class Value>
const Value& percentile(const std::vector<Value>& sorted, std::size_t percent) {
  return sorted[(sorted.size() * percent + 99) / 100 - 1];
}

Cell percentile_cell(const std::vector<Nanos>& sorted, std::size_t percent) {
  return sorted.empty() ? Cell() : Cell(percentile(sorted, percent));
}

Cell mean_of(const std::vector<Nanos>& times) {
  return mean(std::accumulate(times.begin(), times.end(), Nanos{0}), times.size());
}

const char* kind_of(const Request& request) { return request.is_batch ? "batch" : "request"; }
Cell phase_of(const Request& request) { return null_if_empty(derive::kPhaseNames[index_of(request.phase)]); }

Table request_table(const std::deque<Request>& requests) {
  using Row = Request;
  std::vector<ColumnOf<Row>> columns{
      {"kind", Unit::kText, "request, or batch: any other step, or a turn of a server's scheduler.", kind_of},
      {"index", Unit::kId, "Its place among its process's of that kind, or among the steps if it is one.", &Row::index},
      {"name", Unit::kText, "Of its range or its steps.", [](const Row& row) { return std::string(row.name); }},
      {"model", Unit::kText, "Of the longest pass in it, if an engine told.",
       [](const Row& row) { return null_if_empty(row.model); }},
      {"pid", Unit::kId, "Its process.", [](const Row& row) { return row.process->pid; }},
      {"source", Unit::kText, "range, step, or generation: inferred from a prefill and the decodes after it.",
       &Row::source},
      {"phase", Unit::kText, "As in steps, or as a server's range says.", phase_of},
      {"partial", Unit::kFlag, "Whether the capture or the window cuts it off.", &Row::partial},
      {"start_ns", Unit::kNanos, "When it began, or joined its queue.", &Row::start},
      {"latency_ns", Unit::kNanos, "From then until it had ended and its GPU work was done.", &Row::latency}};
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    columns.push_back({kStageColumns[stage].column, Unit::kNanos, kStageColumns[stage].description,
                       [stage](const Row& row) { return row.stages.find(stage); }});
  }
  columns.insert(
      columns.end(),
      {{"batch_size", Unit::kCount, "Its sequences, images or other items.", &Row::batch_size},
       {"batch_source", Unit::kText, "name, tokens, or shape: inferred from an input's first dimension.",
        [](const Row& row) {
          return null_unless(row.batch_size.has_value(), kSizeSourceNames[index_of(row.size_source)]);
        }},
       {"padded_size", Unit::kCount, "The size that was computed, if a range gives batch_size and this is known too.",
        &Row::padded_size},
       {"tokens", Unit::kCount, "New tokens that the model took in: of prompts, and one for each sequence in a decode.",
        &Row::tokens},
       {"first_token_ns", Unit::kNanos,
        "Time to its first token. For a server's prefill, its latency, which is a lower bound.", &Row::first_token},
       {"between_tokens_ns", Unit::kNanos, "The mean time from one token's pass being done to the next's.",
        [](const Row& row) { return mean_of(row.token_intervals); }}});
  return make_table<Row>(
      "requests", "Each request or batch. Where idle_ns or device_ns is known, the stages add up to the latency.",
      requests, columns);
}

struct Group {
  void settle();
  const Request& first() const { return *members.front(); }
  const Request& at(std::size_t percent) const { return *percentile(members, percent); }

  std::vector<const Request*> members;  // by latency
  bool is_one_size = false;
  Nanos total = 0;
  Nanos span = 0;
  derive::IntervalUnion busy;
  std::array<std::vector<Nanos>, kStages> stages;
  std::vector<Nanos> first_tokens;
  std::vector<Nanos> token_intervals;
  std::optional<std::size_t> p99_stage;
  Nanos p99_stage_extra = 0;
};

void Group::settle() {
  std::ranges::stable_sort(members, {}, &Request::start);
  for (const Request* request : members) {
    total += request->latency();
    span = std::max(span, request->end - first().start);
    busy.add(request->start, request->end);
    for (std::size_t stage = 0; stage < kStages; ++stage) {
      if (const auto time = request->stages.find(stage)) stages[stage].push_back(*time);
    }
    if (request->first_token) first_tokens.push_back(*request->first_token);
    token_intervals.insert(token_intervals.end(), request->token_intervals.begin(), request->token_intervals.end());
  }
  std::ranges::stable_sort(members, {}, &Request::latency);
  std::ranges::sort(first_tokens);
  std::ranges::sort(token_intervals);
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    std::ranges::sort(stages[stage]);
    const std::optional<Nanos> time = at(99).stages.find(stage);
    const Nanos extra = time ? *time - percentile(stages[stage], 50) : 0;
    if (extra > p99_stage_extra && at(99).latency() > at(50).latency())
      std::tie(p99_stage, p99_stage_extra) = std::pair(stage, extra);
  }
}

/// Requests before batches, the costliest first, and each followed by its batch sizes.
std::vector<Group> groups_of(const std::deque<Request>& requests) {
  std::map<std::tuple<bool, std::string_view, std::string_view, derive::Phase>, Group> by_name;
  for (const Request& request : requests) {
    if (!request.partial)
      by_name[{request.is_batch, request.name, request.model, request.phase}].members.push_back(&request);
  }
  std::multimap<std::tuple<bool, bool, Nanos>, Group*> in_order;
  for (auto& [key, group] : by_name) {
    group.settle();
    in_order.emplace(std::tuple(group.first().phase == derive::Phase::kWarmUp, group.first().is_batch, -group.total),
                     &group);
  }
  std::vector<Group> groups;
  for (const auto& [place, whole] : in_order) {
    std::map<std::uint64_t, Group> by_size;
    for (const Request* request : whole->members) {
      if (request->batch_size) by_size[*request->batch_size].members.push_back(request);
    }
    groups.push_back(std::move(*whole));
    for (auto& [size, group] : by_size) {
      group.is_one_size = true;
      group.settle();
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

/// None unless all have one.
std::optional<double> sum_of(const Group& group, std::optional<std::uint64_t> Request::*count) {
  double sum = 0;
  for (const Request* request : group.members) {
    const std::optional<std::uint64_t>& value = request->*count;
    if (!value) return {};
    sum += static_cast<double>(*value);
  }
  return sum;
}

Cell padding_of(const Group& group) {
  const std::optional<double> items = sum_of(group, &Request::batch_size);
  const std::optional<double> padded = sum_of(group, &Request::padded_size);
  return items && padded ? ratio(*padded - *items, *padded) : Cell();
}

Table group_table(const std::vector<Group>& groups) {
  using Row = Group;
  const auto latency = [](std::size_t percent) {
    return [percent](const Row& row) { return row.at(percent).latency(); };
  };
  const auto speed = [](std::optional<std::uint64_t> Request::*count) {
    return [count](const Row& row) {
      const std::optional<double> sum = sum_of(row, count);
      return sum ? ratio(*sum * 1e9, row.busy.total()) : Cell();
    };
  };
  const auto of = [](std::vector<Nanos> Row::*times, std::size_t percent) {
    return [times, percent](const Row& row) { return percentile_cell(row.*times, percent); };
  };
  std::vector<ColumnOf<Row>> columns{
      {"kind", Unit::kText, "As in requests.", [](const Row& row) { return kind_of(row.first()); }},
      {"name", Unit::kText, "As in requests.", [](const Row& row) { return std::string(row.first().name); }},
      {"model", Unit::kText, "As in requests.", [](const Row& row) { return null_if_empty(row.first().model); }},
      {"source", Unit::kText, "As in requests.", [](const Row& row) { return row.first().source; }},
      {"phase", Unit::kText, "As in requests.", [](const Row& row) { return phase_of(row.first()); }},
      {"batch_size", Unit::kCount, "Null in the row for all sizes together.",
       [](const Row& row) { return row.is_one_size ? Cell(row.first().batch_size) : Cell(); }},
      {"count", Unit::kCount, "Whole requests or batches.", [](const Row& row) { return row.members.size(); }},
      {"processes", Unit::kCount, "Those that ran them. Each rank of a job counts its own.",
       [](const Row& row) {
         std::set<const Process*> processes;
         for (const Request* request : row.members) processes.insert(request->process);
         return count_processes(processes);
       }},
      {"mean_ns", Unit::kNanos, "Of their latencies.",
       [](const Row& row) { return mean(row.total, row.members.size()); }},
      {"min_ns", Unit::kNanos, "The shortest.", [](const Row& row) { return row.first().latency(); }},
      {"p50_ns", Unit::kNanos, "The median, by nearest rank.", latency(50)},
      {"p90_ns", Unit::kNanos, "The 90th percentile.", latency(90)},
      {"p95_ns", Unit::kNanos, "The 95th.", latency(95)},
      {"p99_ns", Unit::kNanos, "The 99th. With fewer than 100 it is the longest.", latency(99)},
      {"max_ns", Unit::kNanos, "The longest.", latency(100)},
      {"per_s", Unit::kPerSecond, "count, over the time from the first's start to the last's end. Null for one size.",
       [](const Row& row) {
         return null_unless(!row.is_one_size, ratio(static_cast<double>(row.members.size()) * 1e9, row.span));
       }},
      {"busy_per_s", Unit::kPerSecond, "count, over the time in which any was under way.",
       [](const Row& row) { return ratio(static_cast<double>(row.members.size()) * 1e9, row.busy.total()); }},
      {"items_per_s", Unit::kPerSecond, "Their batch sizes, over that time.", speed(&Request::batch_size)},
      {"tokens_per_s", Unit::kPerSecond, "Their tokens, over that time.", speed(&Request::tokens)},
      {"padding_share", Unit::kShare, "The part of their padded sizes that held no item.", padding_of}};
  for (std::size_t stage = 0; stage < kStages; ++stage) {
    columns.push_back({kStageColumns[stage].column, Unit::kNanos,
                       "The mean of that column of requests, where it is known.",
                       [stage](const Row& row) { return mean_of(row.stages[stage]); }});
  }
  columns.insert(
      columns.end(),
      {{"first_token_p50_ns", Unit::kNanos, "The median time to a first token.", of(&Row::first_tokens, 50)},
       {"first_token_p99_ns", Unit::kNanos, "Its 99th percentile.", of(&Row::first_tokens, 99)},
       {"between_tokens_p50_ns", Unit::kNanos, "The median of all times between tokens.",
        of(&Row::token_intervals, 50)},
       {"between_tokens_p99_ns", Unit::kNanos, "Their 99th percentile.", of(&Row::token_intervals, 99)},
       {"p99_index", Unit::kId, "The index of the one whose latency is p99_ns.",
        [](const Row& row) { return row.at(99).index; }},
       {"p99_pid", Unit::kId, "Its process.", [](const Row& row) { return row.at(99).process->pid; }},
       {"p99_start_ns", Unit::kNanos, "When it began.", [](const Row& row) { return row.at(99).start; }},
       {"p99_tokens", Unit::kCount, "Its tokens.", [](const Row& row) { return row.at(99).tokens; }},
       {"p50_tokens", Unit::kCount, "Those of the median one.", [](const Row& row) { return row.at(50).tokens; }},
       {"p99_stage", Unit::kText, "The stage in which it is furthest above that stage's median.",
        [](const Row& row) { return row.p99_stage ? Cell(kStageColumns[*row.p99_stage].name) : Cell(); }},
       {"p99_stage_extra_ns", Unit::kNanos, "By how much.",
        [](const Row& row) { return null_unless(row.p99_stage.has_value(), row.p99_stage_extra); }},
       {"p99_stall_extra_ns", Unit::kNanos,
        "How much longer the recorder paused in it than in the median one, if it is known to have. Stages include "
        "that.",
        [](const Row& row) {
          const Nanos extra = row.at(99).paused - row.at(50).paused;
          return null_unless(extra > 0, extra);
        }}});
  return make_table<Row>("request_groups",
                         "The requests or batches of one name, model and phase; and the same for each batch size.",
                         groups, columns);
}

}  // namespace

void add_request_tables(const std::deque<Request>& requests, Tables& tables) {
  tables.push_back(request_table(requests));
  tables.push_back(group_table(groups_of(requests)));
}

}  // namespace layertrace::analysis
