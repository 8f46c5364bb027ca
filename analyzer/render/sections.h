#pragma once

// Parts that several views share.

#include <initializer_list>
#include <span>

#include "analyzer/render/rows.h"
#include "analyzer/render/views.h"

namespace layertrace::render {

/// Whether every process is from another profiler's trace, and so has no files, heap or stacks.
bool is_all_imported(const Tables& tables);

/// Whether a subject of --only and --skip was recorded of no process.
bool was_left_out(const Tables& tables, std::string_view subject);

/// The command, its totals, and whether the capture is whole.
void show_title(Page& page, const Tables& tables);

/// Shows the messages of one rule, and returns how many it has.
std::size_t show_findings(Page& page, const Tables& tables, std::string_view code, std::size_t most);

/// Every error and warning, and the notes whose codes begin so; with none, all of them.
void show_not_seen(Page& page, const Tables& tables, std::initializer_list<std::string_view> notes = {});

/// A grid of one text column and then numeric ones, each given as its heading and its column's name.
Grid figures_grid(std::string_view heading,
                  std::initializer_list<std::pair<std::string_view, std::string_view>> figures,
                  std::span<const Table::Row> rows, const std::function<std::string(const Table::Row&)>& label);

// Each subject's part of the first screen.
void summarize_findings(Page& page, const Tables& tables, std::size_t top);  // with a heading
void summarize_layers(Page& page, const Tables& tables, std::size_t top);
void summarize_step_times(Page& page, const Tables& tables);
void summarize_collectives(Page& page, const Tables& tables);  // with a heading, if there were any
void summarize_leaks(Page& page, const Tables& tables, std::size_t top);
void summarize_memory(Page& page, const Tables& tables);
void summarize_files(Page& page, const Tables& tables, std::size_t top);
void summarize_startup(Page& page, const Tables& tables);
void summarize_cpu(Page& page, const Tables& tables, std::size_t top);   // with a heading, if it was sampled
void summarize_cuda(Page& page, const Tables& tables, std::size_t top);  // with a heading, if there was any

}  // namespace layertrace::render
