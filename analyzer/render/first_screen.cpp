#include "analyzer/render/ranks_view.h"
#include "analyzer/render/sections.h"

namespace layertrace::render {

void show_first_screen(Page& page, const Tables& tables, const ViewOptions& options) {
  show_title(page, tables);
  summarize_findings(page, tables, options.top.value_or(3));
  page.heading("Which layer is slow?");
  summarize_layers(page, tables, options.top.value_or(8));
  summarize_step_times(page, tables);
  summarize_cpu(page, tables, options.top.value_or(5));
  page.heading("What leaks?");
  summarize_leaks(page, tables, options.top.value_or(3));
  summarize_memory(page, tables);
  page.heading("How fast were the files read?");
  summarize_files(page, tables, options.top.value_or(4));
  summarize_startup(page, tables);
  summarize_cuda(page, tables, options.top.value_or(3));
  summarize_ranks(page, tables);
  summarize_collectives(page, tables);
  show_not_seen(page, tables);
}

}  // namespace layertrace::render
