#include "preload/sys/clock.h"

#include "preload/sys/syscall.h"

namespace layertrace::sys {
namespace {

std::uint64_t to_ns(const timespec& time) { return time.tv_sec * 1'000'000'000ULL + time.tv_nsec; }

std::uint64_t ask_kernel(clockid_t clock) {
  timespec time{};
  call(SYS_clock_gettime, clock, &time);
  return to_ns(time);
}

}  // namespace

Clock::Reading Clock::read() {
  if (!use_counter) {
    const std::uint64_t ns = monotonic_ns();
    return {ns, ns};
  }
  // The tightest of a few tries, since an interrupt may fall between the two clocks.
  Reading best{};
  std::uint64_t best_gap = ~std::uint64_t{0};
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::uint64_t before = now();
    const std::uint64_t ns = ask_kernel(CLOCK_MONOTONIC);
    const std::uint64_t gap = now() - before;
    if (gap < best_gap) {
      best_gap = gap;
      best = {before + gap / 2, ns};
    }
  }
  return best;
}

std::uint64_t Clock::unix_ns() { return ask_kernel(CLOCK_REALTIME); }

std::uint64_t Clock::monotonic_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return to_ns(time);
}

}  // namespace layertrace::sys
