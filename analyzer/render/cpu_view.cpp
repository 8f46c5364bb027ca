#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

/// Without parameters or template arguments.
std::string short_name(std::string_view function) {
  const std::string text = Frame{.function = function}.describe_briefly();
  return text.substr(0, text.rfind(" ("));
}

std::string name_of(std::string_view function, std::string_view module) {
  const bool is_unnamed = function.starts_with('(');
  if (is_unnamed && !module.empty()) return fmt::format("{} in {}", function, module);
  return is_unnamed ? std::string(function) : short_name(function);
}

std::string name_of(const Row& row) { return name_of(row["function"].text(), row["module"].text()); }

/// Returns whether there are any.
bool show_samples(Page& page, const Tables& tables) {
  const Rows processes = table_named(tables, "cpu_sampling").all();
  if (!any_known(processes, "samples")) {
    page.paragraph(processes.empty() ? "Not recorded: record with --cpu, or LAYERTRACE_CPU=1." : "Not recorded.");
    return false;
  }
  const double lost = sum_of(processes, "lost_samples");
  std::string text = fmt::format(
      "{}, {} lost, stand for about {} of CPU time", counted(sum_of(processes, "samples"), "sample"),
      lost == 0 ? "none" : humanize(lost, Unit::kCount), humanize(sum_of(processes, "sampled_ns"), Unit::kNanos));
  if (std::ranges::none_of(processes, [](const Row& row) { return row["used_ns"].is_null(); }))
    text += fmt::format(", of the {} that the kernel counted", humanize(sum_of(processes, "used_ns"), Unit::kNanos));
  page.paragraph(text + ".", Style::kFaint);
  return sum_of(processes, "samples") != 0;
}

void show_functions(Page& page, const Tables& tables, std::size_t top) {
  const Rows rows = table_named(tables, "cpu_functions").all();
  Grid grid = figures_grid("function", {{"self", "self_ns"}, {"share", "self_share"}, {"with callees", "total_share"}},
                           first(rows, top), [](const Row& row) { return name_of(row); });
  grid.bar_heading = "self";
  for (std::size_t index = 0; index < grid.lines.size(); ++index)
    grid.lines[index].bar = rows[index]["self_share"].number();
  page.grid(grid);
}

void show_path(Page& page, const std::vector<Frame>& frames) {
  constexpr std::size_t kFrames = 6;
  std::string text = frames.empty() ? "(unknown code)" : "";
  for (const Frame& frame : std::span(frames).first(std::min(frames.size(), kFrames)))
    text += (text.empty() ? "" : " < ") + name_of(frame.function, frame.module);
  page.paragraph(text + (frames.size() > kFrames ? " < ..." : ""), Style::kFaint, 6);
}

/// The blocks, and the layers outside them whose time is mostly their own; the hottest first.
Rows choose_layers(const Tables& tables) {
  std::set<std::string_view> blocks;
  for (const Row& layer : table_named(tables, "layers").where("kind", "block")) blocks.insert(layer["path"].text());
  Rows rows = table_named(tables, "cpu_layers").all();
  const auto is_in_block = [&](std::string_view path) {
    for (std::size_t end = path.find_first_of("./"); end != std::string_view::npos;
         end = path.find_first_of("./", end + 1)) {
      if (blocks.contains(path.substr(0, end))) return true;
    }
    return false;
  };
  std::erase_if(rows, [&](const Row& row) {
    const std::string_view path = row["path"].text();
    return is_in_block(path) || (!blocks.contains(path) && row["self_ns"].number() * 2 < row["cpu_ns"].number());
  });
  sort_descending(rows, "cpu_ns");
  return rows;
}

void show_layer(Page& page, const Tables& tables, const Row& layer) {
  constexpr std::size_t kFunctions = 3;
  std::string text =
      fmt::format("{}: {}, {} of all", layer["path"].text(), layer.human("cpu_ns"), layer.human("share"));
  if (const double inferred = layer["inferred_ns"].number(); inferred != 0)
    text += fmt::format("; {} of it on workers", humanize(inferred / layer["cpu_ns"].number(), Unit::kShare));
  page.paragraph(text, Style::kStrong);
  const Rows functions = table_named(tables, "cpu_layer_functions").where("path", layer["path"].text());
  for (const Row& function : first(functions, kFunctions))
    page.line(fmt::format("{:>6}  {}", function.human("layer_share"), name_of(function)), Style::kPlain, 4);
  page.line(fmt::format("{:>6}  by one path:", layer.human("hot_path_share")), Style::kFaint, 4);
  show_path(page, layer["hot_path"].frames());
}

}  // namespace

void summarize_cpu(Page& page, const Tables& tables, std::size_t top) {
  if (table_named(tables, "cpu_functions").rows.empty()) return;
  page.heading("Where does the CPU time go?");
  show_samples(page, tables);
  show_functions(page, tables, top);
}

void show_cpu(Page& page, const Tables& tables, const ViewOptions& options) {
  show_title(page, tables);
  page.heading("Hot functions");
  if (show_samples(page, tables)) {
    const std::size_t top = options.top.value_or(10);
    show_functions(page, tables, top);
    page.more(table_named(tables, "cpu_functions").rows.size(), top, "function", "raise --top");

    const Rows layers = choose_layers(tables);
    page.heading(layers.empty() ? "Hot paths" : "Hot layers");
    if (sum_of(layers, "inferred_ns") != 0)
      page.paragraph("Worker threads enter no layer. Theirs is inferred: it is the one that another thread was in.",
                     Style::kFaint);
    const std::size_t most = options.top.value_or(5);
    for (const Row& layer : first(layers, most)) show_layer(page, tables, layer);
    page.more(layers.size(), most, "layer", "raise --top");
    const Rows paths = layers.empty() ? table_named(tables, "cpu_paths").all() : Rows();
    for (const Row& path : first(paths, most)) {
      const std::string_view place = path["place"].text();
      page.paragraph(fmt::format("{}, {} of all{}", path.human("cpu_ns"), path.human("share"),
                                 place == "program" ? "" : fmt::format(", in the {}", place)));
      show_path(page, path["stack"].frames());
    }
  }
  show_not_seen(page, tables, {"cpu_", "missing_module"});
}

}  // namespace layertrace::render
