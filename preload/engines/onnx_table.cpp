// A C or C++ program reaches ONNX Runtime through one table of functions. It is given a copy with some replaced.

#include <cstdlib>

#include "preload/engines/adapter.h"
#include "preload/engines/onnx_calls.h"
#include "preload/engines/onnx_output.h"
#include "preload/libraries/handle_table.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/local_symbol.h"
#include "preload/runtime/tool_work.h"

namespace layertrace::engines::onnx {
namespace {

using abi::Options;
using abi::Session;
using abi::Status;

// ---- Options, which the interface can set but not read

constinit libraries::HandleTable<Settings> settings;

template <class Slot, auto Change, class... Arguments>
Status* set_option(Options* options, Arguments... arguments) {
  Status* status = real<Slot>()(options, arguments...);
  if (Settings* known = status == nullptr ? settings.find_or_add(options) : nullptr) Change(*known, arguments...);
  return status;
}

void enable_profiling(Settings& known, const char* /*prefix*/) { known.profiles = true; }
void disable_profiling(Settings& known) { known.profiles = false; }
void set_mode(Settings& known, abi::Mode mode) { known.is_parallel = mode == abi::Mode::kParallel; }
void set_threads(Settings& known, int count) { known.has_one_thread = count == 1; }
void share_threads(Settings& known) { known.shares_threads = true; }

Settings settings_of(const Options* options) {
  const Settings* known = settings.find(options);
  return known == nullptr ? Settings{} : *known;
}

Status* clone_options(const Options* options, Options** out) {
  Status* status = real<abi::CloneSessionOptions>()(options, out);
  if (Settings* known = status == nullptr ? settings.find_or_add(*out) : nullptr) *known = settings_of(options);
  return status;
}

void release_options(Options* options) {
  settings.forget(options);
  real<abi::ReleaseSessionOptions>()(options);
}

// ---- Sessions

/// A copy, since the program may use its options again, or on another thread. Null on failure.
Options* with_profiling(const Options* options) {
  const runtime::ToolWork work;
  Options* copy = nullptr;
  if (succeeded(options == nullptr ? real<abi::CreateSessionOptions>()(&copy)
                                   : real<abi::CloneSessionOptions>()(options, &copy))) {
    succeeded(real<abi::EnableProfiling>()(copy, kProfilePrefix));
  }
  return copy;
}

template <class Create>
Status* create(const Model& model, const Options* options, Session** out, Create create_with) {
  Options* ours = begin_creating(settings_of(options)) ? with_profiling(options) : nullptr;
  Status* status = create_with(ours != nullptr ? ours : options);
  Session* session = status == nullptr ? *out : nullptr;
  end_creating(session, model);
  const runtime::ToolWork work;
  if (ours != nullptr) real<abi::ReleaseSessionOptions>()(ours);
  if (Profile* profile = profile_of(session)) {
    profile->c_session = session;
    // Registered now, so that it runs before the destructors of whatever the session needs.
    on_exit([](int /*status*/, void* /*argument*/) { end_idle_profiles(); }, nullptr);
    if (!profile->has_stream() && profile->claim()) end_profile(*profile);
  }
  return status;
}

Status* from_file(const abi::Env* env, const char* path, const Options* options, Session** out) {
  return create({path}, options, out,
                [&](const Options* with) { return real<abi::CreateSession>()(env, path, with, out); });
}

Status* from_memory(const abi::Env* env, const void* data, std::size_t size, const Options* options, Session** out) {
  return create({nullptr, {static_cast<const char*>(data), size}}, options, out,
                [&](const Options* with) { return real<abi::CreateSessionFromArray>()(env, data, size, with, out); });
}

Status* prepacked_from_file(const abi::Env* env, const char* path, const Options* options, abi::Prepacked* weights,
                            Session** out) {
  return create({path}, options, out, [&](const Options* with) {
    return real<abi::CreateSessionWithPrepackedWeightsContainer>()(env, path, with, weights, out);
  });
}

Status* prepacked_from_memory(const abi::Env* env, const void* data, std::size_t size, const Options* options,
                              abi::Prepacked* weights, Session** out) {
  return create({nullptr, {static_cast<const char*>(data), size}}, options, out, [&](const Options* with) {
    return real<abi::CreateSessionFromArrayWithPrepackedWeightsContainer>()(env, data, size, with, weights, out);
  });
}

void release_session(Session* session) {
  if (Profile* profile = profile_of(session)) {
    end_if_idle(*profile);
    profile->abandon();
  }
  forget(session);
  real<abi::ReleaseSession>()(session);
}

void release_env(abi::Env* env) {
  end_idle_profiles();
  real<abi::ReleaseEnv>()(env);
}

// To the program, a session that only we profile is not profiled.

Status* end_profiling(Session* session, abi::Allocator* allocator, char** name) {
  if (profile_of(session) == nullptr) return real<abi::SessionEndProfiling>()(session, allocator, name);
  *name = static_cast<char*>(allocator->allocate(allocator, 1));
  if (*name != nullptr) **name = '\0';
  return nullptr;
}

Status* profiling_start(const Session* session, std::uint64_t* time) {
  Status* status = real<abi::SessionGetProfilingStartTimeNs>()(session, time);
  if (status == nullptr && profile_of(session) != nullptr) *time = 0;
  return status;
}

// ---- Runs

template <class Slot, class... Arguments>
Status* run(Session* session, Arguments... arguments) {
  const Ticket ticket = start_run(session, false);
  Status* status = real<Slot>()(session, arguments...);
  finish_run(session, ticket, false);
  return status;
}

struct Submission {
  Session* session;
  Ticket ticket;
  abi::Callback callback;
  void* data;
};

/// Each is a page of its own. Keeping a few saves the calls that map them.
constinit std::array<std::atomic<Submission*>, 16> spare_submissions{};

Submission* take_submission() {
  for (auto& spare : spare_submissions) {
    if (Submission* submission = spare.exchange(nullptr)) return submission;
  }
  return sys::create<Submission>();
}

Submission finish(Submission* submission) {
  const Submission done = *submission;
  const auto keeps = [&](std::atomic<Submission*>& spare) {
    Submission* none = nullptr;
    return spare.compare_exchange_strong(none, submission);
  };
  if (std::ranges::none_of(spare_submissions, keeps)) sys::unmap_memory(submission, sizeof *submission);
  finish_run(done.session, done.ticket, true);
  return done;
}

void on_async_end(void* submission, abi::Value** outputs, std::size_t count, Status* status) {
  const Submission done = finish(static_cast<Submission*>(submission));
  done.callback(done.data, outputs, count, status);
  record({schema::ProfileEvent::kCallbackEnd});
}

Status* run_async(Session* session, const abi::RunOptions* options, abi::Names input_names,
                  const abi::Value* const* inputs, std::size_t input_count, abi::Names output_names,
                  std::size_t output_count, abi::Value** outputs, abi::Callback callback, void* data) {
  const auto submit = [&](abi::Callback to, void* with) {
    return real<abi::RunAsync>()(session, options, input_names, inputs, input_count, output_names, output_count,
                                 outputs, to, with);
  };
  const Ticket ticket = start_run(session, true);
  Submission* submission = take_submission();
  // With its ticket never returned, the profile is left to the runtime.
  if (submission == nullptr) return submit(callback, data);
  *submission = {session, ticket, callback, data};
  Status* status = submit(on_async_end, submission);
  if (status != nullptr) finish(submission);
  return status;
}

// ---- The table

constinit std::atomic<const abi::Base*> real_base = nullptr;
constinit std::array<void*, abi::kMostFunctions> table{};
constinit std::atomic<bool> is_table_ready = false;

template <class Slot>
void replace(typename Slot::Function function) {
  table[Slot::kIndex] = reinterpret_cast<void*>(function);
}

void fill_table(abi::Table original) {
  // Its length is not told, and a newer runtime's is longer. What lies past its end is never called.
  for (std::size_t index = 0; index < table.size(); ++index) {
    const auto address = reinterpret_cast<std::uintptr_t>(original + index);
    if (address % sys::kSmallestPage == 0 && !sys::is_readable(address)) break;
    table[index] = original[index];
  }
  real_table = original;
  replace<abi::EnableProfiling>(set_option<abi::EnableProfiling, enable_profiling>);
  replace<abi::DisableProfiling>(set_option<abi::DisableProfiling, disable_profiling>);
  replace<abi::SetSessionExecutionMode>(set_option<abi::SetSessionExecutionMode, set_mode>);
  replace<abi::SetIntraOpNumThreads>(set_option<abi::SetIntraOpNumThreads, set_threads>);
  replace<abi::DisablePerSessionThreads>(set_option<abi::DisablePerSessionThreads, share_threads>);
  replace<abi::CloneSessionOptions>(clone_options);
  replace<abi::ReleaseSessionOptions>(release_options);
  replace<abi::CreateSession>(from_file);
  replace<abi::CreateSessionFromArray>(from_memory);
  replace<abi::CreateSessionWithPrepackedWeightsContainer>(prepacked_from_file);
  replace<abi::CreateSessionFromArrayWithPrepackedWeightsContainer>(prepacked_from_memory);
  replace<abi::ReleaseSession>(release_session);
  replace<abi::ReleaseEnv>(release_env);
  replace<abi::SessionEndProfiling>(end_profiling);
  replace<abi::SessionGetProfilingStartTimeNs>(profiling_start);
  replace<abi::Run>(run<abi::Run>);
  replace<abi::RunWithBinding>(run<abi::RunWithBinding>);
  replace<abi::RunAsync>(run_async);
}

abi::Table get_api(std::uint32_t version) {
  const abi::Table original = real_base.load()->get_api(version);
  if (original == nullptr) return nullptr;
  if (!is_table_ready) {
    const sys::SignalsBlocked blocked;
    const sys::Lock lock(runtime::fork_page.tables_mutex, blocked);
    if (!is_table_ready) fill_table(original);
    is_table_ready = true;
  }
  return original == real_table ? table.data() : original;
}

constexpr abi::Base kBase{get_api, [] { return real_base.load()->get_version(); }};

const abi::Base* follow(const abi::Base* base) {
  if (base == nullptr || detail() == Detail::kOff || runtime::current_session() == nullptr) return base;
  const abi::Base* first = nullptr;
  const bool is_known = is_known_version(base->get_version());
  if (is_known && (real_base.compare_exchange_strong(first, base) || first == base)) return &kBase;
  static constinit std::atomic<bool> has_said = false;
  if (!has_said.exchange(true)) {
    note(Gravity::kWarning, "onnx_runtime_not_followed",
         is_known ? "A second copy of ONNX Runtime was loaded. Its runs were not recorded." : kUnknownVersion);
  }
  return base;
}

}  // namespace

LAYERTRACE_EXPORT const abi::Base* hook_get_api_base() asm("OrtGetApiBase");
const abi::Base* hook_get_api_base() {
  void* function = runtime::find_for_caller("OrtGetApiBase", __builtin_return_address(0));
  return function == nullptr ? nullptr : follow(reinterpret_cast<const abi::Base* (*)()>(function)());
}

}  // namespace layertrace::engines::onnx
