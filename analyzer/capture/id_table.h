#pragma once

#include <vector>

#include "analyzer/model/hash_map.h"

namespace layertrace::capture {

/// From a stream's ids to the catalog's. An id whose definition was lost gives "none".
template <class From, class To>
class IdTable {
 public:
  void set(From from, To to) {
    // Ids are dense, but for those in lost chunks. A forged one must not ask for all of memory.
    constexpr std::size_t kSlotsForEach = 8;
    const auto index = static_cast<std::size_t>(from);
    if (index == 0) return;
    if (index > ++count_ * kSlotsForEach) {
      far_ids_[index] = to;
      return;
    }
    if (index >= ids_.size()) ids_.resize(index + 1);
    ids_[index] = to;
  }

  To operator[](From from) const {
    const auto index = static_cast<std::size_t>(from);
    const To near = index < ids_.size() ? ids_[index] : To{};
    return near != To{} || far_ids_.empty() ? near : find_far(index);
  }

 private:
  [[gnu::noinline]] To find_far(std::size_t index) const {
    const auto far = far_ids_.find(index);
    return far == far_ids_.end() ? To{} : far->second;
  }

  std::vector<To> ids_;
  HashMap<std::size_t, To> far_ids_;
  std::size_t count_ = 0;
};

}  // namespace layertrace::capture
