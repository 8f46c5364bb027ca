#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "analyzer/derive/busy_time.h"
#include "analyzer/derive/distribution.h"

namespace layertrace::derive {
namespace {

TEST(Distribution, IsExactByNearestRank) {
  Distribution distribution;
  EXPECT_FALSE(distribution.percentile(50).has_value());
  for (Nanos value = 200; value > 0; --value) distribution.add(value * 1001);
  EXPECT_TRUE(distribution.exact());
  EXPECT_EQ(distribution.percentile(50), 100 * 1001);
  EXPECT_EQ(distribution.percentile(99), 198 * 1001);
}

TEST(Distribution, KeepsItsStatedErrorWhenLarge) {
  std::mt19937_64 random(1);
  Distribution distribution;
  std::vector<Nanos> values;
  for (int index = 0; index < 100'000; ++index) {
    values.push_back(static_cast<Nanos>(std::lognormal_distribution(12.0, 2.0)(random)));
    distribution.add(values.back());
  }
  std::ranges::sort(values);
  EXPECT_FALSE(distribution.exact());
  for (unsigned percent = 1; percent <= 100; ++percent) {
    const auto truth = static_cast<double>(values[percent * 1000 - 1]);
    EXPECT_NEAR(distribution.percentile(percent).value(), truth, truth * 0.004);
  }
}

TEST(BusyTime, EqualsTheUnionOfOverlappingIntervals) {
  std::mt19937_64 random(1);
  std::vector<bool> covered(1'000'000);
  BusyTime busy;
  for (Nanos end = 2000; end < std::ssize(covered); end += static_cast<Nanos>(random() % 100)) {
    const Nanos start = end - static_cast<Nanos>(random() % (random() % 50 == 0 ? 2000 : 40));
    std::fill(covered.begin() + start, covered.begin() + end, true);
    busy.add(start, end);
  }
  EXPECT_EQ(busy.total(), std::count(covered.begin(), covered.end(), true));
}

TEST(BusyTime, LetsOneLongCallCoverAllItHasFolded) {
  BusyTime busy;
  for (Nanos start = 10; start < 100'000; start += 10) busy.add(start, start + 3);
  busy.add(0, 100'000);
  EXPECT_EQ(busy.total(), 100'000);
}

}  // namespace
}  // namespace layertrace::derive
