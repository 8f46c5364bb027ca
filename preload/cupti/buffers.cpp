#include "preload/cupti/buffers.h"

#include <cstdlib>

#include "preload/cupti/activity.h"
#include "preload/cupti/library.h"
#include "preload/cupti/output.h"
#include "preload/cupti/pause_filter.h"
#include "preload/cupti/raw_dump.h"

namespace layertrace::cupti {
namespace {

using Event = schema::GpuTracingEvent;

constexpr std::size_t kBufferBytes = 1U << 20U;

/// It grows as needed, since CUPTI may keep a buffer for each thread. Only the pages that were filled cost memory.
class Pool {
 public:
  abi::U8* take() {
    for (Slot& slot : slots_) {
      if (slot.busy.exchange(true)) continue;
      if (slot.buffer == nullptr) slot.buffer = allocate();
      if (slot.buffer == nullptr) slot.busy = false;
      return slot.buffer;
    }
    return nullptr;
  }

  /// Does nothing with a buffer of a client that came before us.
  void give_back(const abi::U8* buffer) {
    for (Slot& slot : slots_) {
      if (slot.buffer != buffer) continue;
      slot.busy = false;
      return;
    }
  }

 private:
  struct Slot {
    std::atomic<bool> busy = false;
    std::atomic<abi::U8*> buffer = nullptr;
  };

  /// From malloc, against the shim's rule: a client that takes CUPTI over unseen is handed these, and will free them.
  static abi::U8* allocate() {
    const runtime::InsideAllocator inside;
    return static_cast<abi::U8*>(std::malloc(kBufferBytes));
  }

  std::array<Slot, 4096> slots_{};
};

constinit Pool pool;

// For an old CUPTI, which crashes if it is refused. Several threads may be writing to it, so it is never read.
alignas(8) constinit std::array<abi::U8, 64U << 10U> spare{};

void note_loss_once(std::string_view cause) {
  static constinit std::atomic<bool> noted = false;
  if (!noted.exchange(true)) output.note(Event::kUncountedLoss, cause);
}

void write_records(abi::U8* buffer, std::size_t valid_size) {
  const sys::SignalsBlocked blocked;
  const PauseFilter filter;
  ActivityWriter writer(blocked);
  abi::Record* record = nullptr;
  abi::Result result = library.next_record(buffer, valid_size, &record);
  while (result == abi::Result::kSuccess) {
    const abi::Record& current = *record;
    if (filter.keeps(current)) writer.add(current);
    result = library.next_record(buffer, valid_size, &record);
    const void* end = result == abi::Result::kSuccess ? static_cast<void*>(record) : buffer + valid_size;
    dump_record(current, end);
  }
  if (result != abi::Result::kMaxLimitReached) note_loss_once("a buffer of CUPTI's held an incomplete record");
}

}  // namespace

void hand_out_buffer(abi::U8** buffer, std::size_t* size, std::size_t* most_records) {
  *most_records = 0;
  *buffer = pool.take();
  *size = *buffer == nullptr ? 0 : kBufferBytes;
  if (*buffer == nullptr && library.version < abi::kFirstVersionToSurviveRefusal) {
    *buffer = spare.data();
    *size = spare.size();
  }
}

void take_back_buffer(void* context, abi::U32 stream, abi::U8* buffer, std::size_t /*size*/, std::size_t valid_size) {
  if (!output.is_open()) return;
  if (buffer == spare.data()) {
    note_loss_once("there was no memory for CUPTI's buffers");
  } else if (buffer != nullptr) {
    if (valid_size != 0) write_records(buffer, valid_size);
    pool.give_back(buffer);
  }
  count_dropped_records(context, stream);
}

void count_dropped_records(void* context, abi::U32 stream) {
  std::size_t dropped = 0;
  if (library.count_dropped(context, stream, &dropped) == abi::Result::kSuccess && dropped != 0)
    output.session().recorder.count_loss(schema::LossCounter::kCuptiDropped, dropped);
}

}  // namespace layertrace::cupti
