#include "preload/sys/word_map.h"

#include <gtest/gtest.h>

#include <thread>

namespace layertrace::sys {
namespace {

TEST(WordMap, KeepsEverythingWhileItGrows) {
  WordMap map(16);
  for (std::uint64_t key = 1; key <= 20000; ++key) map.store(key * 16, key);
  map.store(16, 99);
  EXPECT_EQ(map.find(16), 99);
  for (std::uint64_t key = 2; key <= 20000; ++key) ASSERT_EQ(map.find(key * 16), key);
  EXPECT_EQ(map.find(17), 0);
}

TEST(WordMap, ForgetsAtItsLimit) {
  WordMap map(8);
  for (std::uint64_t key = 1; key <= 1000; ++key) map.store(key, key);
  EXPECT_EQ(map.find(1), 0);
  EXPECT_EQ(map.find(1000), 1000);
}

TEST(WordMap, NeverGivesAReaderAnotherKeysValue) {
  constexpr std::uint64_t kKeys = 5000;
  WordMap map(12);
  std::atomic<bool> done = false;
  std::thread writer([&] {
    for (std::uint64_t round = 0; round < 2'000'000; ++round) map.store(round % kKeys + 1, ~(round % kKeys + 1));
    done = true;
  });
  std::uint64_t wrong = 0;
  for (std::uint64_t key = 1; !done; key = key % kKeys + 1) {
    const std::uint64_t value = map.find(key);
    wrong += value != 0 && value != ~key ? 1 : 0;
  }
  writer.join();
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace layertrace::sys
