#pragma once

#include <map>

#include "analyzer/derive/blocks.h"
#include "analyzer/model/event_bus.h"

namespace layertrace::derive {

/// Follows mappings, which can be unmapped or replaced a page at a time. Sizes are the lengths that were asked for.
class MappingLedger {
 public:
  explicit MappingLedger(EventBus& bus);

  void end_process() { mappings_.clear(); }

 private:
  struct Mapping {
    std::uint64_t end;
    Nanos born;
    StackId stack;
    bool for_tool;
  };

  void on_allocation(const Allocation& event);

  /// Returns whether the range held anything.
  bool remove(Nanos time, std::uint64_t start, std::uint64_t size);

  const EventBus& bus_;
  const Process* process_ = nullptr;
  std::map<std::uint64_t, Mapping> mappings_;  // by start
};

}  // namespace layertrace::derive
