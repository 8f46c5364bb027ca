#pragma once

#include <dwarf.h>

#include <cstdint>
#include <cstring>

namespace layertrace::stack {

/// Reads the encodings of .eh_frame from a loaded module, which the program's own unwinder trusts too.
class DwarfReader {
 public:
  explicit DwarfReader(const void* at) : at_(static_cast<const std::uint8_t*>(at)) {}

  const std::uint8_t* position() const { return at_; }
  void skip(std::uint64_t bytes) { at_ += bytes; }

  template <class T>
  T fixed() {
    T value;
    std::memcpy(&value, at_, sizeof value);
    at_ += sizeof value;
    return value;
  }

  std::uint8_t byte() { return *at_++; }
  std::uint64_t unsigned_leb() { return leb(false); }
  std::int64_t signed_leb() { return static_cast<std::int64_t>(leb(true)); }

  /// A DW_EH_PE value: absolute, or relative to its own position.
  std::uintptr_t pointer(std::uint8_t encoding) {
    const std::uintptr_t base = (encoding & 0x70U) == DW_EH_PE_pcrel ? reinterpret_cast<std::uintptr_t>(at_) : 0;
    return base + number(encoding);
  }

  std::uint64_t number(std::uint8_t encoding) {
    switch (encoding & 0x0FU) {
      case DW_EH_PE_uleb128: return unsigned_leb();
      case DW_EH_PE_sleb128: return signed_leb();
      case DW_EH_PE_udata2: return fixed<std::uint16_t>();
      case DW_EH_PE_sdata2: return fixed<std::int16_t>();
      case DW_EH_PE_udata4: return fixed<std::uint32_t>();
      case DW_EH_PE_sdata4: return fixed<std::int32_t>();
      default: return fixed<std::uint64_t>();
    }
  }

 private:
  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    std::uint8_t part = 0;
    do {
      part = byte();
      if (shift < 64) value |= static_cast<std::uint64_t>(part & 0x7FU) << shift;
      shift += 7;
    } while ((part & 0x80U) != 0);
    if (is_signed && shift < 64 && (part & 0x40U) != 0) value |= ~std::uint64_t{0} << shift;
    return value;
  }

  const std::uint8_t* at_;
};

}  // namespace layertrace::stack
