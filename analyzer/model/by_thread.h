#pragma once

#include <array>
#include <unordered_map>

#include "analyzer/model/ids.h"

namespace layertrace {

/// A state for each thread, quick enough to look up for every event. References last until it is cleared.
template <class State>
class ByThread {
 public:
  ByThread() = default;
  ByThread(const ByThread&) = delete;
  ByThread& operator=(const ByThread&) = delete;

  State& operator[](ThreadId thread) {
    Recent& recent = recent_[index_of(thread) % recent_.size()];
    if (recent.state == nullptr || recent.thread != thread) [[unlikely]] {
      recent = {thread, &find(thread)};
    }
    return *recent.state;
  }

  void clear() {
    all_.clear();
    recent_ = {};
  }

 private:
  struct Recent {
    ThreadId thread;
    State* state;
  };

  [[gnu::noinline]] State& find(ThreadId thread) { return all_[thread]; }

  std::array<Recent, 64> recent_{};
  std::unordered_map<ThreadId, State> all_;
};

}  // namespace layertrace
