#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/cell_text.h"
#include "analyzer/render/device_sentences.h"
#include "analyzer/render/device_time_view.h"
#include "analyzer/render/kernel_name.h"
#include "analyzer/render/printable.h"
#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

std::string name_in(const Row& row) { return std::string(row["name"].is_null() ? "(unnamed)" : row["name"].text()); }

std::string spaced(std::string_view words) {
  std::string text(words);
  std::ranges::replace(text, '_', ' ');
  return text;
}

void show_calls(Page& page, const Tables& tables, std::size_t top, std::string_view how) {
  const Rows calls = table_named(tables, "api_calls").all();
  page.grid(figures_grid("function", {{"calls", "calls"}, {"errors", "errors"}, {"host time", "total_ns"}},
                         first(calls, top), name_in));
  page.more(calls.size(), top, "function", how);
}

void show_devices(Page& page, const Tables& tables, std::size_t top) {
  Rows devices = table_named(tables, "devices").all();
  std::erase_if(devices,
                [](const Row& row) { return row["span_ns"].is_null() && row["sampled_peak_bytes"].is_null(); });
  for (const Row& device : first(devices, top)) {
    std::string text = fmt::format("GPU {} ({})", device.human("index"), name_in(device));
    if (!device["span_ns"].is_null()) {
      text += fmt::format(" was busy for {} of {} ({})", device.human("busy_ns"), device.human("span_ns"),
                          device.human("busy_share"));
    }
    text += ".";
    if (!device["sampled_peak_bytes"].is_null()) {
      text += fmt::format(" Sampled, all programs: utilisation {}, memory up to {}, power {}.",
                          device.human("sampled_utilization"), device.human("sampled_peak_bytes"),
                          device.human("sampled_mean_watts"));
    }
    page.paragraph(text);
  }
  page.more(devices.size(), top, "GPU", "`--table devices` shows them");
}

void show_kernel_list(Page& page, const Rows& kernels, std::size_t top, std::string_view how) {
  const auto label = [](const Row& row) { return short_kernel_name(name_in(row)); };
  Grid grid =
      any_known(kernels, "total_ns")
          ? figures_grid("kernel",
                         {{"calls", "calls"}, {"GPU time", "total_ns"}, {"share", "share"}, {"mean", "mean_ns"}},
                         first(kernels, top), label)
          : figures_grid("kernel", {{"calls", "calls"}, {"errors", "errors"}, {"host time", "launch_ns"}},
                         first(kernels, top), label);
  grid.headings.insert(grid.headings.end(), {{"grid"}, {"block"}});
  for (std::size_t index = 0; index < grid.lines.size(); ++index) {
    for (const char* column : {"grid", "block"}) grid.lines[index].cells.emplace_back(kernels[index][column].text());
  }
  page.grid(grid);
  page.more(kernels.size(), top, "kernel", how);
}

void show_kernel_resources(Page& page, const Rows& kernels, std::size_t top) {
  constexpr std::size_t kLongestOperator = 20;
  const auto label = [](const Row& row) { return short_kernel_name(name_in(row)); };
  const bool has_occupancy = any_known(kernels, "occupancy");
  Grid grid = has_occupancy ? figures_grid("kernel",
                                           {{"regs", "registers"},
                                            {"shared", "shared_bytes"},
                                            {"occupancy", "occupancy"},
                                            {"by grid", "grid_occupancy"}},
                                           first(kernels, top), label)
                            : figures_grid("kernel", {{"share", "share"}}, first(kernels, top), label);
  const auto add_column = [&](const char* heading, std::string_view column, auto text_of) {
    if (!any_known(kernels, column)) return;
    grid.headings.push_back({heading});
    for (std::size_t index = 0; index < grid.lines.size(); ++index) {
      const Cell& cell = kernels[index][column];
      grid.lines[index].cells.push_back(cell.is_null() ? "-" : text_of(cell));
    }
  };
  add_column("limit", "occupancy_limit", [](const Cell& cell) {
    const std::string_view limit = cell.text().substr(0, cell.text().find('+'));
    return std::string(limit == "registers" ? "regs" : limit.substr(0, limit.find('_')));
  });
  add_column("TC", "uses_tensor_cores", [](const Cell& cell) { return human_text(cell, Unit::kFlag); });
  add_column("operator", "operator", [](const Cell& cell) {
    const std::string_view name = cell.text();
    return fit(printable(name.substr(name.starts_with("aten::") ? name.rfind(':') + 1 : 0)), kLongestOperator);
  });
  page.grid(grid);
  page.paragraph(fmt::format("{}TC, the use of tensor cores, is inferred from the name.",
                             has_occupancy ? "Occupancy is theoretical; by grid, it allows for too few blocks. " : ""),
                 Style::kFaint);
}

