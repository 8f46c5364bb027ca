// Each layer's time in each of a sample of steps.

#include <algorithm>

#include "analyzer/closeup/step_tables.h"

namespace layertrace::closeup {
namespace {

constexpr std::size_t kSlowest = 4;
constexpr std::size_t kMostOfASeries = 128;
constexpr std::size_t kMostCells = 120'000;

struct SampledStep {
  std::size_t series;
  const Step* step;
  std::size_t place;  // in report::Times
  bool drawn;
};

struct LayerStep {
  std::string_view path;
  std::size_t sample;
  float host;
  float kernels;
};

std::span<const Step* const> slowest_of(const Series& series) {
  return std::span(series.by_time).last(std::min(series.by_time.size(), kSlowest));
}

/// Many processes give more samples than can be drawn, so these are thinned evenly.
std::vector<SampledStep> choose_steps(const std::vector<Series>& all, const report::Samples& samples) {
  std::map<std::size_t, std::size_t> places;
  for (std::size_t place = 0; place < samples.steps.size(); ++place) places[samples.steps[place]] = place;
  std::vector<SampledStep> chosen;
  for (const Series& series : all) {
    std::map<const Step*, SampledStep> sampled;
    for (const Step* step : series.by_time) {
      if (const auto place = step->row ? places.find(*step->row) : places.end(); place != places.end())
        sampled.emplace(step,
                        SampledStep{series.verdict_row, step, place->second, !samples.undrawn.contains(place->second)});
    }
    const std::size_t drawn = std::ranges::count_if(sampled, [](const auto& entry) { return entry.second.drawn; });
    std::size_t seen = 0;
    for (auto& [step, sample] : sampled) {
      if (sample.drawn) sample.drawn = seen++ * kMostOfASeries % drawn < kMostOfASeries;
      if (sample.drawn || std::ranges::count(slowest_of(series), step) != 0) chosen.push_back(sample);
    }
  }
  return chosen;
}

/// The sampler gives a layer only the kernels that it launched itself.
std::map<std::string_view, report::Times> kernels_with_children(const std::vector<Table::Row>& layers,
                                                                const report::Samples& samples) {
  std::map<std::string_view, std::string_view> parents;
  for (const Table::Row& layer : layers) parents[layer["path"].text()] = layer["parent"].text();
  std::map<std::string_view, report::Times> sums;
  for (const auto& [path, times] : samples.gpu) {
    for (auto layer = parents.find(path); layer != parents.end(); layer = parents.find(layer->second)) {
      report::Times& sum = sums[layer->first];
      sum.resize(std::max(sum.size(), times.size()));
      std::ranges::transform(times, sum, sum.begin(), std::plus());
      if (layer->second.empty()) break;
    }
  }
  return sums;
}

template <class Map>
float time_at(const Map& times, const typename Map::key_type& path, std::size_t place) {
  const auto found = times.find(path);
  return found == times.end() || place >= found->second.size() ? 0 : found->second[place];
}

}  // namespace

std::set<std::size_t> rows_to_sample(const std::vector<Series>& all) {
  std::set<std::size_t> rows;
  for (const Series& series : all) {
    for (const Step* step : slowest_of(series)) {
      if (step->row) rows.insert(*step->row);
    }
  }
  return rows;
}

void add_layer_steps(const Tables& report, const std::vector<Series>& all, const report::Samples& samples,
                     Tables& tables) {
  const std::vector<SampledStep> steps = choose_steps(all, samples);
  std::vector<Table::Row> layers = table_named(report, "layers").all();
  const auto kernels = kernels_with_children(layers, samples);
  std::ranges::stable_sort(layers, std::greater(), [](const Table::Row& layer) {
    return std::pair(layer["kind"].text() == "block", std::max(layer["total_ns"].number(), layer["gpu_ns"].number()));
  });
  std::vector<LayerStep> cells;
  for (const Table::Row& layer : layers) {
    if (cells.size() + steps.size() > kMostCells) break;
    const std::string_view path = layer["path"].text();
    const std::string key(path);
    for (std::size_t sample = 0; sample < steps.size(); ++sample) {
      const LayerStep cell{path, sample, time_at(samples.host, key, steps[sample].place),
                           time_at(kernels, path, steps[sample].place)};
      if (cell.host > 0 || cell.kernels > 0) cells.push_back(cell);
    }
  }

  const auto of_step = [](std::string_view column) {
    return [column](const SampledStep& row) { return row.step->times[column]; };
  };
  tables.push_back(make_table<SampledStep>(
      "sampled_steps", "Each step in layer_steps.", steps,
      {{"series", Unit::kId, "Its row of step_verdicts.", &SampledStep::series},
       {"pid", Unit::kId, "Its process.", of_step("pid")},
       {"rank", Unit::kId, "That one's.", of_step("rank")},
       {"index", Unit::kId, "As in steps.", of_step("index")},
       {"total_ns", Unit::kNanos, "As in step_times.", of_step("total_ns")},
       {"drawn", Unit::kFlag, "False if it is here only as one of the slowest.", &SampledStep::drawn}}));
  const auto time = [](float LayerStep::*member) {
    return [member](const LayerStep& row) { return null_unless(row.*member > 0, large_count(row.*member)); };
  };
  tables.push_back(make_table<LayerStep>(
      "layer_steps", "The blocks, and then the costliest other layers, in each sampled step in which they ran.", cells,
      {{"path", Unit::kText, "As in layers.", [](const LayerStep& row) { return std::string(row.path); }},
       {"sample", Unit::kId, "Its row of sampled_steps.", &LayerStep::sample},
       {"host_ns", Unit::kNanos, "Host time in its calls.", time(&LayerStep::host)},
       {"kernel_ns", Unit::kNanos, "The sum of the kernels launched inside it.", time(&LayerStep::kernels)}}));
}

}  // namespace layertrace::closeup
