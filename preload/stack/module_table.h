#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "preload/record/dictionary.h"
#include "preload/stack/export_index.h"
#include "preload/stack/loaded_elf.h"
#include "preload/sys/memory.h"
#include "schema/fingerprint.h"

namespace layertrace::stack {

/// The modules that the stream has defined and that are still loaded. Modules are found when an unknown address
/// appears, so dlopen is left alone.
class ModuleTable {
 public:
  using Writer = record::Dictionary::Writer;

  /// Defines a module if it is new.
  void add(Writer& writer, const link_map& map) { find_or_add(writer, map); }

  /// Defines a location in a module. None if the table is full.
  schema::LocationId locate(Writer& writer, const link_map& map, std::uintptr_t address);

  /// Takes no lock.
  bool any_unloaded() const;
  void drop_unloaded(Writer& writer);

 private:
  struct Module {
    bool unloaded() const;

    std::atomic<const link_map*> map;  // null in a free slot
    std::atomic<const void*> inside;   // an address to ask the loader about, once `map` may have been freed
    schema::ModuleId id;
    bool identified;
    LoadedElf elf;
    ExportIndex exports;
  };

  std::span<Module> used() const { return slots_.first(used_count_.load(std::memory_order_acquire)); }
  Module* find_or_add(Writer& writer, const link_map& map);
  void identify_by_content(Writer& writer, const Module& module);
  const sys::Text& path_of(const link_map& map);

  std::span<Module> slots_ = sys::map_array<Module>(8192);
  std::atomic<std::size_t> used_count_ = 0;
  schema::Word last_module_ = 0;
  schema::Word last_location_ = 0;
  sys::Text text_;
  alignas(8) std::array<char, schema::kFingerprintPiece> piece_;
};

}  // namespace layertrace::stack
