#include "analyzer/diff/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace layertrace::diff {

// A core runs at as little as half its speed while its other hardware thread is busy.
const Clock kHost{"host", 0.04, 0.001, std::log(1.99)};
const Clock kGpu{"gpu", 0.02, 0.0002, std::log(1.05)};

namespace {

/// A machine keeps one mood for many steps, so more of them than this are not independent.
constexpr double kMostIndependent = 64;

double interpolated(const Values& sorted, double fraction) {
  const double rank = std::clamp(fraction, 0.0, 1.0) * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(rank);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], rank - std::floor(rank));
}

/// The last factor widens it for few values, whose spread is itself uncertain.
double error_from(double deviation, std::size_t values) {
  const auto count = static_cast<double>(values);
  return deviation / std::sqrt(std::min(count, kMostIndependent)) * (1 + 4 / count);
}

struct Centre {
  double value;
  double error;
};

Centre median_of(Values values) {
  // For a normal distribution, the deviation is the interquartile range over 1.349, and a median is 1.253 times as
  // uncertain as a mean.
  std::ranges::sort(values);
  const double range = interpolated(values, 0.75) - interpolated(values, 0.25);
  return {interpolated(values, 0.5), error_from(range / 1.349 * 1.253, values.size())};
}

/// Interruptions only ever add time, so the fast steps say most. Their spread is taken from among themselves.
Centre lower_quartile_of(Values values) {
  constexpr std::size_t kEnoughForOneSide = 12;
  std::ranges::sort(values);
  // The same for a normal distribution's 10th and 40th percentiles, and for its quartile.
  const double range = interpolated(values, 0.4) - interpolated(values, 0.1);
  double error = error_from(range / 1.028 * 1.363, values.size());
  if (values.size() < kEnoughForOneSide) error = std::max(error, median_of(values).error);
  return {interpolated(values, 0.25), error};
}

Values logarithms(Values values) {
  for (double& value : values) value = std::log(value);
  return values;
}

bool are_enough(const Values& base, const Values& now) { return std::min(base.size(), now.size()) >= kFewestSamples; }

Shift shift_of(const Values& base, const Values& now, Centre (*centre_of)(Values)) {
  const Values before = logarithms(base);
  Values after = logarithms(now);
  const Centre first = centre_of(before);
  const Centre second = centre_of(after);
  if (!are_enough(base, now)) return {second.value - first.value};
  const double error = std::hypot(first.error, second.error);
  if (base.size() == now.size()) {
    // Steps of many sizes, in the same order in both runs: most of their spread is then no noise.
    for (std::size_t index = 0; index < after.size(); ++index) after[index] -= before[index];
    if (const Centre paired = median_of(after); paired.error < error / 3) return {paired.value, paired.error};
  }
  return {second.value - first.value, error};
}

}  // namespace

double percentile(Values values, double percent) {
  const double rank = std::max(std::ceil(static_cast<double>(values.size()) * percent / 100), 1.0);
  const auto wanted = values.begin() + static_cast<std::ptrdiff_t>(rank) - 1;
  std::ranges::nth_element(values, wanted);
  return *wanted;
}

double median(Values values) { return percentile(std::move(values), 50); }

double mean_of(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double lower_quartile(Values values) { return std::exp(lower_quartile_of(logarithms(std::move(values))).value); }

double weighted_percentile(std::vector<Weighted> values, double percent) {
  std::ranges::sort(values, {}, &Weighted::value);
  double left = 0;
  for (const Weighted& each : values) left += each.weight * percent / 100;
  for (const Weighted& each : values) {
    left -= each.weight;
    if (left <= 0) return each.value;
  }
  return values.back().value;
}

Shift shift_of_medians(const Values& base, const Values& now) { return shift_of(base, now, median_of); }

Shift shift_of_quartiles(const Values& base, const Values& now) { return shift_of(base, now, lower_quartile_of); }

Shift shift_of_means(const Values& base, const Values& now) {
  const auto error_of = [](const Values& values) {
    const double mean = mean_of(values);
    double squares = 0;
    for (const double value : values) squares += (value - mean) * (value - mean);
    return error_from(std::sqrt(squares / static_cast<double>(values.size() - 1)) / mean, values.size());
  };
  Shift shift{std::log(mean_of(now) / mean_of(base))};
  if (are_enough(base, now)) shift.error = std::hypot(error_of(base), error_of(now));
  return shift;
}

Shift shift_of_tails(const Values& base, const Values& now, double percent) {
  const double fraction = percent / 100;
  // The rank of a percentile is binomial, so the values a few ranks to each side say how far it may be off.
  const auto error_of = [&](const Values& values) {
    Values sorted = logarithms(values);
    std::ranges::sort(sorted);
    const double reach = 2 * std::sqrt(fraction * (1 - fraction) / static_cast<double>(values.size()));
    return (interpolated(sorted, fraction + reach) - interpolated(sorted, fraction - reach)) / 4;
  };
  Shift shift{std::log(percentile(now, percent) / percentile(base, percent))};
  if (static_cast<double>(std::min(base.size(), now.size())) * (100 - percent) >= 100 * kFewestSamples)
    shift.error = std::hypot(error_of(base), error_of(now));
  return shift;
}

}  // namespace layertrace::diff
