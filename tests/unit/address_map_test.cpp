#include "analyzer/derive/address_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace layertrace::derive {
namespace {

struct Value {
  std::uint64_t number;
  std::uint8_t slot;
};

/// Adds an address that is absent and takes one that is present, as a plain map does.
void expect_same_as_plain_map(const std::function<std::uint64_t()>& next_address) {
  AddressMap<Value> map;
  std::map<std::uint64_t, std::uint64_t> truth;
  for (std::uint64_t turn = 1; turn < 60'000; ++turn) {
    const std::uint64_t address = next_address();
    std::uint64_t taken = 0;
    const auto take = [&] { return map.take(address, [&](const Value& value) { taken = value.number; }); };
    if (const auto known = truth.extract(address)) {
      ASSERT_EQ(map.add(address), nullptr);
      ASSERT_TRUE(take());
      ASSERT_EQ(taken, known.mapped());
    } else {
      ASSERT_FALSE(take());
      map.add(address)->number = truth[address] = turn;
    }
  }
  for (const auto& [address, number] : truth) ASSERT_EQ(map.find(address)->number, number);
}

TEST(AddressMap, HoldsCrowdedAndUnalignedAddresses) {
  std::mt19937_64 random(1);
  expect_same_as_plain_map([&] { return random() % 9000; });
}

TEST(AddressMap, HoldsFullPages) {
  expect_same_as_plain_map([turn = std::uint64_t{0}]() mutable { return turn++ % 700 * 16; });
}

TEST(AddressMap, DropsOnlyEmptyPages) {
  std::mt19937_64 random(1);
  expect_same_as_plain_map([&] { return random() % 20'000 << 12U; });
}

}  // namespace
}  // namespace layertrace::derive
