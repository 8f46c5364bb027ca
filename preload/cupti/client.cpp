#include "preload/cupti/client.h"

#include <cerrno>
#include <cstdlib>

#include "preload/cupti/buffers.h"
#include "preload/cupti/callbacks.h"
#include "preload/cupti/library.h"
#include "preload/cupti/nvml.h"
#include "preload/cupti/output.h"
#include "preload/cupti/raw_dump.h"
#include "preload/cupti/service_thread.h"
#include "preload/runtime/ending.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/tool_threads.h"

namespace layertrace::cupti {
namespace {

using abi::Activity;
using abi::Result;
using Event = schema::GpuTracingEvent;

// How long the program may be kept waiting for a flush. The short one is for what a signal handler may call.
constexpr std::int64_t kLongPatienceNs = 20'000'000'000;
constexpr std::int64_t kShortPatienceNs = 2'000'000'000;

struct WantedKind {
  Activity kind;
  std::string_view name;
};

// Not KERNEL, which would run kernels one at a time, nor GRAPH_TRACE, which would hide those inside graphs.
constexpr auto kKinds = std::to_array<WantedKind>({{Activity::kConcurrentKernel, "kernels"},
                                                   {Activity::kCopy, "copies"},
                                                   {Activity::kPeerCopy, "copies between GPUs"},
                                                   {Activity::kSet, "sets"},
                                                   {Activity::kRuntime, "runtime calls"},
                                                   {Activity::kDriver, "driver calls"},
                                                   {Activity::kSynchronization, "synchronisations"},
                                                   {Activity::kOverhead, "overheads"},
                                                   {Activity::kDevice, "devices"},
                                                   {Activity::kContext, "contexts"}});

constinit std::atomic<bool> tracing = false;
constinit std::atomic<bool> ended = false;
constinit std::atomic<const char*> rival = nullptr;  // the first CUPTI function that another client called
constinit abi::Subscriber subscriber = nullptr;
constinit ServiceThread service;
// Apart, since loading NVML waits for the loader, whose lock a thread that is waiting for a flush may hold.
constinit ServiceThread sampler;

bool check(Result result, std::string_view step) {
  if (result == Result::kSuccess) return true;
  const char* meaning = nullptr;
  library.get_result_string(result, &meaning);
  output.note(Event::kFailed, (library.path << ": " << step << " gave " << sys::readable_text(meaning)).view());
  return false;
}

Result enable(Activity kind) {
  // Devices and contexts may be older than this call.
  const bool may_exist = kind == Activity::kDevice || kind == Activity::kContext;
  if (may_exist && library.enable_and_dump != nullptr && library.enable_and_dump(kind) == Result::kSuccess)
    return Result::kSuccess;
  return library.enable(kind);
}

/// Must follow the enabling of the calls' kinds, which would undo it.
void mute_getters() {
  if (library.enable_runtime_function == nullptr || library.enable_driver_function == nullptr) return;
  for (abi::U32 id = 1; id < kFunctionIdLimit; ++id) {
    if (role_of(abi::Domain::kRuntime, id) == Role::kGetter) library.enable_runtime_function(id, 0);
    if (role_of(abi::Domain::kDriver, id) == Role::kGetter) library.enable_driver_function(id, 0);
  }
}

bool attach() {
  if (!check(library.subscribe(&subscriber, on_callback, nullptr), "cuptiSubscribe")) return false;
  library.enable_domain(1, subscriber, abi::Domain::kState);
  learn_roles();
  start_dump();
  output.write_clock();
  if (!check(library.set_thread_id_type(abi::kSystemThreadIds), "cuptiSetThreadIdType") ||
      !check(library.register_buffers(hand_out_buffer, take_back_buffer), "cuptiActivityRegisterCallbacks") ||
      !check(enable(kKinds.front().kind), "cuptiActivityEnable")) {
    library.unsubscribe(subscriber);
    return false;
  }
  for (const auto& [kind, name] : std::span(kKinds).subspan(1)) {
    if (enable(kind) != Result::kSuccess) output.note(Event::kKindRefused, name);
  }
  if (is_dumping()) library.enable(Activity::kMemory);
  mute_getters();
  enable_callbacks(subscriber);
  output.note(Event::kStarted, library.path.view());
  return true;
}

/// Neither kind waits for the GPU. A forced one gives up the times of work that is still running.
bool flush(abi::U32 flags) {
  output.write_clock();
  const bool flushed = library.flush(flags) == Result::kSuccess;
  count_dropped_records(nullptr, 0);
  return flushed;
}

// ---- The service thread's jobs

void tick() {
  constexpr unsigned kTicksInAFlush = 4;
  static constinit unsigned ticks = 0;
  if (ended) return;
  if (tracing && ticks++ % kTicksInAFlush == 0) {
    flush(0);
  } else if (tracing) {
    output.write_clock();
  }
}

void sample() {
  if (!ended) sample_devices();
}

void flush_everything() {
  if (tracing && !ended && flush(abi::kFlushForced)) output.note(Event::kFlushed);
}

void end() {
  flush_everything();
  ended = true;
}

void detach() {
  if (ended || !tracing.exchange(false)) return;
  output.note(Event::kYielded, rival.load());
  // Disabled first, so that no buffer of ours is opened after the flush and then handed to the other client.
  for (const WantedKind& wanted : kKinds) library.disable(wanted.kind);
  if (is_dumping()) library.disable(Activity::kMemory);
  if (flush(abi::kFlushForced)) output.note(Event::kFlushed);
  library.set_thread_id_type(abi::kDefaultThreadIds);
  library.unsubscribe(subscriber);
}

// ----

void at_exit() {
  if (!output.is_open()) return;
  service.run(end, kLongPatienceNs);
  ended = true;
  sampler.run([] {}, ServiceThread::kTickNs);  // so that it is out of NVML when that is torn down
}

void before_abrupt_end() {
  if (is_tracing() && !ended) service.run(flush_everything, kShortPatienceNs);
}

void start_tracing() {
  if (const char* function = rival) return output.note(Event::kYielded, function);
  if (!library.load()) return output.note(Event::kNotFound, library.path.view());
  tracing = attach();
}

}  // namespace

void start() {
  static constinit std::atomic<bool> started = false;
  runtime::Session* session = runtime::current_session();
  if (session == nullptr || started.exchange(true) || !output.open(*session)) return;
  const int saved_errno = errno;
  const runtime::ToolWork work;
  const runtime::StartingToolThreads starting;
  start_tracing();
  if (!tracing) watch_all_devices();
  if (tracing) service.start("layertrace", tick);
  if (!runtime::flag(runtime::kNoNvmlVariable)) sampler.start("layertrace-nvml", sample);
  // Registered now, it runs before the destructors of the runtime and of CUPTI.
  std::atexit(at_exit);
  runtime::collect_before_ending(before_abrupt_end);
  runtime::clear_loader_error();
  errno = saved_errno;
}

bool is_tracing() { return tracing.load(std::memory_order_relaxed) && output.is_open(); }

bool has_ended() { return ended.load(std::memory_order_relaxed); }

void record_starting_call(std::string_view function, int error, schema::Ticks duration) {
  abi::U64 end = 0;
  library.get_timestamp(&end);
  const schema::ClockReading clock = output.session().recorder.stream().read_clock();
  const auto ns = static_cast<std::int64_t>(static_cast<double>(duration) * static_cast<double>(clock.ns) /
                                            static_cast<double>(clock.ticks));
  output.write(sys::SignalsBlocked(), sys::Clock::now(),
               schema::ActivityCall{{end - ns, ns},
                                    output.intern(function),
                                    static_cast<schema::Word>(sys::thread_id()),
                                    0,
                                    static_cast<schema::Word>(error)});
}

void yield_to(const char* function) {
  const char* none = nullptr;
  rival.compare_exchange_strong(none, function);
  if (is_tracing() && !service.run(detach, kLongPatienceNs)) detach();
}

void give_up(std::string_view message) {
  if (tracing.exchange(false)) output.note(Event::kFatalError, message);
}

void flush_before_context_ends() {
  if (ended) return;
  const runtime::ToolWork work;
  flush(0);
}

}  // namespace layertrace::cupti
