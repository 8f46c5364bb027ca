#include "preload/cpu/rings.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <ctime>

#include "preload/sys/memory.h"
#include "preload/sys/syscall.h"

#if defined(__aarch64__)
#include "preload/cpu/aarch64.h"
#else
#include "preload/cpu/x86_64.h"
#endif

namespace layertrace::cpu {

bool Ring::peek(Sample& sample, std::uint64_t& lost) {
  for (; page->data_tail != __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE); pop()) {
    std::uint64_t at = page->data_tail;
    const auto next = [&] { return word((at += sizeof at) - sizeof at); };
    const auto header = std::bit_cast<perf_event_header>(next());
    if (header.type == PERF_RECORD_LOST) lost += word(at + sizeof at);
    if (header.type != PERF_RECORD_SAMPLE) continue;

    const std::uint64_t ids = next();
    sample = {static_cast<int>(ids), static_cast<int>(ids >> 32U), next(),
              (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL};
    if (next() != PERF_SAMPLE_REGS_ABI_64) return true;
    for (const auto member : kRegisters) sample.cursor.*member = next();
    const std::uint64_t room = next();
    sample.stack_at = at;
    sample.stack_bytes = room == 0 ? 0 : word(at + room);
    return true;
  }
  return false;
}

void Ring::pop() const {
  const auto header = std::bit_cast<perf_event_header>(word(page->data_tail));
  __atomic_store_n(&page->data_tail, page->data_tail + header.size, __ATOMIC_RELEASE);
}

Rings::Refusal Rings::open(std::uint64_t period_ns) {
  attributes_.size = sizeof attributes_;
  attributes_.type = PERF_TYPE_SOFTWARE;
  attributes_.config = PERF_COUNT_SW_CPU_CLOCK;
  attributes_.sample_period = period_ns;
  attributes_.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes_.sample_regs_user = kRegisterMask;
  attributes_.sample_stack_user = kStackBytes;
  attributes_.inherit = attributes_.inherit_thread = attributes_.use_clockid = attributes_.exclude_hv = 1;
  attributes_.clockid = CLOCK_MONOTONIC;
  if (const long error = negotiate(); error != 0)
    return error == EACCES || error == EPERM ? Refusal::kForbidden : Refusal::kUnsupported;

  // Any CPU that may exist, since the program's affinity can change. The first beyond them is invalid.
  for (; cpus_ < rings_.size(); ++cpus_) {
    const long descriptor = open_clock(cpus_);
    if (descriptor == -EINVAL) break;
    if (descriptor >= 0) sys::call(SYS_close, descriptor);
  }

  // Linux lets a user lock 512 KiB for each CPU, and RLIMIT_MEMLOCK beyond that.
  constexpr std::size_t kUsualBytes = 512U << 10U;
  constexpr std::size_t kMostBytesInAll = 64U << 20U;
  constexpr std::uint64_t kWantedNs = 250'000'000;
  const std::size_t wanted = std::bit_ceil(kWantedNs / period_ns * kStackBytes);
  bytes_ = std::max(std::min(wanted, std::bit_floor(kMostBytesInAll / cpus_)), kUsualBytes);
  for (; bytes_ >= 4 * kStackBytes; bytes_ /= 2) {
    if (map_all()) return Refusal::kNone;
    for (const Ring& ring : all()) sys::unmap_memory(ring.page, sys::page_bytes() + bytes_);
    count_ = 0;
  }
  return Refusal::kNoLockedMemory;
}

long Rings::open_clock(std::size_t cpu) const {
  return sys::call(SYS_perf_event_open, &attributes_, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/// Asks for less until the kernel agrees. Returns zero or an error.
long Rings::negotiate() {
  for (;;) {
    const long descriptor = open_clock(0);
    if (descriptor >= 0) {
      sys::call(SYS_close, descriptor);
      return 0;
    }
    if (descriptor == -EINVAL && attributes_.inherit_thread != 0) {
      attributes_.inherit_thread = 0;  // before Linux 5.13; other processes' samples are then passed over
    } else if ((descriptor == -EACCES || descriptor == -EPERM) && attributes_.exclude_kernel == 0) {
      attributes_.exclude_kernel = 1;
    } else {
      return -descriptor;
    }
  }
}

bool Rings::map_all() {
  for (std::size_t cpu = 0; cpu < cpus_; ++cpu) {
    const long descriptor = open_clock(cpu);
    if (descriptor == -ENODEV) continue;  // it is offline
    const long address =
        sys::call(SYS_mmap, nullptr, sys::page_bytes() + bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (descriptor >= 0) sys::call(SYS_close, descriptor);
    if (address < 0) return false;
    rings_[count_++].page = reinterpret_cast<perf_event_mmap_page*>(address);
  }
  return true;
}

}  // namespace layertrace::cpu
