// What is said in words of the layers.

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analyzer/render/layer_parts.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

void show_inferred_stacks(Page& page, const Tables& tables) {
  std::map<std::string_view, Rows> stacks;
  for (const Row& block : table_named(tables, "layers").where("kind", "block")) {
    if (!block["confidence"].is_null()) stacks[block["parent"].text()].push_back(block);
  }
  for (const auto& [parent, blocks] : stacks) {
    page.paragraph(fmt::format("{} is {}, inferred from the order of launches (confidence {:.2f}).", parent,
                               counted(static_cast<double>(blocks.size()), "block"),
                               blocks.front()["confidence"].number()));
  }
}

}  // namespace

bool ran_on_gpu(const Tables& tables) {
  return std::ranges::any_of(table_named(tables, "layers").all(),
                             [](const Row& row) { return row["gpu_ns"].number() > 0; });
}

bool has_passes(const Tables& tables) { return !table_named(tables, "layers").where("domain", "pass").empty(); }

std::set<std::string_view> slow_paths(const Tables& tables) {
  std::set<std::string_view> paths;
  for (const Row& finding : table_named(tables, "findings").where("code", "slow_layer"))
    paths.insert(finding["subject"].text());
  return paths;
}

std::string abbreviated(double number) {
  std::string text = humanize(number, Unit::kFlops);
  text.erase(text.rfind("FLOP"));
  if (text.ends_with(' ')) text.pop_back();
  return text;
}

bool has_layers(Page& page, const Tables& tables) {
  show_inferred_stacks(page, tables);
  if (table_named(tables, "layers").rows.empty()) {
    page.paragraph(was_left_out(tables, "layers")
                       ? "Not recorded."
                       : "Not recorded: no engine or range marks any, and none was inferred.");
  }
  return !table_named(tables, "layers").rows.empty();
}

void show_models(Page& page, const Tables& tables) {
  Rows models = table_named(tables, "layers").where("domain", "pass");
  sort_descending(models, "total_ns");
  std::set<std::string_view> shown;
  std::set<double> sizes;
  // A model may also run as a pass whose work is not told, which would only repeat its size.
  for (const Row& model : models) {
    if (!model["mean_flops"].is_null()) sizes.insert(model["parameters"].number());
  }
  for (const Row& model : models) {
    if (model["mean_flops"].is_null() && sizes.contains(model["parameters"].number())) continue;
    std::vector<std::string> facts;
    if (model["parameters"].number() > 0) {
      const std::string_view types = model["weight_types"].text();
      facts.push_back(
          fmt::format("{} parameters ({}{})", abbreviated(model["parameters"].number()), model.human("weight_bytes"),
                      types.empty() ? ""
                                    : fmt::format(", {}{}", types.find(' ') == std::string::npos ? "" : "mostly ",
                                                  types.substr(0, types.find(' ')))));
    }
    if (model["mean_flops"].number() > 0) facts.push_back(model.human("mean_flops") + " in the mean pass");
    if (model["flops_per_s"].number() > 0) facts.push_back(model.human("flops_per_s"));
    if (model["bytes_per_s"].number() > 0) facts.push_back(model.human("bytes_per_s") + " of tensors");
    if (!facts.empty() && shown.size() < kMostModels && shown.insert(model["name"].text()).second)
      page.paragraph(fmt::format("{}: {}.", model["name"].text(), fmt::join(facts, ", ")));
  }
}

void show_work_outside(Page& page, const Tables& tables) {
  const double all = sum_of(table_named(tables, "devices").all(), "kernel_ns");
  double outside = all;
  for (const Row& layer : table_named(tables, "layers").all())
    outside -= layer["parent"].is_null() ? layer["kernel_ns"].number() : 0;
  if (outside * 100 <= all) return;
  page.paragraph(fmt::format("{} of kernel time ({}) belongs to no layer.", humanize(outside, Unit::kNanos),
                             humanize(outside / all, Unit::kShare)));
}

}  // namespace layertrace::render
