// NVTX and the CUDA driver each load the tool that a variable names, however the program was linked.

#include "preload/cuda/injection.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "preload/cuda/lasting_text.h"
#include "preload/cupti/client.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/hook.h"
#include "preload/runtime/recording.h"
#include "preload/runtime/settings.h"

namespace layertrace::cuda {
namespace {

bool is_own_file(const char* path) {
  struct stat theirs {};
  struct stat ours {};
  return sys::status_of(path, theirs) && sys::status_of(runtime::own_path(), ours) && theirs.st_dev == ours.st_dev &&
         theirs.st_ino == ours.st_ino;
}

void offer(std::string_view variable, schema::NoticeCode if_taken) {
  const std::string_view tool = runtime::variable(variable);
  if (tool.empty()) {
    runtime::set_variable(variable, runtime::own_path());
  } else if (!is_own_file(tool.data())) {
    runtime::add_notice(if_taken, registered_text(register_text(tool)));
  }
}

bool cupti_is_wanted() {
  return runtime::variable(runtime::kCuptiVariable) != "off" && runtime::current_session() != nullptr &&
         !runtime::is_left_out(schema::kCudaRuntime);
}

}  // namespace

/// The driver calls this while it initialises. Any other result than 1 could fail the program's call.
LAYERTRACE_EXPORT int InitializeInjection() {  // NOLINT(readability-identifier-naming)
  if (cupti_is_wanted()) cupti::start();
  return 1;
}

// Each looks for a tool once, and another library's constructor may make it do so before ours has set the variable.
HOOK(char*, getenv, (const char* name)) {
  char* value = REAL(getenv)(name);
  if (value != nullptr) return value;
  const bool names_us = name == runtime::kNvtxVariable || (name == runtime::kCudaVariable && cupti_is_wanted());
  return names_us && runtime::current_session() != nullptr ? const_cast<char*>(runtime::own_path()) : nullptr;
}

void offer_injection() {
  // They will do this too. The first dlopen allocates, and those blocks should not be charged to the program.
  if (dlopen(runtime::own_path(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) runtime::clear_loader_error();
  offer(runtime::kNvtxVariable, schema::NoticeCode::kOtherNvtxTool);
  if (cupti_is_wanted()) {
    offer(runtime::kCudaVariable, schema::NoticeCode::kOtherCudaTool);
  } else {
    runtime::add_notice(schema::NoticeCode::kCuptiOff, {});
  }
}

}  // namespace layertrace::cuda
