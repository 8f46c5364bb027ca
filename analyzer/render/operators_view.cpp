#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/render/device_sentences.h"
#include "analyzer/render/layer_parts.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

/// By their shares, then by time, and then by work for those that were not timed.
std::vector<Rows> grouped(const Rows& rows, std::string_view column) {
  std::map<std::string_view, Rows> by_text;
  for (const Row& row : rows) by_text[row[column].text()].push_back(row);
  std::multimap<std::array<double, 3>, Rows, std::greater<>> ranked;
  for (auto& [text, group] : by_text) {
    const std::array weight{sum_of(group, "share"), sum_of(group, "self_ns"), sum_of(group, "flops")};
    ranked.emplace(weight, std::move(group));
  }
  std::vector<Rows> groups;
  groups.reserve(ranked.size());
  for (auto& [weight, group] : ranked) groups.push_back(std::move(group));
  return groups;
}

void show_shares(Page& page, std::string_view lead, const Rows& rows, std::string_view column) {
  constexpr double kSmallest = 0.02;
  std::vector<std::string> parts;
  for (const Rows& group : grouped(rows, column)) {
    const double share = sum_of(group, "share");
    const Cell& name = group.front()[column];
    if (share >= kSmallest)
      parts.push_back(fmt::format("{} {:.0f}%", name.is_null() ? "not known" : name.text(), share * 100));
  }
  if (!parts.empty() && any_known(rows, column)) page.paragraph(fmt::format("{}: {}.", lead, fmt::join(parts, ", ")));
}

void show_work_without_operator(Page& page, const Tables& tables, const Rows& rows) {
  const Rows devices = table_named(tables, "devices").all();
  const double all = sum_of(devices, "kernel_ns");
  const double outside = all - sum_of(rows, "kernel_ns");
  if (outside * 100 <= all) return;
  page.paragraph(
      fmt::format("{} of kernel time ({}) has no operator, and is not in these shares; see `layertrace "
                  "kernels`.",
                  humanize(outside, Unit::kNanos), humanize(outside / all, Unit::kShare)));
}

void show_by_name(Page& page, const Rows& rows, std::size_t top, bool on_gpu) {
  Grid grid{{{"operator"}, {"category"}, {"calls", true}}};
  std::vector<std::pair<const char*, Unit>> sums{{"total_ns", Unit::kNanos}, {"self_ns", Unit::kNanos}};
  grid.headings.insert(grid.headings.end(), {{"host time", true}, {"self", true}});
  if (on_gpu) {
    sums.emplace_back("gpu_ns", Unit::kNanos);
    grid.headings.push_back({"GPU time", true});
  }
  sums.emplace_back("share", Unit::kShare);
  grid.headings.insert(grid.headings.end(), {{"share", true}, {"so far", true}});

  const std::vector<Rows> groups = grouped(rows, "name");
  double so_far = 0;
  for (const Rows& group : std::span(groups).first(std::min(top, groups.size()))) {
    std::vector<std::string>& cells = grid.lines.emplace_back().cells;
    cells = {std::string(group.front()["name"].text()), std::string(group.front()["category"].text()),
             humanize(sum_of(group, "calls"), Unit::kCount)};
    for (const auto& [column, unit] : sums)
      cells.push_back(any_known(group, column) ? humanize(sum_of(group, column), unit) : "-");
    so_far += sum_of(group, "share");
    cells.push_back(any_known(group, "share") ? humanize(so_far, Unit::kShare) : "-");
  }
  page.grid(grid);
  page.more(groups.size(), top, "operator", "raise --top");
}

std::string label_of(const Row& row) {
  std::string label(row["name"].text());
  if (!row["shape"].is_null()) label.append(" ").append(row["shape"].text());
  if (row["origin"].text() == "library" && !row["data_type"].is_null())
    label.append(" ").append(row["data_type"].text());
  return label;
}

std::string source_of(const Row& row) {
  if (!row["source_location"].is_null()) return std::string(row["source_location"].text());
  return row["stack"].is_null() ? "" : describe_site(row["stack"].frames());
}

