#pragma once

#include <algorithm>
#include <map>

#include "analyzer/model/gpu_events.h"

namespace layertrace::query {

/// An importer gives the largest to a call that had none.
constexpr bool is_known(Correlation id) { return id != 0 && id != ~Correlation{0}; }

/// Carries a note from the beginning of a CUDA call to its end, which has its name but not its correlation.
template <class Note>
class OpenCalls {
 public:
  void begin(const ApiCallBegan& call, Note note) {
    std::vector<Begun>& begun = threads_[call.thread];
    // Calls inside another begin, and are never heard of again.
    std::erase_if(begun, [&](const Begun& earlier) { return earlier.end < call.time; });
    begun.push_back({call.time, call.time + call.duration.value_or(0), std::move(note)});
  }

  std::optional<Note> end(const ApiCall& call) {
    std::vector<Begun>& begun = threads_[call.thread];
    const auto own = std::ranges::find_if(
        begun, [&](const Begun& one) { return one.start == call.time - call.duration && one.end == call.time; });
    if (own == begun.end()) return {};
    Note note = std::move(own->note);
    begun.erase(own);
    return note;
  }

  void clear() { threads_.clear(); }

 private:
  struct Begun {
    Nanos start;
    Nanos end;
    Note note;
  };

  std::map<ThreadId, std::vector<Begun>> threads_;
};

}  // namespace layertrace::query
