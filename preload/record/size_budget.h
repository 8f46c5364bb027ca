#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace layertrace::record {

/// Counts the bytes of a capture's streams against the size cap.
class SizeBudget {
 public:
  void limit_to(std::uint64_t bytes) { limit_ = bytes; }

  /// Counts together with the capture's other processes, in a small file that all of them map. If that cannot be
  /// had, this process counts alone.
  void share(const char* path);

  /// For a forked child, which has its parent's mapping.
  void share_with(const SizeBudget& parents) {
    if (parents.spent_ != &parents.alone_) spent_ = parents.spent_;
  }

  void spend(std::uint64_t bytes) { std::atomic_ref(*spent_).fetch_add(bytes, std::memory_order_relaxed); }

  /// Whether `pending` more bytes would reach the cap. They are taken to be half of it at most.
  bool is_spent(std::uint64_t pending) const {
    return limit_ != 0 &&
           std::atomic_ref(*spent_).load(std::memory_order_relaxed) + std::min(pending, limit_ / 2) >= limit_;
  }

 private:
  std::uint64_t limit_ = 0;
  std::uint64_t alone_ = 0;
  std::uint64_t* spent_ = &alone_;
};

}  // namespace layertrace::record
