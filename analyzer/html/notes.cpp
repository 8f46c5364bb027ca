#include "analyzer/html/notes.h"

#include <array>
#include <sstream>

#include "analyzer/render/ranks_view.h"
#include "analyzer/render/sections.h"
#include "analyzer/render/step_view_parts.h"

namespace layertrace::html {
namespace {

using render::Style;

constexpr std::array kStyles{"plain", "strong", "faint", "warning", "error"};

struct Note {
  const char* topic;
  const char* style;
  std::string text;
};

/// Keeps the sentences. The page draws its own tables.
class Listener final : public render::Page {
 public:
  explicit Listener(std::ostream& unused) : Page(unused, {}) {}

  Page& on(const char* topic) {
    topic_ = topic;
    return *this;
  }

  void paragraph(std::string_view text, Style style, std::size_t /*indent*/) override {
    notes.push_back({topic_, kStyles[static_cast<std::size_t>(style)], std::string(text)});
  }
  void heading(std::string_view text) override { notes.push_back({topic_, "heading", std::string(text)}); }
  void line(std::string_view /*text*/, Style /*style*/, std::size_t /*indent*/) override {}
  void grid(const render::Grid& /*grid*/) override {}
  void more(std::size_t total, std::size_t shown, std::string_view noun, std::string_view how) override {
    if (std::string_view(topic_) == "leaks") Page::more(total, shown, noun, how);  // the others count a grid's rows
  }

  std::vector<Note> notes;

 private:
  const char* topic_ = "";
};

}  // namespace

Table make_notes(const Tables& report) {
  constexpr std::size_t kTop = 3;

  std::ostringstream unused;
  Listener page(unused);
  render::show_title(page.on("title"), report);
  if (table_named(report, "findings").rows.empty()) render::summarize_findings(page.on("findings"), report, kTop);
  render::summarize_layers(page.on("layers"), report, kTop);
  render::summarize_step_times(page.on("steps"), report);
  render::show_requests(page.on("requests"), report, kTop);
  render::summarize_cpu(page.on("cpu"), report, kTop);
  render::summarize_leaks(page.on("leaks"), report, kTop);
  render::summarize_memory(page.on("memory"), report);
  render::summarize_files(page.on("files"), report, kTop);
  render::summarize_startup(page.on("startup"), report);
  render::summarize_cuda(page.on("gpu"), report, kTop);
  render::summarize_ranks(page.on("ranks"), report);
  render::summarize_collectives(page.on("collectives"), report);
  return make_table<Note>("notes", "Each sentence of the text report.", page.notes,
                          {{"topic", Unit::kText, "Its subject.", &Note::topic},
                           {"style", Unit::kText, "Its stress.", &Note::style},
                           {"text", Unit::kText, "The sentence.", &Note::text}});
}

}  // namespace layertrace::html