void show_roofline(Page& page, const Rows& rows, std::size_t top, bool on_gpu) {
  const bool has_verdicts = any_known(rows, "bound");
  Grid grid{{{"operator and shapes"},
             {"share", true},
             {"each", true},
             {"FLOP/s", true},
             {"bytes/s", true},
             {"FLOP/B", true}}};
  if (has_verdicts) grid.headings.insert(grid.headings.end(), {{"of peak", true}, {"bound"}});
  for (const Row& row : first(rows, top)) {
    std::vector<std::string>& cells = grid.lines.emplace_back().cells;
    const bool computes = row["flops_per_s"].number() > 0;
    cells = {label_of(row),
             row.human("share"),
             row.human(on_gpu && row["gpu_ns"].number() > 0 ? "mean_gpu_ns" : "mean_ns"),
             computes ? abbreviated(row["flops_per_s"].number()) : "-",
             row.human("bytes_per_s"),
             row["flops"].number() > 0 ? row.human("flops_per_byte") : "-"};
    if (!has_verdicts) continue;
    cells.push_back(row.human("roofline_share"));
    cells.emplace_back(row["bound"].is_null() ? "-" : row["bound"].text());
  }
  page.grid(grid);
  page.more(rows.size(), top, "shape", "raise --top");
  page.paragraph("Bytes are estimated from shapes, and ignore caches. Only products count in FLOPs.", Style::kFaint);
  if (!on_gpu && !has_verdicts && any_known(rows, "bytes_per_s"))
    page.paragraph("Give --cpu-peak-flops and --cpu-peak-bandwidth to see what bounds each.", Style::kFaint);
}

void show_sources(Page& page, const Rows& rows, std::size_t top) {
  constexpr std::size_t kMost = 5;
  bool has_heading = false;
  for (const Row& row : first(rows, std::min(top, kMost))) {
    const std::string source = source_of(row);
    if (source.empty()) continue;
    if (!std::exchange(has_heading, true)) page.heading("Where they are called");
    page.line(label_of(row));
    page.line(source, Style::kFaint, 4);
  }
}

}  // namespace

void show_operators(Page& page, const Tables& tables, const ViewOptions& options) {
  const std::size_t top = options.top.value_or(15);
  Rows rows = table_named(tables, "operators").all();
  const bool on_gpu = sum_of(rows, "gpu_ns") > 0;
  show_title(page, tables);
  page.heading(on_gpu ? "Operators, by their own GPU time" : "Operators");
  if (rows.empty()) {
    page.paragraph(
        "Not recorded: there was no operator of PyTorch or another engine, and no call of BLAS, cuBLAS, "
        "cuDNN or NCCL.");
    if (has_passes(tables)) page.paragraph("Recording with LAYERTRACE_ENGINES=operators adds an engine's.");
  } else {
    if (sum_of(rows, "untimed_calls") * 2 > sum_of(rows, "calls") && !on_gpu)
      page.paragraph("Most were not timed. On a CPU, recording with LAYERTRACE_ENGINES=operators times them.");
    show_work_without_operator(page, tables, rows);
    show_shares(page, "By category", rows, "category");
    show_shares(page, "Bound by", rows, "bound");
    show_by_name(page, rows, top, on_gpu);
    // Those that only call others would repeat their figures.
    if (on_gpu && options.sort.empty()) std::erase_if(rows, [](const Row& row) { return row["gpu_ns"].number() == 0; });
    if (any_known(rows, "flops_per_s") || any_known(rows, "bytes_per_s")) {
      page.heading("Roofline");
      show_gpu_models(page, tables);
      show_roofline(page, rows, top, on_gpu);
    } else if (is_all_imported(tables) && !any_known(rows, "shape")) {
      page.paragraph("There is no roofline without shapes. Profile with record_shapes=True.");
    }
    show_sources(page, rows, top);
  }
  show_not_seen(page, tables, {"gpu_work_without_launch", "ggml_", "pytorch_", "onnx_"});
}

}  // namespace layertrace::render
