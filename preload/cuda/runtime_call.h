#pragma once

// Hooks on the CUDA runtime. They are reached only by code that links libcudart dynamically, and record only
// while CUPTI does not.

#include <cuda_runtime_api.h>

#include <string_view>
#include <type_traits>

#include "preload/cupti/client.h"
#include "preload/runtime/call_in_progress.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/local_symbol.h"
#include "preload/runtime/recording.h"

namespace layertrace::cuda {

/// A call that has just returned, for a hook to add its details to.
struct FinishedCall {
  runtime::Recording& recording;
  const void* hook_frame;
  cudaError_t error;
  schema::Ticks exit;
  schema::Ticks duration;

  bool succeeded() const { return error == cudaSuccess; }

  template <class Record>
  void add(const Record& record) const {
    recording.append(exit, record);
  }
};

inline void no_details(const FinishedCall& /*call*/) {}

/// Calls the runtime that the hook's caller is linked to, and records the call.
template <class... Parameters>
class RuntimeCall {
 public:
  RuntimeCall(cudaError_t (* /*hook*/)(Parameters...), const char* symbol, std::string_view name,
              const void* hook_frame, const void* return_address)
      : real_(reinterpret_cast<cudaError_t (*)(Parameters...)>(runtime::find_for_caller(symbol, return_address))),
        name_(name),
        hook_frame_(hook_frame) {}

  template <class Details>
  cudaError_t operator()(Details details, Parameters... arguments) const {
    // Only a program that probed for the name gets here without a runtime. It is told what it would be with no driver.
    if (real_ == nullptr) return cudaErrorInsufficientDriver;
    const schema::StringId name = runtime::name_for_call(name_);
    const schema::Ticks entry = sys::Clock::now();
    const runtime::CallInProgress in_progress(schema::CallClass::kNamed, 0, name, entry);
    if (cupti::is_tracing()) return real_(arguments...);
    const cudaError_t error = real_(arguments...);
    const schema::Ticks exit = sys::Clock::now();
    if (cupti::is_tracing()) {
      cupti::record_starting_call(name_, error, exit - entry);
    } else if (runtime::Recording recording; recording) {
      recording.append(exit, schema::CudaCall{recording.intern(name_), static_cast<schema::Word>(error), exit - entry});
      details(FinishedCall{recording, hook_frame_, error, exit, exit - entry});
    }
    return error;
  }

 private:
  cudaError_t (*real_)(Parameters...);
  std::string_view name_;
  const void* hook_frame_;
};

}  // namespace layertrace::cuda

/// Hooks `symbol`, which is recorded as `name` and checked against its declaration. The body returns
/// `call(details, arguments...)`.
#define CUDA_HOOK_AS(symbol, name, parameters, ...)                                                 \
  LAYERTRACE_EXPORT cudaError_t hook_##symbol parameters asm(#symbol);                              \
  static_assert(std::is_same_v<decltype(hook_##symbol), decltype(::name)>);                         \
  cudaError_t hook_##symbol parameters {                                                            \
    const RuntimeCall call(hook_##symbol, #symbol, #name, HOOK_FRAME, __builtin_return_address(0)); \
    __VA_ARGS__                                                                                     \
  }

#define CUDA_HOOK(name, parameters, ...) CUDA_HOOK_AS(name, name, parameters, __VA_ARGS__)

/// Also hooks the name that the function has in code compiled for per-thread default streams.
#define CUDA_STREAM_HOOK(name, suffix, parameters, ...) \
  CUDA_HOOK(name, parameters, __VA_ARGS__)              \
  CUDA_HOOK_AS(name##suffix, name, parameters, __VA_ARGS__)
