#pragma once

#include "preload/engines/ggml_pass.h"

namespace layertrace::engines::ggml {

/// The leading fields of a llama_batch.
struct LlamaBatch {
  std::int32_t tokens;
  std::array<const void*, 3> contents;
  const std::int32_t* sequence_counts;
  const std::int32_t* const* sequences;
};

/// One call that runs a graph. It lies in its hook's frame and holds nothing, so that call may leave by any route.
struct Call {
  const void* real;
  const void* return_address;
  Graph* graph;
  Scheduler* scheduler = nullptr;
  /// The same for calls between which the scheduler has held on to its graph, and for no others. Zero if its creation
  /// was not seen, and so neither perhaps the callback that the program has set.
  std::uint64_t holding = 0;
};

/// What the adapter keeps for a thread. It holds string ids, so it belongs to the thread's stream.
class ThreadState {
 public:
  /// Null if the thread is not recorded.
  static ThreadState* current();

  /// False if the call is not recorded, as when it is part of another.
  bool begin(const Call& call);
  void end(bool has_succeeded);

  /// For the scheduler's callback.
  const Tensor* next_stop() const { return pass_.next_stop(); }
  void on_stop();
  void on_cancel();

  const Library& library() const { return library_; }

  const LlamaBatch* batch = nullptr;  // in the frame of the open llama_decode

 private:
  enum Note : unsigned { kUnreadable = 1, kOffCpu = 2, kUnscheduled = 4, kInferred = 8 };

  bool is_nested(const Call& call);
  bool can_read(const Call& call);
  Plan* plan_for(const Call& call, runtime::Recording& recording);
  bool runs_on_cpu(Scheduler* scheduler, const Plan& plan) const;
  std::uint64_t sequences_of(const Plan& plan) const;
  void note_once(Note which, Gravity gravity, std::string_view code, std::string_view message);

  const Call* open_ = nullptr;
  std::array<std::uint64_t, 4> inner_calls_{};  // keys of the last that ggml made of itself; a cut has two or three
  Pass pass_;
  unsigned noted_ = 0;

  std::uint64_t library_key_ = 0;
  bool is_readable_ = false;
  Library library_{};

  std::array<Plan, 8> plans_;
  std::size_t plans_made_ = 0;
  Workspace work_;
};

}  // namespace layertrace::engines::ggml
