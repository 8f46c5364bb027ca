#include "preload/record/gate.h"

#include <algorithm>
#include <utility>

#include "preload/record/recorder.h"
#include "schema/settings.h"

namespace layertrace::record {
namespace {

using schema::SwitchCause;
using schema::SwitchRequest;

constexpr std::uint64_t kPollNs = 250'000'000;

SwitchCause cause_of(const SwitchRequest& request) {
  return request.is_from_outside != 0 ? SwitchCause::kRequest : SwitchCause::kSchedule;
}

std::uint32_t subjects_without(schema::Word left_out) {
  schema::Word subjects = (schema::kChoosableSubjects & ~left_out) | schema::kSamples;
  // A file is also read by mapping it. BLAS gives layers, and NVIDIA's libraries explain kernels.
  if ((subjects & schema::kFiles) != 0) subjects |= schema::kMappings;
  if ((subjects & (schema::kRanges | schema::kCudaRuntime)) != 0) subjects |= schema::kLibraries;
  return subjects;
}

}  // namespace

schema::Ticks Gate::Now::ticks_at(std::uint64_t other_unix_ns) const {
  const double ns = other_unix_ns < unix_ns ? -static_cast<double>(unix_ns - other_unix_ns)
                                            : static_cast<double>(other_unix_ns - unix_ns);
  const double rate = static_cast<double>(clock.ticks + 1) / static_cast<double>(clock.ns + 1);
  return static_cast<schema::Ticks>(std::max(static_cast<double>(clock.ticks) + ns * rate, 0.0));
}

void Gate::open(const sys::SignalsBlocked& blocked, const Settings& settings, SwitchRequest inherited) {
  settings_ = settings;
  word_ = &recorder_.spool().gate_word();
  const sys::Lock lock(recorder_.definitions_mutex(), blocked);
  adopt(inherited.asked_ns != 0 ? inherited : settings.schedule);
  settle(blocked, true);
}

bool Gate::wants_after_look(schema::Word subject, Lane& lane) {
  // Reading the clock costs more than a paused call should, so a thread skips more calls the longer it stays busy.
  constexpr schema::Ticks kBusyTicks = 1U << 17U;
  constexpr int kLongestStride = 64;
  const schema::Ticks now = sys::Clock::now();
  const bool is_busy = now - std::exchange(lane.last_look, now) < kBusyTicks;
  lane.calls_until_look = lane.stride = is_busy ? std::min(2 * lane.stride, kLongestStride) : 1;
  if (has(kNews) || now >= next_look_.load(std::memory_order_relaxed)) look();
  return has(subject);
}

void Gate::look() {
  const auto is_due = [this] { return has(kNews) || sys::Clock::now() >= next_look_.load(std::memory_order_relaxed); };
  if (!is_due()) return;
  const sys::SignalsBlocked blocked;
  if (recorder_.is_disowned()) return;
  const sys::Lock lock(recorder_.definitions_mutex(), blocked);
  if (is_due()) settle(blocked, false);
}

void Gate::adopt(SwitchRequest request) {
  if (request.until_ns == 0)
    request.until_ns = settings_.duration_ns == 0 ? kNever : std::min(request.from_ns + settings_.duration_ns, kNever);
  request_ = request;
}

void Gate::settle(const sys::SignalsBlocked& blocked, bool is_first) {
  Spool& spool = recorder_.spool();
  // Until the new state is published, other threads must come and wait for it, and not go by the old one.
  word().fetch_or(kAttention);
  word().fetch_and(~schema::SpoolHeader::kBell);
  const SwitchRequest heard = spool.request(blocked);
  const Now now{recorder_.stream().read_clock(), sys::Clock::unix_ns()};
  const auto pause_if_over = [&] {
    if (now.unix_ns >= request_.until_ns || now.unix_ns < request_.from_ns) {
      const SwitchCause cause = request_.from_ns == 0 || is_first ? cause_of(request_) : SwitchCause::kSchedule;
      turn(false, cause, is_first ? 0 : now.ticks_at(std::min(request_.until_ns, now.unix_ns)));
    }
  };

  pause_if_over();
  const bool is_new = std::exchange(last_heard_, heard).asked_ns != heard.asked_ns;
  if (is_new) {
    adopt(heard);
    // It was made on this machine or one like it, so a start that seems to lie ahead is the clocks' difference.
    request_.from_ns = std::min(request_.from_ns, now.unix_ns);
    pause_if_over();
  }
  if (recorder_.stream().is_full()) {
    is_full_ = true;
    turn(false, SwitchCause::kSizeCap, now.clock.ticks);
  }
  if (const std::uint64_t rest = recorder_.stream().take_rest(); rest != 0 && is_on_ && !settings_.waits_for_output) {
    resting_until_ = now.unix_ns + rest;
    turn(false, SwitchCause::kSlowOutput, now.clock.ticks);
  }
  if (!is_full_ && now.unix_ns >= std::max(request_.from_ns, resting_until_) && now.unix_ns < request_.until_ns) {
    // A bell is heard by the very next call, so none was missed since it rang.
    const bool missed_none = is_new && spool.is_shared() && resting_until_ == 0;
    turn(true, resting_until_ != 0 && !is_new ? SwitchCause::kSlowOutput : cause_of(request_),
         missed_none ? now.ticks_at(request_.from_ns) : now.clock.ticks);
  }
  if (now.unix_ns >= resting_until_) resting_until_ = 0;
  publish(now);
  spool.show(blocked, request_);
}

void Gate::turn(bool on, SwitchCause cause, schema::Ticks time) {
  if (std::exchange(is_on_, on) == on) return;
  last_turn_ = std::max(time, last_turn_);
  if (!on) paused_at_ = recorder_.stream().origin_ticks() + last_turn_;
  recorder_.append(recorder_.definitions(), sys::Clock::now(), schema::Switch{on ? 1U : 0U, cause, last_turn_});
  // Blocks in plain memory are written as records come, and during a pause none does.
  if (!recorder_.spool().durable()) recorder_.flush();
}

void Gate::publish(const Now& now) {
  std::uint64_t next = recorder_.spool().is_shared() ? kNever : now.unix_ns + kPollNs;
  for (const std::uint64_t time : {request_.from_ns, request_.until_ns, resting_until_}) {
    if (time > now.unix_ns) next = std::min(next, time);
  }
  if (is_full_) next = kNever;
  // The rate of the ticks is known roughly at first, so a long wait is taken in parts.
  next_look_ = recorder_.stream().origin_ticks() + now.ticks_at(std::min(next, now.unix_ns + kPollNs));

  const bool is_wanted = !is_full_ && request_.from_ns <= now.unix_ns && now.unix_ns < request_.until_ns;
  std::uint32_t state = is_wanted ? subjects_without(settings_.choices.left_out) : 0;
  state |= is_full_ ? schema::SpoolHeader::kFull : kLasting;
  if (!recorder_.spool().is_shared()) state |= schema::SpoolHeader::kPolls;
  if (next != kNever) state |= kTimed;
  if (is_wanted && (!is_on_ || recorder_.failed())) state |= kLosing;
  std::uint32_t old = word().load();
  while (!word().compare_exchange_weak(old, state | (old & schema::SpoolHeader::kBell))) {
  }
}

}  // namespace layertrace::record
