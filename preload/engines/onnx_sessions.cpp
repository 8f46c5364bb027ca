#include "preload/engines/onnx_sessions.h"

#include <charconv>

#include "preload/engines/adapter.h"
#include "preload/engines/onnx_output.h"
#include "preload/hooks/stand_in.h"
#include "preload/libraries/handle_table.h"
#include "preload/runtime/environment.h"

namespace layertrace::engines::onnx {
namespace {

using Event = schema::ProfileEvent;
using Obstacle = schema::ProfileObstacle;

// A sweep takes a few milliseconds. Without one, memory grows by 8 bytes for each parallel loop.
constexpr std::uint64_t kRunsBetweenSweeps = 1024;
constexpr std::uint64_t kLeastNsBetweenSweeps = 1'000'000'000;
constexpr std::uint64_t kMostNsBetweenSweeps = 60'000'000'000;

constexpr std::uint64_t kProfiledBit = 1;

// The profiler allocates some 50 blocks within the time that it gives each node. Their stacks would swell that time.
constexpr std::size_t kLargestOfProfilers = 2048;

struct Tracked {
  std::uint64_t id = 0;
  Obstacle obstacle = Obstacle::kNotReached;
  Profile* profile = nullptr;
  bool needs_sweeps = false;
  std::atomic<const void*> described_in = nullptr;
  std::uint64_t model_size = 0;
  sys::Text path;
};

struct PerThread {
  // Of the session that it is making.
  Obstacle obstacle = Obstacle::kNotReached;
  Profile* profile = nullptr;
  bool needs_sweeps = false;
  // Since the last sweep.
  std::uint64_t runs = 0;
  std::uint64_t run_ns = 0;
};

constinit libraries::HandleTable<Tracked> sessions;
constinit libraries::HandleTable<PerThread> threads;
constinit std::atomic<std::uint64_t> last_id = 0;

// None is used twice, which bounds the cost to a program that makes a session for each request.
constinit std::array<Profile, 64> profiles;
constinit std::atomic<std::size_t> profiles_asked_for = 0;

PerThread* this_thread() { return threads.find_or_add(runtime::current_thread()); }

std::FILE* stand_in_for_profile(std::string_view path) {
  const PerThread* thread = path.starts_with(kProfilePrefix) ? this_thread() : nullptr;
  return thread == nullptr || thread->profile == nullptr ? nullptr : thread->profile->open_stream();
}

/// A profiled session that fails to load logs this as an error, and no option silences it alone.
bool is_about_our_profile(std::string_view text) {
  const PerThread* thread = threads.find(runtime::current_thread());
  return thread != nullptr && thread->profile != nullptr &&
         text.find("Could not write a profile because no model was loaded") != std::string_view::npos;
}

Obstacle obstacle_in(const Settings& settings) {
  // That variable lets a model file switch profiling on.
  if (settings.profiles || runtime::flag("ORT_LOAD_CONFIG_FROM_MODEL")) return Obstacle::kProgramsOwn;
  if (settings.is_parallel) return Obstacle::kParallelMode;
  // A pool fails a loop if its profiling is switched on meanwhile, as another session's first run would do.
  if (settings.shares_threads && detail() != Detail::kOperators) return Obstacle::kSharedThreads;
  return Obstacle::kNone;
}

/// Once in each stream.
void describe(Tracked& session) {
  const void* stream = runtime::current_session();
  if (session.described_in == stream || session.described_in.exchange(stream) == stream) return;
  record({Event::kModel, session.id, 0, session.model_size, session.obstacle}, session.path.view());
  if (session.profile != nullptr) record_pieces(Event::kOutline, session.id, session.profile->outline.text());
}

void skip_stacks_below(std::size_t size) {
  if (runtime::Thread* thread = runtime::current_thread()) thread->stackless_below = size;
}

bool is_sweep_due(std::uint64_t run_ns) {
  PerThread* thread = this_thread();
  if (thread == nullptr) return false;
  thread->run_ns += run_ns;
  if (thread->run_ns < (++thread->runs < kRunsBetweenSweeps ? kMostNsBetweenSweeps : kLeastNsBetweenSweeps))
    return false;
  thread->runs = thread->run_ns = 0;
  return true;
}

}  // namespace

bool is_known_version(std::string_view version) {
  // 1.16 added RunAsync. Some time after 1.63, the table may outgrow our copy.
  constexpr unsigned kOldest = 16, kNewest = 63;
  unsigned minor = 0;
  if (version.starts_with("1.")) std::from_chars(version.begin() + 2, version.end(), minor);
  return minor >= kOldest && minor <= kNewest;
}

bool begin_creating(const Settings& settings) {
  PerThread* thread = this_thread();
  if (thread == nullptr) return false;
  thread->obstacle = obstacle_in(settings);
  if (thread->obstacle != Obstacle::kNone) return false;
  const std::size_t index = profiles_asked_for++;
  if (index >= profiles.size()) {
    thread->obstacle = Obstacle::kTooManySessions;
    return false;
  }
  thread->profile = &profiles[index];
  thread->needs_sweeps = !settings.has_one_thread || settings.shares_threads;
  hooks::stand_in = stand_in_for_profile;
  hooks::is_about_adapter = is_about_our_profile;
  return true;
}

void end_creating(const void* session, const Model& model) {
  PerThread* thread = this_thread();
  if (thread == nullptr) return;
  Profile* profile = std::exchange(thread->profile, nullptr);
  sessions.forget(session);
  Tracked* tracked = sessions.find_or_add(session);
  if (tracked == nullptr) return profile == nullptr ? void() : profile->abandon();
  tracked->id = ++last_id;
  if (profile != nullptr) profile->session_id = tracked->id;
  tracked->obstacle = profile != nullptr && !profile->has_stream() ? Obstacle::kNotReached : thread->obstacle;
  tracked->profile = profile;
  tracked->needs_sweeps = profile != nullptr && thread->needs_sweeps;
  tracked->model_size = size_of(model);
  if (model.path != nullptr) tracked->path.make_absolute(model.path);
  if (profile != nullptr) profile->outline.read(model);
}

void forget(const void* session) { sessions.forget(session); }

Profile* profile_of(const void* session) {
  const Tracked* tracked = sessions.find(session);
  return tracked == nullptr ? nullptr : tracked->profile;
}

std::span<Profile> all_profiles() { return profiles; }

Ticket begin_run(const void* session, std::uint64_t waited_ns, bool is_async) {
  Tracked* tracked = sessions.find(session);
  auto admission = Profile::Admission::kNotProfiled;
  if (tracked != nullptr) {
    describe(*tracked);
    // The runs that may be profiled are few, so none is spent during a pause.
    if (tracked->profile != nullptr && runtime::is_wanted(schema::kRanges))
      admission = tracked->profile->admit(waited_ns, is_async);
  }
  if (admission == Profile::Admission::kWait) return {};
  const bool is_profiled = admission == Profile::Admission::kProfiled;
  const std::uint64_t now = sys::Clock::unix_ns();
  if (!is_async) record({Event::kRunBegin, tracked == nullptr ? 0 : tracked->id, is_profiled ? now : 0});
  if (!is_async && is_profiled) skip_stacks_below(kLargestOfProfilers);
  return Ticket{(now & ~kProfiledBit) | (is_profiled ? kProfiledBit : 0)};
}

unsigned end_run(const void* session, Ticket ticket, bool is_async) {
  const auto began = static_cast<std::uint64_t>(ticket);
  const bool is_profiled = (began & kProfiledBit) != 0;
  if (!is_async && is_profiled) skip_stacks_below(0);
  const std::uint64_t now = std::max(sys::Clock::unix_ns(), began);
  const Tracked* tracked = sessions.find(session);
  const std::uint64_t id = tracked == nullptr ? 0 : tracked->id;
  record({is_async ? Event::kAsyncRunEnd : Event::kRunEnd, id, is_profiled ? now : 0, is_async ? now - began : 0});
  if (tracked == nullptr || tracked->profile == nullptr) return 0;
  if (is_profiled) return tracked->profile->release(began, now) ? kEndProfile : 0U;
  return tracked->needs_sweeps && is_sweep_due(now - began) ? kSweep : 0U;
}

}  // namespace layertrace::engines::onnx
