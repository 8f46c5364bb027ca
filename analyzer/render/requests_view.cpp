// Latency and throughput, by model and batch size.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "analyzer/render/step_view_parts.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

struct Stage {
  std::string_view name;
  std::string_view column;
  std::string_view place;
};

constexpr std::array kStages{Stage{"queue", "queue_ns", "in the queue"},
                             Stage{"preprocess", "preprocess_ns", "before the model ran"},
                             Stage{"upload", "upload_ns", "uploading"},
                             Stage{"device", "device_ns", "computing"},
                             Stage{"download", "download_ns", "downloading"},
                             Stage{"postprocess", "postprocess_ns", "after the model ran"},
                             Stage{"idle", "idle_ns", "with none of its work running"}};

/// With no GPU, that stage is elapsed time on the host.
std::string_view place_of(const Stage& stage, const Row& group) {
  return stage.name == "device" && group["upload_ns"].is_null() ? "computing or blocked" : stage.place;
}

std::string title_of(const Row& group) {
  const bool are_batches = group["kind"].text() == "batch";
  const std::string noun = phase_before(group).append(group["kind"].text());
  std::vector<std::string_view> notes;
  const std::string_view name = group["name"].text();
  if (name != "step" && name != group["kind"].text()) notes.push_back(name);
  if (!group["model"].is_null() && group["model"].text() != name) notes.push_back(group["model"].text());
  if (group["source"].text() == "generation") notes.emplace_back("inferred from prompts and their tokens");
  return fmt::format("Latency of {}{}{}", counted(group["count"].number(), noun, are_batches ? "es" : "s"),
                     across_processes(group), notes.empty() ? "" : fmt::format(" ({})", fmt::join(notes, ", ")));
}

/// With only the columns that are known. `rows` are all sizes together, and then each.
void show_latencies(Page& page, std::span<const Row> rows) {
  const Row& all = rows.front();
  const bool is_one_size = rows.size() == 2 && rows[1]["count"].number() == all["count"].number();
  if (is_one_size) rows = rows.subspan(1);
  const bool varies = all["count"].number() > 1;
  std::vector<std::pair<std::string_view, std::string_view>> columns{{"count", "count"},
                                                                     {varies ? "p50" : "latency", "p50_ns"}};
  if (varies) columns.insert(columns.end(), {{"p90", "p90_ns"}, {"p99", "p99_ns"}});
  columns.insert(
      columns.end(),
      {{"rate", "busy_per_s"}, {"items", "items_per_s"}, {"tokens", "tokens_per_s"}, {"padding", "padding_share"}});
  std::erase_if(columns, [&](const auto& column) { return !any_known(rows, column.second); });
  const bool has_sizes = !rows.back()["batch_size"].is_null();
  Grid grid;
  grid.flexible_column = columns.size() + 1;
  if (has_sizes) grid.headings.push_back({"batch size", true});
  for (const auto& [heading, column] : columns) grid.headings.push_back({std::string(heading), true});
  for (const Row& row : rows) {
    std::vector<std::string>& cells = grid.lines.emplace_back().cells;
    if (has_sizes) cells.push_back(row["batch_size"].is_null() ? "all" : row.human("batch_size"));
    for (const auto& [heading, column] : columns) cells.push_back(row.human(column));
  }
  page.grid(grid);
}

void show_stages(Page& page, const Row& group) {
  std::vector<std::string> parts;
  for (const Stage& stage : kStages) {
    if (group[stage.column].number() * 200 > group["mean_ns"].number())
      parts.push_back(fmt::format("{} {}", group.human(stage.column), place_of(stage, group)));
  }
  if (parts.size() > 1 || group["queue_ns"].number() > 0)
    page.paragraph(
        fmt::format("{}: {}.", group["count"].number() > 1 ? "On average" : "Of that", fmt::join(parts, ", ")));
  if (group["per_s"].number() < 0.9 * group["busy_per_s"].number())
    page.paragraph(fmt::format("With the pauses between them, the rate is {}.", group.human("per_s")));
}

