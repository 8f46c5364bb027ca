#pragma once

#include <atomic>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <vector>

#include "analyzer/model/ids.h"

namespace layertrace {

/// Such an event has a slot on the bus for each space of memory.
template <class Event>
concept HasSpace = requires(Event event) {
  event.space;
};

/// Carries events and derived facts to those who asked for their type, in the order in which they asked. No place
/// has to list every type.
class EventBus {
 public:
  template <class Event, class Handler>
  void on(Handler handler) {
    const Listener listener = keep<Event>(std::move(handler));
    for (std::size_t space = 0; space < kSlots<Event>; ++space) add(kFirstSlot<Event> + space, listener);
  }

  /// Only for the events of some spaces of memory. The heap's are most of a capture, and even a test for each shows.
  template <class Event, class Handler>
  void on(std::initializer_list<decltype(Event::space)> spaces, Handler handler) {
    const Listener listener = keep<Event>(std::move(handler));
    for (const auto space : spaces) add(kFirstSlot<Event> + index_of(space), listener);
  }

  /// Calls `owner->method(event)` for each event of the method's type.
  template <class Owner, class Event>
  void on(Owner* owner, void (Owner::*method)(const Event&)) {
    on<Event>([owner, method](const Event& event) { (owner->*method)(event); });
  }

  template <class Event>
  [[gnu::always_inline]] void publish(const Event& event) const {
    std::size_t slot = kFirstSlot<Event>;
    if constexpr (HasSpace<Event>) slot += index_of(event.space) % kSlots<Event>;
    if (slot >= slot_count_) return;
    for (const Listener& listener : listeners_[slot]) listener.call(listener.handler, &event);
  }

  /// So that a source need not decode what nobody would hear. Of spaces, it asks about the first.
  template <class Event>
  bool is_heard() const {
    return kFirstSlot<Event> < slot_count_ && !listeners_[kFirstSlot<Event>].empty();
  }

 private:
  struct Listener {
    void (*call)(const void* handler, const void* event);
    const void* handler;
  };

  template <class Event, class Handler>
  Listener keep(Handler handler) {
    const auto call = [](const void* own, const void* event) {
      (*static_cast<const Handler*>(own))(*static_cast<const Event*>(event));
    };
    const auto destroy = [](const void* own) { delete static_cast<const Handler*>(own); };
    return {call, handlers_.emplace_back(new Handler(std::move(handler)), destroy).get()};
  }

  void add(std::size_t slot, Listener listener);

  static std::size_t take_slots(std::size_t count) {
    static std::atomic<std::size_t> taken = 0;
    return taken.fetch_add(count);
  }

  template <class Event>
  static constexpr std::size_t kSlots = HasSpace<Event> ? 8 : 1;

  template <class Event>
  static inline const std::size_t kFirstSlot = take_slots(kSlots<Event>);

  std::vector<std::unique_ptr<const void, void (*)(const void*)>> handlers_;
  std::vector<std::vector<Listener>> listeners_;
  std::size_t slot_count_ = 0;  // its size, which would take a division to work out
};

}  // namespace layertrace
