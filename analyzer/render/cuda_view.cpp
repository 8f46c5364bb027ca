#include <fmt/format.h>

#include "analyzer/render/sections.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

std::string name_in(const Row& row) { return std::string(row["name"].is_null() ? "(unnamed)" : row["name"].text()); }

void show_calls(Page& page, const Tables& tables, std::size_t top, std::string_view how) {
  const Rows calls = table_named(tables, "api_calls").all();
  page.grid(figures_grid("function", {{"calls", "calls"}, {"errors", "errors"}, {"host time", "total_ns"}},
                         first(calls, top), name_in));
  page.more(calls.size(), top, "function", how);
}

}  // namespace

void summarize_cuda(Page& page, const Tables& tables, std::size_t top) {
  show_findings(page, tables, "cuda_errors", top);
  show_calls(page, tables, top, "`layertrace kernels` shows them, and the launches");
}

void show_kernels(Page& page, const Tables& tables, const ViewOptions& options) {
  const std::size_t top = options.top.value_or(20);
  show_title(page, tables);
  if (const Rows kernels = table_named(tables, "kernels").all(); !kernels.empty()) {
    page.heading("Kernel launches");
    page.grid(figures_grid(
        "kernel", {{"calls", "calls"}, {"errors", "errors"}, {"host time", "launch_ns"}, {"GPU time", "total_ns"}},
        first(kernels, top), [](const Row& row) {
          return fmt::format("{} <<<{}, {}>>>", name_in(row), row["grid"].text(), row["block"].text());
        }));
    page.more(kernels.size(), top, "kernel", "raise --top");
  }
  if (const Rows copies = table_named(tables, "copies").all(); !copies.empty()) {
    page.heading("Copies");
    page.grid(figures_grid("direction", {{"calls", "calls"}, {"size", "total_bytes"}, {"host time", "call_ns"}}, copies,
                           [](const Row& row) { return std::string(row["direction"].text()); }));
  }
  if (!table_named(tables, "api_calls").rows.empty()) {
    page.heading("Runtime calls");
    show_findings(page, tables, "cuda_errors", top);
    show_calls(page, tables, top, "raise --top");
  }
  show_not_seen(page, tables, {"no_cuda_calls"});
}

}  // namespace layertrace::render
