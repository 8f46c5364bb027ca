#include "preload/runtime/unloading.h"

#include "preload/runtime/on_demand.h"
#include "preload/runtime/recording.h"

namespace layertrace::runtime {

constinit std::atomic<std::uint64_t> unload_epoch = 0;

namespace {

bool forget_unloaded_modules() {
  Session* session = current_session();
  return session != nullptr && session->stacks.forget_unloaded_modules();
}

}  // namespace

void after_dlclose() {
  forget_unloaded_modules();
  ++unload_epoch;
  OnDemand::refresh();
}

void LoaderWatch::start() {
  // The debugger's breakpoint is a function in the loader's code.
  const link_map* loader = stack::find_module(_r_debug.r_brk).map;
  if (loader == nullptr) return;
  // That segment alone, since other modules may lie between the loader's.
  for (const Elf64_Phdr& segment : stack::LoadedElf(*loader).segments()) {
    const std::uintptr_t start = loader->l_addr + segment.p_vaddr;
    if (segment.p_type != PT_LOAD || _r_debug.r_brk - start >= segment.p_memsz) continue;
    begin = start;
    size = segment.p_memsz;
  }
}

void LoaderWatch::check_additions() {
  if (_r_debug.r_state == r_debug::RT_ADD) OnDemand::refresh();
}

void LoaderWatch::check() {
  if (forget_unloaded_modules()) ++unload_epoch;
}

}  // namespace layertrace::runtime
