// ggml's ways of running a graph. On the CPU, blocks are timed through the scheduler's one callback, which we borrow
// for each pass and share with the program.

#include <tuple>

#include "preload/engines/ggml_thread.h"
#include "preload/libraries/handle_table.h"
#include "preload/libraries/library_call.h"

namespace layertrace::engines::ggml {
namespace {

using schema::Word;

std::uint64_t new_holding() {
  static constinit std::atomic<std::uint64_t> last = 0;
  return ++last;
}

struct Sharing {
  std::uint64_t holding = new_holding();  // see Call
  EvalCallback callback = nullptr;        // the program's
  void* data = nullptr;
  const Tensor* wanted = nullptr;  // by the program, since it was last told of a node
  bool is_borrowed = false;
  ThreadState* thread = nullptr;  // whose pass it is, or null once that is over
};

/// Only schedulers that were made through our hook are here. On any other, a callback may have been set unseen.
constinit libraries::HandleTable<Sharing> schedulers;

/// A scheduler runs the graph that it has allocated again and again, until it is reset or fails.
void on_letting_go(Scheduler* scheduler) {
  if (Sharing* sharing = schedulers.find(scheduler)) sharing->holding = new_holding();
}

/// The scheduler asks of each node whether to stop behind it, and tells of those at which it did. The program is asked
/// of every node, and told only of its own.
bool on_node(Tensor* node, bool is_asking, void* data) {
  Sharing& sharing = *static_cast<Sharing*>(data);
  const bool is_ours = sharing.thread != nullptr && node == sharing.thread->next_stop();
  if (is_asking) {
    const bool is_wanted = sharing.callback != nullptr && sharing.callback(node, true, sharing.data);
    sharing.wanted = is_wanted ? node : nullptr;
    return is_wanted || is_ours;
  }
  const bool goes_on =
      sharing.wanted != node || sharing.callback == nullptr || sharing.callback(node, false, sharing.data);
  if (is_ours) sharing.thread->on_stop();
  if (!goes_on && sharing.thread != nullptr) sharing.thread->on_cancel();
  return goes_on;
}

ThreadState* recorded_thread() { return detail() == Detail::kOff ? nullptr : ThreadState::current(); }

template <class Real, class... Arguments>
[[gnu::always_inline]] inline int compute(const Call& call, Real* real, Arguments... arguments) {
  if (real == nullptr) return kFailed;
  ThreadState* thread = recorded_thread();
  const bool is_recorded = thread != nullptr && thread->begin(call);
  const int status = real(arguments...);
  if (is_recorded) thread->end(status == kSuccess);
  return status;
}

int compute_scheduled(int (*real)(Scheduler*, Graph*), const void* return_address, Scheduler* scheduler, Graph* graph) {
  if (real == nullptr) return kFailed;
  ThreadState* thread = recorded_thread();
  Sharing* sharing = schedulers.find(scheduler);
  const Call call{reinterpret_cast<void*>(real), return_address, graph, scheduler,
                  sharing == nullptr ? 0 : sharing->holding};
  const auto run = [&] {
    const int status = real(scheduler, graph);
    if (status != kSuccess) on_letting_go(scheduler);
    return status;
  };
  if (thread == nullptr || !thread->begin(call)) {
    // An exception may have left it borrowed for another thread's pass.
    if (sharing != nullptr && sharing->thread != thread) sharing->thread = nullptr;
    return run();
  }
  const auto set_callback = thread->library().set_callback;
  // With any callback at all the scheduler waits for each device, so it gets ours only if there is a stop to make.
  const auto lend = [&](bool to_us) {
    if (sharing == nullptr) return;
    sharing->thread = to_us ? thread : nullptr;
    if (!std::exchange(sharing->is_borrowed, to_us) && !to_us) return;
    set_callback(scheduler, to_us ? on_node : sharing->callback, to_us ? sharing : sharing->data);
  };
  lend(thread->next_stop() != nullptr);
  const int status = run();
  thread->end(status == kSuccess);
  lend(false);
  return status;
}

/// A llama_batch is passed as a copy on the stack. This is longer than any version's, so all of it is passed on.
struct BatchOnStack {
  LlamaBatch batch;
  std::array<Word, 6> rest;
};

int run_batch(int (*real)(void*, BatchOnStack), void* context, const BatchOnStack& passed) {
  if (real == nullptr) return kFailed;
  ThreadState* thread = recorded_thread();
  const LlamaBatch batch = passed.batch;
  if (thread != nullptr) thread->batch = &batch;
  const int status = real(context, passed);
  if (thread != nullptr) thread->batch = nullptr;
  return status;
}

}  // namespace

#define CALLER __builtin_return_address(0)
#define DIRECT_CALL \
  Call { reinterpret_cast<void*>(real), CALLER, graph }

// clang-format off
// Its last parameters differ between versions, and all are integers.
LOCAL_HOOK(Scheduler*, ggml_backend_sched_new, (Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h),
           Scheduler* made = real == nullptr ? nullptr : real(a, b, c, d, e, f, g, h);
           if (Sharing* sharing = detail() == Detail::kOff ? nullptr : schedulers.find_or_add(made)) *sharing = {};
           return made;)

LOCAL_HOOK(void, ggml_backend_sched_free, (Scheduler* scheduler),
           schedulers.forget(scheduler);
           if (real != nullptr) real(scheduler);)

// The last two reset it, by a call that the compiler may have inlined.
LOCAL_HOOK(void, ggml_backend_sched_reset, (Scheduler* scheduler),
           on_letting_go(scheduler);
           if (real != nullptr) real(scheduler);)
LOCAL_HOOK(bool, ggml_backend_sched_reserve, (Scheduler* scheduler, Graph* graph),
           on_letting_go(scheduler);
           return real != nullptr && real(scheduler, graph);)
LOCAL_HOOK(void, ggml_backend_sched_reserve_size, (Scheduler* scheduler, Graph* graph, std::size_t* sizes),
           on_letting_go(scheduler);
           if (real != nullptr) real(scheduler, graph, sizes);)

LOCAL_HOOK(void, ggml_backend_sched_set_eval_callback, (Scheduler* scheduler, EvalCallback callback, void* data),
           Sharing* sharing = schedulers.find(scheduler);
           if (sharing != nullptr) std::tie(sharing->callback, sharing->data) = std::pair(callback, data);
           if (real != nullptr && (sharing == nullptr || !sharing->is_borrowed)) real(scheduler, callback, data);)

LOCAL_HOOK(int, ggml_backend_sched_graph_compute, (Scheduler* scheduler, Graph* graph),
           return compute_scheduled(real, CALLER, scheduler, graph);)
LOCAL_HOOK(int, ggml_backend_sched_graph_compute_async, (Scheduler* scheduler, Graph* graph),
           return compute_scheduled(real, CALLER, scheduler, graph);)

LOCAL_HOOK(int, ggml_backend_graph_compute, (Backend* backend, Graph* graph),
           return compute(DIRECT_CALL, real, backend, graph);)
LOCAL_HOOK(int, ggml_backend_graph_compute_async, (Backend* backend, Graph* graph),
           return compute(DIRECT_CALL, real, backend, graph);)
LOCAL_HOOK(int, ggml_graph_compute, (Graph* graph, void* plan),
           return compute(DIRECT_CALL, real, graph, plan);)
LOCAL_HOOK(int, ggml_graph_compute_with_ctx, (void* context, Graph* graph, int threads),
           return compute(DIRECT_CALL, real, context, graph, threads);)

LOCAL_HOOK(int, llama_decode, (void* context, BatchOnStack batch), return run_batch(real, context, batch);)
LOCAL_HOOK(int, llama_encode, (void* context, BatchOnStack batch), return run_batch(real, context, batch);)
// clang-format on

}  // namespace layertrace::engines::ggml