void show_copies(Page& page, const Rows& copies) {
  const auto label = [](const Row& row) { return spaced(row["direction"].text()); };
  page.grid(any_known(copies, "total_ns")
                ? figures_grid("direction",
                               {{"copies", "calls"},
                                {"size", "total_bytes"},
                                {"GPU time", "total_ns"},
                                {"speed", "bytes_per_s"},
                                {"pageable", "pageable_bytes"},
                                {"host time", "call_ns"}},
                               copies, label)
                : figures_grid("direction", {{"copies", "calls"}, {"size", "total_bytes"}, {"host time", "call_ns"}},
                               copies, label));
}

void show_library_calls(Page& page, const Rows& calls, std::size_t top) {
  page.grid(figures_grid(
      "function and shape",
      {{"runs", "runs"}, {"GPU time", "kernel_ns"}, {"rate", "flops_per_s"}, {"host time", "host_ns"}},
      first(calls, top), [](const Row& row) {
        return fmt::format("{} {} {}", row["function"].text(), row["shape"].text(), row["data_type"].text());
      }));
  page.more(calls.size(), top, "shape", "raise --top");
}

}  // namespace

void summarize_cuda(Page& page, const Tables& tables, std::size_t top) {
  const Rows kernels = table_named(tables, "kernels").all();
  const bool has_times = any_known(table_named(tables, "devices").all(), "span_ns");
  if (!has_times && table_named(tables, "api_calls").rows.empty() && table_named(tables, "devices").rows.empty())
    return;
  page.heading(has_times ? "What did the GPU do?" : "What did it ask of CUDA?");
  show_findings(page, tables, "cuda_errors", top);
  show_devices(page, tables, 8);
  for (const Row& copies : table_named(tables, "copies").all()) {
    if (copies["bytes_per_s"].is_null()) continue;
    page.paragraph(fmt::format("Copied {} {} at {}{}.", copies.human("total_bytes"), spaced(copies["direction"].text()),
                               copies.human("bytes_per_s"),
                               copies["pageable_bytes"].number() == 0
                                   ? ""
                                   : fmt::format(", {} of it pageable", copies.human("pageable_bytes"))));
  }
  if (any_known(kernels, "total_ns")) {
    show_kernel_list(page, kernels, top, "`layertrace kernels` shows them");
  } else if (!table_named(tables, "api_calls").rows.empty()) {
    show_calls(page, tables, top, "`layertrace kernels` shows them, and the launches");
  }
}

void show_kernels(Page& page, const Tables& tables, const ViewOptions& options) {
  const std::size_t top = options.top.value_or(20);
  show_title(page, tables);
  if (!table_named(tables, "devices").rows.empty()) {
    page.heading("Devices");
    show_devices(page, tables, top);
    show_gpu_models(page, tables);
  }
  show_device_time(page, tables, top);
  if (const Rows kernels = table_named(tables, "kernels").all(); !kernels.empty()) {
    page.heading("Kernels");
    show_kernel_list(page, kernels, top, "raise --top");
    if (any_known(kernels, "occupancy") || any_known(kernels, "operator")) {
      page.heading("How they use the GPU");
      show_findings(page, tables, "tensor_cores_unused", top);
      show_findings(page, tables, "low_occupancy", top);
      show_kernel_resources(page, kernels, top);
    }
  }
  if (const Rows copies = table_named(tables, "copies").all(); !copies.empty()) {
    page.heading("Copies");
    show_copies(page, copies);
  }
  if (const Rows calls = table_named(tables, "library_calls").all(); !calls.empty()) {
    page.heading("Library calls");
    show_library_calls(page, calls, top);
  }
  if (!table_named(tables, "api_calls").rows.empty()) {
    page.heading("Runtime and driver calls");
    show_findings(page, tables, "cuda_errors", top);
    show_calls(page, tables, top, "raise --top");
  }
  show_not_seen(page, tables, {"no_cuda_calls", "gpu_work_without_launch"});
}

}  // namespace layertrace::render
