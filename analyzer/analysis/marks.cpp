#include <map>

#include "analyzer/analysis/analysis.h"

namespace layertrace::analysis {
namespace {

class MarkAnalysis final : public Analysis {
 public:
  explicit MarkAnalysis(const Context& context) : context_(context) { context.bus.on(this, &MarkAnalysis::on_mark); }

  void finish(Output& output) override {
    const Catalog& catalog = context_.catalog;
    output.tables.push_back(make_table<Row>(
        "marks", "Each name of an NVTX mark.", marks_,
        {{"name", Unit::kText, "The mark's message.", [&](const Row& row) { return catalog[row.first.second]; }},
         {"domain", Unit::kText, "Its NVTX domain, or null for the default one.",
          [&](const Row& row) { return null_if_empty(catalog[row.first.first]); }},
         {"count", Unit::kCount, "Times made.", [](const Row& row) { return row.second.count; }},
         {"first_ns", Unit::kNanos, "The first, since the capture began.",
          [](const Row& row) { return row.second.first; }},
         {"last_ns", Unit::kNanos, "The last.", [](const Row& row) { return row.second.last; }}}));
  }

 private:
  struct Times {
    std::uint64_t count;
    Nanos first;
    Nanos last;
  };
  using Marks = std::map<std::pair<NameId, NameId>, Times>;  // by domain and name
  using Row = Marks::value_type;

  void on_mark(const Mark& mark) {
    if (!context_.covers(mark.time)) return;
    Times& times = marks_.try_emplace({mark.domain, mark.name}, Times{0, mark.time, mark.time}).first->second;
    times = {times.count + 1, std::min(times.first, mark.time), std::max(times.last, mark.time)};
  }

  Context context_;
  Marks marks_;
};

}  // namespace

std::unique_ptr<Analysis> make_marks(const Context& context) { return std::make_unique<MarkAnalysis>(context); }

}  // namespace layertrace::analysis
