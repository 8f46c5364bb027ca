#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <vector>

namespace layertrace {

/// Carries events and derived facts to those who asked for their type, in the order in which they asked. No place
/// has to list every type.
class EventBus {
 public:
  template <class Event, class Handler>
  void on(Handler handler) {
    if (handlers_.size() <= kSlot<Event>) handlers_.resize(kSlot<Event> + 1);
    handlers_[kSlot<Event>].emplace_back([handler](const void* event) { handler(*static_cast<const Event*>(event)); });
  }

  /// Calls `owner->method(event)` for each event of the method's type.
  template <class Owner, class Event>
  void on(Owner* owner, void (Owner::*method)(const Event&)) {
    on<Event>([owner, method](const Event& event) { (owner->*method)(event); });
  }

  template <class Event>
  void publish(const Event& event) const {
    if (kSlot<Event> >= handlers_.size()) return;
    for (const auto& handler : handlers_[kSlot<Event>]) handler(&event);
  }

 private:
  static std::size_t next_slot() {
    static std::atomic<std::size_t> slots = 0;
    return slots++;
  }

  template <class Event>
  static inline const std::size_t kSlot = next_slot();

  std::vector<std::vector<std::function<void(const void*)>>> handlers_;
};

}  // namespace layertrace
