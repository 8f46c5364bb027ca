#include "preload/engines/ggml_thread.h"

#include <bitset>

#include "preload/runtime/local_symbol.h"
#include "preload/runtime/unloading.h"
#include "preload/stack/loaded_elf.h"

namespace layertrace::engines::ggml {
namespace {

/// An exception or a longjmp leaves a pointer into a hook's frame behind, so it is checked against the stack.
bool is_in_open_frame(const void* object, const void* own_frame) {
  return object > own_frame && stack::is_inside_own_frame(reinterpret_cast<std::uintptr_t>(object)).value_or(false);
}

/// "llama" for libllama.so.0.
std::string_view engine_at(const void* return_address) {
  const link_map* module = stack::module_at(return_address);
  const std::string_view file = sys::base_name(module == nullptr ? "" : module->l_name);
  const std::string_view name = sys::from(sys::before(file, file.find_first_of(".-")), 3);
  return file.starts_with("lib") && !name.empty() && name != "ffi" ? name : "ggml";
}

/// Of one graph's tokens, or zero. llama.cpp has checked the batch by now, and may have divided it among graphs.
std::uint64_t sequences_in(const LlamaBatch& batch, std::int64_t tokens) {
  if (tokens > batch.tokens) return 0;
  if (batch.sequences == nullptr || batch.sequence_counts == nullptr) return 1;
  std::bitset<1024> seen;
  for (std::int32_t index = 0; index < batch.tokens; ++index) {
    const auto first = static_cast<std::size_t>(batch.sequence_counts[index] > 0 ? batch.sequences[index][0] : -1);
    if (first >= seen.size()) return 0;
    seen[first] = true;
  }
  const auto count = static_cast<std::int64_t>(seen.count());
  if (count == batch.tokens) return tokens;
  return count == 1 || tokens == batch.tokens ? count : 0;
}

/// A sequence's positions count upwards, whereas the beams of a search all have the same one. Zero if they cannot be
/// read.
std::uint64_t runs_in(const Tensor& positions, const Library& library) {
  if (positions.buffer == nullptr || positions.data == nullptr || positions.view_of != nullptr ||
      (positions.flags & Tensor::kInput) == 0 || !library.is_in_host_memory(positions.buffer)) {
    return 0;
  }
  const auto* values = static_cast<const std::uint32_t*>(positions.data);  // GET_ROWS takes no other type
  std::uint64_t runs = 1;
  for (std::int64_t at = 1; at < positions.elements(); ++at) runs += values[at] == values[at - 1] + 1 ? 0 : 1;
  return runs;
}

}  // namespace

ThreadState* ThreadState::current() {
  runtime::Thread* thread = runtime::current_thread();
  if (thread == nullptr) return nullptr;
  if (thread->ggml == nullptr) thread->ggml = sys::create<ThreadState>();
  return static_cast<ThreadState*>(thread->ggml);
}

void ThreadState::note_once(Note which, Gravity gravity, std::string_view code, std::string_view message) {
  if ((std::exchange(noted_, noted_ | which) & which) == 0) note(gravity, code, message);
}

bool ThreadState::is_nested(const Call& call) {
  if (open_ == nullptr || open_ <= &call) return false;
  // ggml's calls of itself come at every cut, and are too many for a walk of the stack or a search of modules.
  const auto word = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address); };
  const std::uint64_t key =
      sys::mix(sys::mix(sys::mix(0, runtime::unload_epoch), word(call.return_address)), word(call.real));
  if (std::ranges::find(inner_calls_, key) != inner_calls_.end()) return true;
  const link_map* caller = stack::module_at(call.return_address);
  if (caller != stack::module_at(call.real) && caller != stack::module_at(&runtime::unload_epoch))
    return stack::is_inside_own_frame(word(open_)).value_or(true);
  inner_calls_ = {key, inner_calls_[0], inner_calls_[1], inner_calls_[2]};
  return true;
}

bool ThreadState::can_read(const Call& call) {
  const std::uint64_t key =
      sys::mix(sys::mix(0, runtime::unload_epoch), reinterpret_cast<std::uintptr_t>(stack::module_at(call.real)));
  if (std::exchange(library_key_, key) == key) return is_readable_;
  is_readable_ = library_.load(call.real);
  if (!is_readable_) {
    work_.text.clear() << "ggml: its graphs are not recorded, as the adapter does not know how this version ("
                       << (library_.version == nullptr ? "unnumbered" : library_.version()) << ") lays them out.";
    note_once(kUnreadable, Gravity::kWarning, "ggml_unknown_version", work_.text.view());
  }
  return is_readable_;
}

