#include "preload/runtime/on_demand.h"

#include <utility>

#include "preload/runtime/hook.h"
#include "preload/runtime/own_exports.h"
#include "preload/stack/loaded_elf.h"
#include "preload/sys/lock.h"
#include "preload/sys/processor.h"

namespace layertrace::runtime {

extern OnDemand first_on_demand[] asm("__start_layertrace_on_demand");  // NOLINT(modernize-avoid-c-arrays)
extern OnDemand end_of_on_demand[] asm("__stop_layertrace_on_demand");  // NOLINT(modernize-avoid-c-arrays)

namespace {

constinit const link_map* self = nullptr;
constinit unsigned long long loads_seen = 0;
constinit unsigned long long unloads_seen = 0;

std::span<OnDemand> hooks() { return {first_on_demand, end_of_on_demand}; }

/// Offers the hooks whose names the modules from `first` on define. If those are all, withdraws the rest.
void update_exports(const link_map* first, bool are_all) {
  OwnExports exports(*self);
  for (OnDemand& hook : hooks()) {
    const bool is_offered = hook.address == 0;
    if ((is_offered && !are_all) || is_defined_from(first, hook.name) == is_offered) continue;
    exports.swap_value(hook.name, hook.address);
  }
}

/// Makes null again the weak references that were bound to a hook before it could be withdrawn. Any other hook that has
/// nothing to forward to goes now if there is one: later, the reference would say that it exists while a call failed.
void unbind_weak_references(const link_map& module) {
  const stack::DynamicSymbols symbols(module);
  const stack::Relocations relocations(module);
  OwnExports exports(*self);
  for (const Elf64_Rela& relocation : relocations.of_data) {
    const auto type = ELF64_R_TYPE(relocation.r_info);
    if ((type != sys::kTableRelocation && type != sys::kDataRelocation) || relocation.r_addend != 0) continue;
    const Elf64_Sym& symbol = symbols.at(ELF64_R_SYM(relocation.r_info));
    if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
    const std::string_view name = symbols.name_of(symbol);
    if (exports.is_offered(name) && !is_defined_from(self->l_next, name) && NextSymbol::is_listed(name))
      exports.withdraw(name);
    Elf64_Addr& slot = *reinterpret_cast<Elf64_Addr*>(module.l_addr + relocation.r_offset);
    const bool is_in_shim = self->l_addr < slot && slot < reinterpret_cast<Elf64_Addr>(self->l_ld);
    if (is_in_shim && !exports.is_offered(name)) stack::LoadedElf(module).overwrite(slot, 0);
  }
}

void do_nothing() {}

}  // namespace

/// The loader calls this resolver as it relocates the shim. That is after it has bound the other libraries, and before
/// it binds the program or runs any constructor, which could probe. libc has not started yet.
extern "C" [[gnu::used]] decltype(&do_nothing) layertrace_while_relocating() {
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    if (module->l_ld == _DYNAMIC) self = module;
  }
  if (self == nullptr) return do_nothing;
  update_exports(self->l_next, true);
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    if (module != self) unbind_weak_references(*module);
  }
  return do_nothing;
}

[[gnu::ifunc("layertrace_while_relocating")]] static void have_resolver_called();

void OnDemand::refresh() {
  have_resolver_called();
  if (self == nullptr) return;
  const auto look = [](dl_phdr_info* loader, std::size_t /*size*/, void* /*data*/) {
    const unsigned long long loads = loader->dlpi_adds - std::exchange(loads_seen, loader->dlpi_adds);
    const bool has_unloaded = std::exchange(unloads_seen, loader->dlpi_subs) != loader->dlpi_subs;
    if (loads == 0 && !has_unloaded) return 1;
    const sys::SignalsBlocked blocked;
    // New modules are at the end of the list.
    const link_map* before = self;
    while (!has_unloaded && before->l_next != nullptr) before = before->l_next;
    for (unsigned long long left = loads; left > 0 && before != self; --left) before = before->l_prev;
    update_exports(before->l_next, has_unloaded);
    return 1;
  };
  dl_iterate_phdr(look, nullptr);
}

}  // namespace layertrace::runtime
