// io_uring, through a shared liburing. Programs fill and empty its rings by inline code, so the rings are read, and
// never written, at each call that reaches the library. A result stays in its slot after the program has taken it.

#include "preload/hooks/uring.h"

#include "preload/hooks/async_request.h"
#include "preload/hooks/uring_abi.h"

namespace layertrace::hooks {
namespace {

using runtime::Recording;
using schema::AsyncOperation;

/// A ring on which a read or a write has been submitted. One thread may submit while another reaps.
struct RingState {
  std::atomic<const unsigned*> owner;  // its completions' head; the program's own struct may move
  std::atomic<bool> is_ready;
  std::atomic<bool> is_read_at_ending;  // by a thread that the program's own locks do not keep from its destruction
  uring::Ring::Completions completions;
  unsigned completion_shift;
  std::atomic<unsigned> completions_seen;
  std::atomic<schema::Ticks> last_look;
};

struct RingTable {
  std::atomic<std::size_t> used;
  std::array<RingState, 1024> states;
};

std::span<RingState> states_of(const runtime::Session& session) {
  auto* table = static_cast<RingTable*>(session.rings.load());
  return table == nullptr ? std::span<RingState>() : std::span(table->states).first(table->used);
}

RingState* find_state(const runtime::Session& session, const uring::Ring& ring) {
  for (RingState& state : states_of(session)) {
    if (state.owner.load(std::memory_order_acquire) == ring.completions.head && state.is_ready) return &state;
  }
  return nullptr;
}

unsigned load(const unsigned* shared) { return __atomic_load_n(shared, __ATOMIC_ACQUIRE); }

/// Null if there is no room.
RingState* add_state(runtime::Session& session, const uring::Ring& ring) {
  if (session.rings == nullptr) {
    void* fresh = sys::map_memory(sizeof(RingTable));
    if (void* none = nullptr; !session.rings.compare_exchange_strong(none, fresh))
      sys::unmap_memory(fresh, sizeof(RingTable));
  }
  auto* table = static_cast<RingTable*>(session.rings.load());
  for (std::size_t index = 0; table != nullptr && index < table->states.size(); ++index) {
    RingState& state = table->states[index];
    if (const unsigned* none = nullptr; !state.owner.compare_exchange_strong(none, ring.completions.head)) continue;
    state.completions = ring.completions;
    state.completion_shift = (ring.flags & uring::kWideCompletions) != 0 ? 1 : 0;
    state.completions_seen = load(ring.completions.tail);
    state.last_look = sys::Clock::now();
    state.is_ready = true;
    for (std::size_t used = table->used; used <= index && !table->used.compare_exchange_weak(used, index + 1);) {
    }
    return &state;
  }
  return nullptr;
}

schema::Word queue_of(const uring::Ring::Completions& completions) {
  return reinterpret_cast<std::uintptr_t>(completions.head);
}

void collect(record::Recorder& recorder, record::Lane& lane, RingState& state) {
  const uring::Ring::Completions& ring = state.completions;
  unsigned seen = state.completions_seen;
  const unsigned tail = load(ring.tail);
  const unsigned head = load(ring.head);
  const schema::Ticks now = sys::Clock::now();
  if (!state.completions_seen.compare_exchange_strong(seen, tail)) return;  // another thread has them
  const schema::Ticks unwatched = now - std::min(now, state.last_look.exchange(now));
  if (tail - seen > *ring.entries) seen = tail - *ring.entries;  // older ones have been overwritten
  for (; seen != tail; ++seen) {
    const uring::Completion& completion = ring.items[(seen & *ring.mask) << state.completion_shift];
    if ((completion.flags & uring::kMoreToCome) != 0) continue;
    const bool was_taken = static_cast<int>(head - seen) > 0;
    recorder.append(
        lane, now, schema::AsyncComplete{queue_of(ring), completion.key, completion.result, was_taken ? unwatched : 0});
  }
}

void collect(const uring::Ring& ring) {
  Recording recording(Recording::IfRefused::kIgnore);
  if (RingState* state = recording ? find_state(recording.session(), ring) : nullptr)
    collect(recording.session().recorder, recording.thread().lane, *state);
}

AsyncOperation operation_of(std::uint8_t opcode) {
  if (opcode == uring::kRead || opcode == uring::kReadVector || opcode == uring::kReadFixed)
    return AsyncOperation::kRead;
  const bool writes = opcode == uring::kWrite || opcode == uring::kWriteVector || opcode == uring::kWriteFixed;
  return writes ? AsyncOperation::kWrite : AsyncOperation::kOther;
}

/// Returns how many were recorded. Other operations are too, since their results may bear the same key.
std::uint64_t record_submissions(const uring::Ring& ring) {
  const uring::Ring::Submissions& queue = ring.submissions;
  if (queue.flushed == queue.prepared || queue.prepared - queue.flushed > *queue.entries) return 0;
  Recording recording;
  if (!recording) return 0;
  const unsigned shift = (ring.flags & uring::kWideSubmissions) != 0 ? 1 : 0;
  const auto item = [&](unsigned index) -> const uring::Submission& {
    return queue.items[(index & *queue.mask) << shift];
  };
  bool is_followed = find_state(recording.session(), ring) != nullptr;
  for (unsigned index = queue.flushed; !is_followed && index != queue.prepared; ++index) {
    if (operation_of(item(index).opcode) == AsyncOperation::kOther) continue;
    add_state(recording.session(), ring);  // without one, its requests are reported as unfinished
    is_followed = true;
  }
  if (!is_followed) return 0;
  const schema::Ticks now = sys::Clock::now();
  for (unsigned index = queue.flushed; index != queue.prepared; ++index) {
    const uring::Submission& entry = item(index);
    record_submission(
        recording, now,
        {queue_of(ring.completions), entry.key, operation_of(entry.opcode),
         (entry.flags & uring::kRegisteredFile) != 0 ? -1 : entry.descriptor, entry.offset, entry.buffer, entry.size,
         entry.opcode == uring::kReadVector || entry.opcode == uring::kWriteVector, schema::kDelegated});
  }
  return queue.prepared - queue.flushed;
}

/// Null unless its layout is the one that we know.
const uring::Ring* ring_of(std::string_view library, FirstArguments arguments) {
  const auto* ring = reinterpret_cast<const uring::Ring*>(arguments[0]);
  const bool is_known = library.starts_with("liburing") && library.find(".so.2") != std::string_view::npos;
  return is_known && ring != nullptr && (ring->flags & ~uring::kKnownSetupFlags) == 0 ? ring : nullptr;
}

template <class Call>
long submit(std::string_view library, FirstArguments arguments, Call call) {
  const uring::Ring* ring = ring_of(library, arguments);
  if (ring == nullptr) return call();
  collect(*ring);
  const std::uint64_t count = record_submissions(*ring);
  const FetchMeter meter(count != 0);
  const long result = call();
  // What the kernel did not take stays in the ring for the next call.
  if (count != 0) record_batch(meter, count);
  collect(*ring);
  return result;
}

template <class Call>
long reap(std::string_view library, FirstArguments arguments, Call call) {
  const uring::Ring* ring = ring_of(library, arguments);
  if (ring != nullptr) collect(*ring);
  const long result = call();
  if (ring != nullptr) collect(*ring);
  return result;
}

template <class Call>
long destroy(std::string_view library, FirstArguments arguments, Call call) {
  const uring::Ring* ring = ring_of(library, arguments);
  if (ring != nullptr) collect(*ring);
  const runtime::Session* session = ring == nullptr ? nullptr : runtime::current_session();
  if (RingState* state = session == nullptr ? nullptr : find_state(*session, *ring)) {
    state->is_ready = false;
    while (state->is_read_at_ending) sys::call(SYS_sched_yield);
    state->owner = nullptr;
  }
  return call();
}

}  // namespace

void collect_ring_completions(const runtime::SamplingRound& round) {
  if (round.occasion != schema::SampleOccasion::kEnd) return;
  for (RingState& state : states_of(round.session)) {
    state.is_read_at_ending = true;
    // A ring may have been unmapped with no word to liburing.
    if (state.is_ready && sys::is_readable(queue_of(state.completions))) collect(round.recorder, round.lane, state);
    state.is_read_at_ending = false;
  }
}

ASYNC_HOOK(io_uring_submit, submit)
ASYNC_HOOK(io_uring_submit_and_wait, submit)
ASYNC_HOOK(io_uring_submit_and_wait_timeout, submit)
ASYNC_HOOK(io_uring_submit_and_wait_min_timeout, submit)
ASYNC_HOOK(io_uring_submit_and_get_events, submit)
ASYNC_HOOK(__io_uring_get_cqe, reap)
ASYNC_HOOK(io_uring_wait_cqes, reap)
ASYNC_HOOK(io_uring_wait_cqe_timeout, reap)
ASYNC_HOOK(io_uring_peek_batch_cqe, reap)
ASYNC_HOOK(io_uring_get_events, reap)
ASYNC_HOOK(io_uring_queue_exit, destroy)

}  // namespace layertrace::hooks
