#include "preload/runtime/sampler.h"

#include <utility>

#include "preload/runtime/environment.h"
#include "preload/runtime/session.h"
#include "schema/engine_records.h"
#include "schema/interval.h"

namespace layertrace::runtime {
namespace {

using schema::SampleOccasion;

struct Pace {
  std::uint64_t interval_ns = 100'000'000;  // zero for off
  bool is_default = true;
  bool was_read = false;
};

// A forked child inherits these.
constinit Pace pace;
constinit std::array<std::atomic<void (*)(const SamplingRound&)>, 4> jobs{};

void read_pace(Session& session) {
  pace.was_read = true;
  const std::string_view setting = variable(kSystemIntervalVariable);
  if (setting.empty()) return;
  if (const auto interval = schema::parse_interval_ns(setting)) {
    pace.interval_ns = *interval;
    pace.is_default = false;
    return;
  }
  record::Dictionary::Writer writer(session.dictionary);
  writer.define(schema::EngineNote{
      1, writer.intern("bad_setting"),
      writer.intern("LAYERTRACE_SYSTEM_INTERVAL was ignored: it needs off, or a whole number of ms or s.")});
}

/// Unlike the time that passes, this does not grow when the thread is preempted.
std::uint64_t thread_cpu_ns() {
  timespec time{};
  sys::call(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000ULL + time.tv_nsec;
}

}  // namespace

void add_sampling_job(void (*job)(const SamplingRound&)) {
  const auto free = std::ranges::find_if(jobs, [](const auto& slot) { return slot == nullptr; });
  if (free != jobs.end()) *free = job;
}

void Sampler::open(const sys::SignalsBlocked& blocked) {
  if (!pace.was_read) read_pace(session_);
  if (pace.interval_ns != 0) reader_.open(blocked);
}

void Sampler::start(const sys::SignalsBlocked& blocked, record::Lane& lane) {
  if (pace.interval_ns == 0 || started_.exchange(true)) return;
  // Stamped at tick 0, since the hook that is starting the session may have read the clock already.
  run(blocked, SampleOccasion::kStart, lane, session_.recorder.stream().origin_ticks());
  session_.recorder.set_alarm(blocked, on_alarm, pace.interval_ns);
}

void Sampler::end(record::Lane& lane) { run(sys::SignalsBlocked(), SampleOccasion::kEnd, lane, sys::Clock::now()); }

void Sampler::sample_edge(record::Lane& lane, schema::Ticks now) {
  const sys::SignalsBlocked blocked;
  if (!session_.recorder.gate().is_recording()) return;
  --edges_left_;
  // A signal handler may have forked just now.
  if (pace.interval_ns != 0 && !session_.recorder.failed()) on_alarm(blocked, lane, now);
}

void Sampler::on_alarm(const sys::SignalsBlocked& blocked, record::Lane& lane, schema::Ticks now) {
  // Some of the files cost more with every thread, core or cgroup. This keeps them to a thousandth of a core.
  constexpr std::uint64_t kIntervalOverCost = 1000;
  Session& session = *thread_flags.session;
  const schema::Ticks start = sys::Clock::now();
  const std::uint64_t cost = session.sampler.run(blocked, SampleOccasion::kInterval, lane, now);
  session.recorder.set_alarm(blocked, on_alarm,
                             std::max(pace.interval_ns, pace.is_default ? cost * kIntervalOverCost : 0));
  session.recorder.append(lane, now, schema::Stall{sys::Clock::now() - start});
}

std::uint64_t Sampler::run(const sys::SignalsBlocked& blocked, SampleOccasion occasion, record::Lane& lane,
                           schema::Ticks time) {
  // What the last round appends may set off the alarm, which must not wait for it.
  if (occasion == SampleOccasion::kEnd) {
    mutex_.lock(blocked);
  } else if (!mutex_.try_lock(blocked)) {
    return 0;
  }
  const SamplingRound round{occasion, blocked, session_, session_.recorder, lane, time};
  std::uint64_t cost = 0;
  if (pace.interval_ns != 0 && session_.recorder.gate().is_recording()) {
    const std::uint64_t before = thread_cpu_ns();
    schema::SystemSample sample = reader_.read(blocked);
    cost = thread_cpu_ns() - before;
    sample.occasion = occasion;
    if (occasion == SampleOccasion::kStart) {
      const schema::Ticks began = std::exchange(thread_flags.fork_began, 0);
      sample.since_fork = began != 0 && began < time ? time - began : 0;
    }
    round.append(sample);
  }
  for (const auto& slot : jobs) {
    if (const auto job = slot.load(); job != nullptr && occasion != SampleOccasion::kStart) job(round);
  }
  mutex_.unlock();
  return cost;
}

}  // namespace layertrace::runtime
