#pragma once

// Tables of a bounded size, however many steps there are.

#include "analyzer/closeup/series.h"
#include "analyzer/report/step_sampler.h"

namespace layertrace::closeup {

/// step_times for the busiest processes, with neighbouring steps joined where there are too many to draw.
Table make_step_bins(const Tables& report, const std::vector<Step>& steps);

/// The steps that a sample should not miss.
std::set<std::size_t> rows_to_sample(const std::vector<Series>& all);

/// sampled_steps and layer_steps.
void add_layer_steps(const Tables& report, const std::vector<Series>& all, const report::Samples& samples,
                     Tables& tables);

}  // namespace layertrace::closeup
