#pragma once

// Telling noise from change. A shift is the natural logarithm of new over base, so that both directions are alike.

#include <optional>
#include <vector>

namespace layertrace::diff {

using Values = std::vector<double>;

/// With fewer, there is no spread to judge by.
inline constexpr std::size_t kFewestSamples = 3;

/// How many standard errors make a change. A model has thousands of layers, each a chance for a false alarm.
inline constexpr double kErrorsOfChange = 4;

/// What times on one kind of processor do by themselves, from one run to the next.
struct Clock {
  const char* name;
  double least_shift;  // no smaller one is a change
  double least_share;  // of a step; nor is one that adds less
  double most_drift;   // the largest shift of a whole run that is put down to the machine
};

extern const Clock kHost;
extern const Clock kGpu;

/// By nearest rank, as in the report's tables. There must be some values.
double percentile(Values values, double percent);
double median(Values values);
double mean_of(const Values& values);

/// The one that shift_of_quartiles compares. All values must be above zero.
double lower_quartile(Values values);

struct Weighted {
  double value;
  double weight;
};
double weighted_percentile(std::vector<Weighted> values, double percent);

struct Shift {
  double size = 0;
  std::optional<double> error;  // its standard error; none if there are too few values
};

// All values must be above zero.
Shift shift_of_medians(const Values& base, const Values& now);
Shift shift_of_quartiles(const Values& base, const Values& now);  // the lower ones
Shift shift_of_means(const Values& base, const Values& now);
Shift shift_of_tails(const Values& base, const Values& now, double percent);

}  // namespace layertrace::diff
