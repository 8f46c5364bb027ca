// What is said in words of the steps.

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "analyzer/render/layer_parts.h"

namespace layertrace::render {
namespace {

using Row = Table::Row;

/// The steps of one of an engine's models, or all other steps.
struct Series {
  Rows whole;
  double partial = 0;
  double total = 0;
};

/// The costliest comes first.
std::vector<Series> series_of(const Tables& tables) {
  std::map<std::string_view, Series> by_model;
  for (const Row& step : table_named(tables, "steps").all()) {
    Series& series = by_model[step["source"].text() == "engine" ? step["name"].text() : ""];
    series.partial += step["partial"].flag() ? 1 : 0;
    if (!step["partial"].flag()) series.total += series.whole.emplace_back(step)["duration_ns"].number();
  }
  std::vector<Series> all;
  for (auto& [model, series] : by_model) {
    if (!series.whole.empty()) all.push_back(std::move(series));
  }
  std::ranges::stable_sort(all, std::greater(), &Series::total);
  return all;
}

std::string times_of(const Rows& steps, bool with_slowest) {
  std::vector<double> durations;
  for (const Row& step : steps) durations.push_back(step["duration_ns"].number());
  std::ranges::sort(durations);
  if (durations.size() == 1) return humanize(durations.front(), Unit::kNanos);
  return fmt::format("median {}{}", humanize(durations[(durations.size() - 1) / 2], Unit::kNanos),
                     with_slowest ? ", slowest " + humanize(durations.back(), Unit::kNanos) : "");
}

/// `speed_of` gives tokens per second, or zero.
void show_phases(Page& page, const Tables& tables, const Rows& all,
                 const std::function<double(const Row& phase, const Rows& steps)>& speed_of) {
  std::vector<std::string> parts;
  bool counts_tokens = false;
  for (const Row& phase : table_named(tables, "phases").all()) {
    const std::string_view name = phase["phase"].text();
    Rows steps = all;
    std::erase_if(steps, [&](const Row& step) { return step["phase"].text() != name; });
    if (steps.empty()) continue;
    const double speed = name == "warm-up" ? 0 : speed_of(phase, steps);
    const std::string tokens = speed < 100 ? fmt::format("{:.1f}", speed) : humanize(speed, Unit::kCount);
    counts_tokens = counts_tokens || speed != 0;
    parts.push_back(fmt::format("{} {} ({}{})", humanize(static_cast<double>(steps.size()), Unit::kCount), name,
                                times_of(steps, false), speed == 0 ? "" : fmt::format(", {} tokens/s", tokens)));
  }
  if (parts.size() > 1 || counts_tokens)
    page.paragraph(fmt::format("By {}phase: {}.{}", counts_tokens ? "" : "inferred ", fmt::join(parts, ", "),
                               counts_tokens ? " Rates leave out the time between steps." : ""));
}

}  // namespace

void show_step_counts(Page& page, const Tables& tables) {
  const std::vector<Series> all = series_of(tables);
  const bool on_gpu = ran_on_gpu(tables);
  // The table of phases has all models together, and a step's duration leaves out GPU work that ran on.
  const auto speed_of = [&](const Row& phase, const Rows& steps) {
    if (all.size() == 1) return phase["tokens_per_s"].number();
    return on_gpu ? 0 : sum_of(steps, "tokens") * 1e9 / std::max(sum_of(steps, "duration_ns"), 1.0);
  };
  for (const Series& series : std::span(all).first(std::min(all.size(), kMostModels))) {
    const Row& first_step = series.whole.front();
    const bool are_inferred = first_step["source"].text() == "inferred";
    const double paused = sum_of(series.whole, "stall_ns") / std::max(series.total, 1.0);
    const std::string pauses = paused < 0.03
                                   ? ""
                                   : fmt::format(" Of their time {} is the recorder's, which layers leave out.",
                                                 humanize(paused, Unit::kShare));
    page.paragraph(fmt::format(
        "{} ({}): {}{}.{}{}", counted(static_cast<double>(series.whole.size()), "step"),
        are_inferred ? "inferred" : first_step["name"].text(), times_of(series.whole, true),
        on_gpu && !are_inferred ? ", on the host" : "", pauses,
        series.partial == 0 ? "" : fmt::format(" Not counted: {}, cut off.", counted(series.partial, "more step"))));
    show_phases(page, tables, series.whole, speed_of);
  }
  page.more(all.size(), kMostModels, "model", "--table steps lists their passes");
}

}  // namespace layertrace::render
