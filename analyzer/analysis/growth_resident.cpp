#include "analyzer/analysis/growth_resident.h"

#include <algorithm>

namespace layertrace::analysis {

ResidentRise rise_of(std::span<const ResidentSample> samples, Nanos from, Nanos to) {
  constexpr std::size_t kFewestForSteadiness = 9;
  const auto first = std::ranges::lower_bound(samples, from, {}, &ResidentSample::time);
  samples = {first, std::ranges::upper_bound(first, samples.end(), to, {}, &ResidentSample::time)};
  if (samples.size() < 3) return {};
  const auto after_quarter = [&](std::size_t quarter) { return samples[(samples.size() - 1) * quarter / 4].bytes; };
  ResidentRise rise{2 * std::min(after_quarter(2) - after_quarter(0), after_quarter(4) - after_quarter(2))};

  std::int64_t falls = 0;
  for (std::size_t index = 1; index < samples.size(); ++index)
    falls += std::max<std::int64_t>(samples[index - 1].bytes - samples[index].bytes, 0);
  rise.is_steady = samples.size() >= kFewestForSteadiness && falls < rise.bytes / 4;
  for (std::size_t quarter = 0; quarter < 4; ++quarter)
    rise.is_steady &= after_quarter(quarter + 1) - after_quarter(quarter) > rise.bytes / 16;
  return rise;
}

}  // namespace layertrace::analysis
