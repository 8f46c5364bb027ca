#include "analyzer/model/event_bus.h"

namespace layertrace {

void EventBus::add(std::size_t slot, Listener listener) {
  if (slot >= slot_count_) listeners_.resize(slot_count_ = slot + 1);
  listeners_[slot].push_back(listener);
}

}  // namespace layertrace
