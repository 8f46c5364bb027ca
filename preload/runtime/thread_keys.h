#pragma once

#include <pthread.h>

#include <bit>
#include <cstdint>

namespace layertrace::runtime {

/// glibc allocates for the value of any later key.
constexpr pthread_key_t kKeysInDescriptor = 32;

/// While it lives, a new key is at least `end`, so the program's are numbered as they would be without ours. Some
/// programs use key 0 without making it.
class LowKeysHeld {
 public:
  explicit LowKeysHeld(pthread_key_t end) {
    for (pthread_key_t key = 0; pthread_key_create(&key, nullptr) == 0; held_ |= 1U << key) {
      if (key < end) continue;
      pthread_key_delete(key);
      break;
    }
  }
  ~LowKeysHeld() {
    for (; held_ != 0; held_ &= held_ - 1) pthread_key_delete(std::countr_zero(held_));
  }
  LowKeysHeld(const LowKeysHeld&) = delete;
  LowKeysHeld& operator=(const LowKeysHeld&) = delete;

 private:
  std::uint32_t held_ = 0;
};

}  // namespace layertrace::runtime
