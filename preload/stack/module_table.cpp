#include "preload/stack/module_table.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

namespace layertrace::stack {
namespace {

bool has_symbol_table(long descriptor) {
  Elf64_Ehdr header{};
  sys::call(SYS_pread64, descriptor, &header, sizeof header, 0);
  // Linkers put it near the end.
  for (std::size_t index = header.e_shnum; index-- > 0;) {
    Elf64_Shdr section{};
    if (sys::call(SYS_pread64, descriptor, &section, sizeof section, header.e_shoff + index * sizeof section) <= 0)
      break;
    if (section.sh_type == SHT_SYMTAB) return true;
  }
  return false;
}

}  // namespace

bool ModuleTable::Module::unloaded() const {
  const link_map* known = map.load(std::memory_order_acquire);
  return known != nullptr && module_at(inside.load(std::memory_order_relaxed)) != known;
}

bool ModuleTable::any_unloaded() const { return std::ranges::any_of(used(), &Module::unloaded); }

void ModuleTable::drop_unloaded(Writer& /*writer*/) {
  for (Module& module : used()) {
    if (!module.unloaded()) continue;
    module.map = nullptr;
    module.exports.release();
  }
}

schema::LocationId ModuleTable::locate(Writer& writer, const link_map& map, std::uintptr_t address) {
  Module* module = find_or_add(writer, map);
  if (module == nullptr) return {};
  if (!module->identified) identify_by_content(writer, *module);
  module->identified = true;

  const schema::LocationId id{++last_location_};
  const std::uint64_t offset = address - module->elf.bias();
  writer.define(schema::Location{id, module->id, offset, writer.intern(module->exports.name_at(map, offset))});
  return id;
}

ModuleTable::Module* ModuleTable::find_or_add(Writer& writer, const link_map& map) {
  Module* module = nullptr;
  for (Module& slot : used()) {
    if (slot.map == &map) return &slot;
    if (slot.map == nullptr) module = &slot;
  }
  if (module == nullptr) {
    if (used_count_ == slots_.size()) return nullptr;
    module = &slots_[used_count_++];
  }
  module->id = schema::ModuleId{++last_module_};
  module->elf = LoadedElf(map);
  module->identified = !module->elf.build_id().empty();
  module->inside = map.l_ld;
  module->map = &map;

  const schema::StringId path = writer.intern(path_of(map).view());
  text_.clear();
  for (const std::uint8_t byte : module->elf.build_id()) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    text_ << std::string_view(&kDigits[byte / 16], 1) << std::string_view(&kDigits[byte % 16], 1);
  }
  writer.define(schema::Module{module->id, path, writer.intern(text_.view()), map.l_addr});
  return module;
}

void ModuleTable::identify_by_content(Writer& writer, const Module& module) {
  if (module.elf.segments().empty()) return;
  schema::ModuleContent content{module.id};
  content.code_hash = schema::code_hash(
      module.elf.segments(), [&](const Elf64_Phdr& segment, std::uint64_t offset, std::uint64_t length) -> const void* {
        const std::uintptr_t address = module.elf.bias() + segment.p_vaddr + offset;
        return sys::is_readable(address, length) ? reinterpret_cast<const void*>(address) : nullptr;
      });

  const long descriptor =
      sys::call(SYS_openat, AT_FDCWD, path_of(*module.map).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor >= 0) {
    struct stat status {};
    sys::call(SYS_fstat, descriptor, &status);
    content.file_hash = schema::sampled_hash(status.st_size, 0, [&](std::uint64_t offset, std::uint64_t length) {
      const long got = sys::call(SYS_pread64, descriptor, piece_.data(), length, offset);
      return got == static_cast<long>(length) ? piece_.data() : nullptr;
    });
    content.stripped = has_symbol_table(descriptor) ? 0 : 1;
    sys::call(SYS_close, descriptor);
  }
  writer.define(content);
}

const sys::Text& ModuleTable::path_of(const link_map& map) {
  const std::string_view name = map.l_name;
  if (name.find('/') != std::string_view::npos) return text_.make_absolute(name);
  if (!name.empty()) return text_.clear() << name;
  // The program itself. Started as `ld.so program`, it is not what /proc names.
  if (getauxval(AT_BASE) != 0 && !text_.read_link("/proc/self/exe").empty()) return text_;
  return text_.make_absolute(program_invocation_name);
}

}  // namespace layertrace::stack