Plan* ThreadState::plan_for(const Call& call, runtime::Recording& recording) {
  const std::span<Tensor* const> graph(library_.nodes(call.graph), library_.node_count(call.graph));
  for (Plan& plan : plans_) {
    if (plan.is_vouched_for(graph, call.holding)) return &plan;
  }
  const std::uint64_t key = Plan::key_of(graph);
  Plan* plan = std::ranges::find(plans_, key, &Plan::key);
  if (plan == plans_.end()) {
    plan = &plans_[plans_made_++ % plans_.size()];
    plan->vouched_holding = 0;
    plan->key = plan->make(library_, graph, engine_at(call.return_address), work_, recording) ? key : 0;
    if (plan->key == 0) recording.session().recorder.count_loss(schema::LossCounter::kNoMemory);
  }
  if (plan->key == 0 || plan->operators.empty()) return nullptr;
  plan->describe(library_, work_, recording);
  plan->vouch_for(graph, call.holding);
  return plan;
}

bool ThreadState::runs_on_cpu(Scheduler* scheduler, const Plan& plan) const {
  constexpr int kCpu = 0;
  const auto is_cpu = [&](Backend* backend) {
    Device* device = backend == nullptr ? nullptr : library_.device(backend);
    return device != nullptr &&
           (library_.device_type(device) == kCpu || library_.backend_name(backend) == std::string_view("BLAS"));
  };
  bool has_other = false;
  for (int index = library_.backend_count(scheduler); index-- > 0;)
    has_other = has_other || !is_cpu(library_.backend(scheduler, index));
  // A node with no buffer has not been placed yet, and asking about it would add to the scheduler's table.
  return !has_other || std::ranges::all_of(plan.operators, [&](const Operator& one) {
    return one.node->buffer != nullptr && is_cpu(library_.backend_of(scheduler, one.node));
  });
}

std::uint64_t ThreadState::sequences_of(const Plan& plan) const {
  const std::int64_t tokens = plan.tokens == nullptr ? 0 : plan.tokens->elements();
  if (tokens <= 1) return tokens;
  if (batch != nullptr && is_in_open_frame(batch, open_)) return sequences_in(*batch, tokens);
  return plan.positions != nullptr && plan.positions->elements() == tokens ? runs_in(*plan.positions, library_) : 0;
}

bool ThreadState::begin(const Call& call) {
  if (call.graph == nullptr || is_nested(call)) return false;
  if (open_ != nullptr) {
    open_ = nullptr;
    // When it was left is not known, so it ends with the last thing that the thread recorded.
    if (runtime::Recording recording; recording) pass_.end(recording, 0, false);
  }
  if (!can_read(call)) return false;

  const Plan* plan = nullptr;
  if (runtime::Recording recording(schema::kRanges); recording) plan = plan_for(call, recording);
  if (plan == nullptr) return false;
  Cuts cuts = detail() == Detail::kOperators ? Cuts::kAtOperators : Cuts::kAtModules;
  if (plan->modules.size() == 1 && plan->modules[0].name == schema::StringId{} && cuts == Cuts::kAtModules) {
    cuts = Cuts::kNone;
  } else if (call.holding == 0) {
    cuts = Cuts::kNone;
    note_once(kUnscheduled, Gravity::kInfo, "ggml_without_scheduler",
              "ggml: blocks and operators have no times in graphs that were run without a scheduler, or with one "
              "whose creation was not seen.");
  } else if (!runs_on_cpu(call.scheduler, *plan)) {
    cuts = Cuts::kNone;
    note_once(kOffCpu, Gravity::kInfo, "ggml_off_cpu",
              "ggml: graphs that use a GPU are not stopped, so their blocks have no host times, and a pass lasts as "
              "long as the call that submits it.");
  }
  if (plan->has_inferred_blocks) {
    note_once(kInferred, Gravity::kInfo, "ggml_blocks_inferred",
              "ggml: layers named block.N are inferred from repeats in the graph, as its weights have no block names.");
  }

  open_ = &call;
  const std::uint64_t sequences = sequences_of(*plan);
  runtime::Recording recording;
  if (recording) pass_.begin(recording, *plan, cuts, sequences);
  if (!recording) open_ = nullptr;
  return open_ != nullptr;
}

// In each of these, the thread may have become a forked child's, whose stream does not have the pass.
void ThreadState::on_stop() {
  if (runtime::Recording recording; recording && recording.thread().ggml == this) pass_.on_stop(recording);
}

void ThreadState::on_cancel() {
  if (runtime::Recording recording; recording && recording.thread().ggml == this)
    pass_.give_up(recording, sys::Clock::now());
}

void ThreadState::end(bool has_succeeded) {
  const schema::Ticks now = sys::Clock::now();
  open_ = nullptr;
  if (runtime::Recording recording; recording && recording.thread().ggml == this)
    pass_.end(recording, now, has_succeeded);
}

}  // namespace layertrace::engines::ggml
