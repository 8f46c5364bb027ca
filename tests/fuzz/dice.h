#pragma once

// The random changes that the mutators share.

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace layertrace::fuzz {

/// Puts a mutant in libFuzzer's buffer and returns its size. One that is empty or too large gives way to a plain
/// mutation of the bytes.
std::size_t hand_over(std::string_view mutant, std::uint8_t* data, std::size_t size, std::size_t most);

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }

  /// How many changes to make at once. A run takes milliseconds, so it should try several.
  std::size_t changes() { return 1 + below(std::size_t{2} << below(6)); }

  template <class Items>
  auto& among(Items& items) {
    return items[below(std::size(items))];
  }

  /// A neighbour of `old`, a small number, or one at the edge of a type.
  std::uint64_t number(std::uint64_t old);

  /// `old` with some bytes or a number in it changed, or a name that means something to the analyzer.
  std::string text(std::string old);

  /// By libFuzzer, which knows what the bytes have been compared with.
  static std::string bytes(std::string old);

 private:
  std::mt19937_64 random_;
};

}  // namespace layertrace::fuzz