void show_tokens(Page& page, const Row& group) {
  const auto describe = [&](std::string_view median, std::string_view p99) {
    if (group[median].number() == group[p99].number()) return group.human(median);
    return fmt::format("median {}, p99 {}", group.human(median), group.human(p99));
  };
  std::vector<std::string> sentences;
  if (group["kind"].text() == "request" && !group["tokens_per_s"].is_null())
    sentences.emplace_back("The rate of tokens counts prompts as well as decoding, over the whole latency.");
  if (!group["first_token_p50_ns"].is_null()) {
    const bool is_bound = group["kind"].text() == "batch" && group["source"].text() == "range";
    sentences.push_back(fmt::format("Time to first token{}: {}.",
                                    is_bound ? ", without queueing or earlier chunks" : "",
                                    describe("first_token_p50_ns", "first_token_p99_ns")));
  }
  if (!group["between_tokens_p50_ns"].is_null())
    sentences.push_back(fmt::format("Between tokens: {}.", describe("between_tokens_p50_ns", "between_tokens_p99_ns")));
  if (!sentences.empty()) page.paragraph(fmt::format("{}", fmt::join(sentences, " ")));
}

void show_slowest(Page& page, const Row& group) {
  const double extra = group["p99_ns"].number() - group["p50_ns"].number();
  if (extra * 10 < group["p50_ns"].number() || extra == 0) return;
  std::string text = fmt::format("The p99 (number {}) took {} more than the median.", group.human("p99_index"),
                                 humanize(extra, Unit::kNanos));
  const auto* const stage = std::ranges::find(kStages, group["p99_stage"].text(), &Stage::name);
  const double paused = group["p99_stall_extra_ns"].number();
  const double paused_in_stage = group["p99_stage"].text() == "queue" ? 0 : paused;
  if (stage != kStages.end() && (group["p99_stage_extra_ns"].number() - paused_in_stage) * 4 > extra)
    text += fmt::format(" It spent {} more than usual {}.", group.human("p99_stage_extra_ns"), place_of(*stage, group));
  if (paused * 10 > extra) {
    text += fmt::format(" That includes the recorder's own pauses, which took {} more than usual.",
                        group.human("p99_stall_extra_ns"));
  }
  if (group["p99_tokens"].number() != group["p50_tokens"].number())
    text += fmt::format(" It had {} tokens against {}.", group.human("p99_tokens"), group.human("p50_tokens"));
  page.paragraph(text);
  const double start = group["p99_start_ns"].number();
  page.paragraph(
      fmt::format(
          "For its layers, give `layertrace layers` --from {:.0f}ns --to {:.0f}ns{}", start,
          start + group["p99_ns"].number(),
          group["processes"].number() > 1 && !group["p99_pid"].is_null() ? " --process " + group.human("p99_pid") : ""),
      Style::kFaint);
}

}  // namespace

void show_requests(Page& page, const Tables& tables, std::size_t top) {
  constexpr std::size_t kMostSizes = 12;
  const Rows rows = table_named(tables, "request_groups").all();
  const auto is_whole = [](const Row& row) { return row["batch_size"].is_null(); };
  std::size_t groups = 0;
  for (auto group = rows.begin(); group != rows.end(); ++group) {
    if (!is_whole(*group) || (*group)["phase"].text() == "warm-up" || ++groups > top) continue;
    const Rows own(group, std::find_if(group + 1, rows.end(), is_whole));
    page.heading(title_of(*group));
    show_latencies(page, first(own, kMostSizes + 1));
    page.more(own.size() - 1, kMostSizes, "batch size", "--table request_groups lists all");
    show_stages(page, *group);
    show_tokens(page, *group);
    show_slowest(page, *group);
  }
  page.more(groups, top, "group", "raise --top");
}

}  // namespace layertrace::render
