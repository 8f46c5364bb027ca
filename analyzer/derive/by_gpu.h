#pragma once

#include <deque>
#include <map>
#include <string>

#include "analyzer/model/gpu_events.h"

namespace layertrace::derive {

/// A state for each GPU of a report. Processes may number one GPU differently, so it is known by its host and UUID.
/// Without a UUID, each process's is taken for its own.
template <class State>
class ByGpu {
 public:
  /// A new one is made of the arguments. References last.
  State& of(const Process& process, DeviceIndex index) {
    State*& state = by_index_[{&process, index}];
    if (state != nullptr) return *state;
    const auto device = process.gpu.devices.find(index);
    const bool has_uuid = device != process.gpu.devices.end() && !device->second.uuid.empty();
    State*& shared = has_uuid ? by_uuid_[{process.host, device->second.uuid}] : state;
    if (shared == nullptr) shared = &all_.emplace_back(State{&process, index});
    return *(state = shared);
  }

  /// In the order in which they were first asked for.
  std::deque<State>& all() { return all_; }

 private:
  std::deque<State> all_;
  std::map<std::pair<const Process*, DeviceIndex>, State*> by_index_;
  std::map<std::pair<std::string, std::string>, State*> by_uuid_;  // with the host
};

}  // namespace layertrace::derive
