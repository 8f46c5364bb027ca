#include "preload/stack/unwind_rule.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <new>
#include <optional>
#include <span>
#include <string_view>

#include "preload/stack/dwarf_reader.h"

namespace layertrace::stack {
namespace {

constexpr std::uint32_t kExtendedLength = 0xFFFFFFFF;
constexpr std::uint8_t kFpPlusOffset = DW_OP_breg0 + kDwarfFp;

// On aarch64, these say whether the return address is signed. It is stripped in any case.
constexpr std::uint8_t kNegateSigning = 0x2D;
constexpr std::uint8_t kNegateSigningWithPc = 0x2C;

using Program = std::span<const std::uint8_t>;

/// A function's entry (FDE) together with its common entry (CIE).
struct Entry {
  std::uintptr_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t code_factor = 0;
  std::int64_t data_factor = 0;
  std::uint8_t pointer_encoding = DW_EH_PE_absptr;
  bool has_augmentation = false;
  bool is_signal_frame = false;
  Program common_program;
  Program program;
};

const std::uint8_t* search_table(const std::uint8_t* header, std::uintptr_t address) {
  struct TableRow {
    std::int32_t function;
    std::int32_t entry;
  };
  if (header[0] != 1 || header[2] == DW_EH_PE_omit || header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return nullptr;
  DwarfReader reader(header + 4);
  reader.number(header[1]);
  const std::uint64_t count = reader.number(header[2]);
  const std::span table(reinterpret_cast<const TableRow*>(reader.position()), count);
  const auto offset = static_cast<std::int64_t>(address - reinterpret_cast<std::uintptr_t>(header));
  const auto after =
      std::ranges::upper_bound(table, offset, {}, [](TableRow row) -> std::int64_t { return row.function; });
  return after == table.begin() ? nullptr : header + (after - 1)->entry;
}

bool read_common_entry(const std::uint8_t* at, Entry& entry) {
  DwarfReader reader(at);
  const auto length = reader.fixed<std::uint32_t>();
  if (length == kExtendedLength || reader.fixed<std::uint32_t>() != 0) return false;
  const std::uint8_t version = reader.byte();
  const std::string_view augmentation(reinterpret_cast<const char*>(reader.position()));
  reader.skip(augmentation.size() + 1);
  entry.code_factor = reader.unsigned_leb();
  entry.data_factor = reader.signed_leb();
  if ((version == 1 ? reader.byte() : reader.unsigned_leb()) != kDwarfReturnAddress) return false;

  entry.has_augmentation = augmentation.starts_with('z');
  if (entry.has_augmentation) {
    const std::uint64_t size = reader.unsigned_leb();
    DwarfReader data(reader.position());
    for (const char letter : augmentation) {
      if (letter == 'R') entry.pointer_encoding = data.byte();
      if (letter == 'P') data.number(data.byte());
      if (letter == 'L') data.byte();
      if (letter == 'S') entry.is_signal_frame = true;
    }
    reader.skip(size);
  } else if (!augmentation.empty()) {
    return false;
  }
  entry.common_program = {reader.position(), at + sizeof length + length};
  return true;
}

std::optional<Entry> read_entry(const std::uint8_t* at) {
  DwarfReader reader(at);
  const auto length = reader.fixed<std::uint32_t>();
  const std::uint8_t* body = reader.position();
  Entry entry;
  if (length == kExtendedLength || !read_common_entry(body - reader.fixed<std::uint32_t>(), entry)) return {};
  entry.start = reader.pointer(entry.pointer_encoding);
  entry.length = reader.number(entry.pointer_encoding);
  if (entry.has_augmentation) reader.skip(reader.unsigned_leb());
  entry.program = {reader.position(), body + length};
  return entry;
}

/// Runs call frame instructions up to one address, and then perhaps up to a later one.
class Interpreter {
 public:
  explicit Interpreter(const Entry& entry) : entry_(entry), location_(entry.start) {}

  std::optional<TableState> run_to(std::uintptr_t target) {
    const bool has_begun = target_ != 0;
    target_ = target;
    if (!has_begun) {
      reader_ = DwarfReader(entry_.common_program.data());
      if (!run(entry_.common_program)) return {};
      initial_ = state_;
      reader_ = DwarfReader(entry_.program.data());
    }
    if (!run(entry_.program)) return {};
    return state_;
  }

  std::uintptr_t target() const { return target_; }

 private:
  bool run(Program program) {
    while (reader_.position() < program.data() + program.size() && location_ <= target_) {
      if (!step(reader_.byte())) return false;
    }
    return true;
  }

  bool step(std::uint8_t opcode) {
    const std::uint8_t operand = opcode & 0x3FU;
    switch (opcode & 0xC0U) {
      case DW_CFA_advance_loc: return advance(operand);
      case DW_CFA_offset: return save(operand, SavedRegister::kAtCfa, unsigned_operand() * entry_.data_factor);
      case DW_CFA_restore: return restore(operand);
      default: break;
    }
    switch (opcode) {
      case DW_CFA_nop:
      case kNegateSigning:
      case kNegateSigningWithPc: return true;
      case DW_CFA_GNU_args_size: unsigned_operand(); return true;
      case DW_CFA_set_loc: location_ = reader_.pointer(entry_.pointer_encoding); return true;
      case DW_CFA_advance_loc1: return advance(reader_.byte());
      case DW_CFA_advance_loc2: return advance(reader_.fixed<std::uint16_t>());
      case DW_CFA_advance_loc4: return advance(reader_.fixed<std::uint32_t>());
      case DW_CFA_def_cfa: return set_cfa_register() && set_cfa_offset(unsigned_operand());
      case DW_CFA_def_cfa_sf: return set_cfa_register() && set_cfa_offset(reader_.signed_leb() * entry_.data_factor);
      case DW_CFA_def_cfa_register: return set_cfa_register();
      case DW_CFA_def_cfa_offset: return set_cfa_offset(unsigned_operand());
      case DW_CFA_def_cfa_offset_sf: return set_cfa_offset(reader_.signed_leb() * entry_.data_factor);
      case DW_CFA_def_cfa_expression: return set_cfa_expression();
      case DW_CFA_remember_state:
        if (remembered_count_ == remembered_.size()) return false;
        remembered_[remembered_count_++] = state_;
        return true;
      case DW_CFA_restore_state:
        if (remembered_count_ == 0) return false;
        state_ = remembered_[--remembered_count_];
        return true;
      default: return step_register(opcode, reader_.unsigned_leb());
    }
  }

  bool step_register(std::uint8_t opcode, std::uint64_t number) {
    switch (opcode) {
      case DW_CFA_offset_extended: return save(number, SavedRegister::kAtCfa, unsigned_operand() * entry_.data_factor);
      case DW_CFA_offset_extended_sf:
        return save(number, SavedRegister::kAtCfa, reader_.signed_leb() * entry_.data_factor);
      case DW_CFA_restore_extended: return restore(number);
      case DW_CFA_undefined: return save(number, SavedRegister::kUndefined);
      case DW_CFA_same_value: return save(number, SavedRegister::kUnchanged);
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf: unsigned_operand(); return save(number, SavedRegister::kElsewhere);
      case DW_CFA_expression:
      case DW_CFA_val_expression: {
        const Program code = expression();
        const bool at_fp = opcode == DW_CFA_expression && code.size() == 2 && code[0] == kFpPlusOffset && code[1] == 0;
        return save(number, at_fp ? SavedRegister::kAtFp : SavedRegister::kElsewhere);
      }
      default: return false;
    }
  }

  std::int64_t unsigned_operand() { return static_cast<std::int64_t>(reader_.unsigned_leb()); }

  Program expression() {
    const std::uint64_t size = reader_.unsigned_leb();
    reader_.skip(size);
    return {reader_.position() - size, size};
  }

  bool advance(std::uint64_t delta) {
    location_ += delta * entry_.code_factor;
    return true;
  }

  bool set_cfa_register() {
    const std::uint64_t number = reader_.unsigned_leb();
    state_.cfa_base = TableState::kOtherBase;
    if (number == kDwarfSp) state_.cfa_base = TableState::kSpBase;
    if (number == kDwarfFp) state_.cfa_base = TableState::kFpBase;
    return true;
  }

  bool set_cfa_offset(std::int64_t offset) {
    state_.cfa_offset = static_cast<std::int32_t>(offset);
    return state_.cfa_offset == offset;
  }

  /// Knows the one expression that GCC uses around calls: that of a function which realigns its stack.
  bool set_cfa_expression() {
    const Program code = expression();
    state_.cfa_base = TableState::kOtherBase;
    if (code.size() < 3 || code.front() != kFpPlusOffset || code.back() != DW_OP_deref) return true;
    DwarfReader operand(&code[1]);
    const std::int64_t offset = operand.signed_leb();
    if (operand.position() == &code.back()) state_.cfa_base = TableState::kLoadedFromFp;
    return set_cfa_offset(-offset);
  }

  bool save(std::uint64_t number, SavedRegister::Where where, std::int64_t offset = 0) {
    if (number == kDwarfFp) state_.fp = {where, static_cast<std::int32_t>(offset)};
    if (number == kDwarfReturnAddress) state_.return_address = {where, static_cast<std::int32_t>(offset)};
    return true;
  }

  bool restore(std::uint64_t number) {
    if (number == kDwarfFp) state_.fp = initial_.fp;
    if (number == kDwarfReturnAddress) state_.return_address = initial_.return_address;
    return true;
  }

  Entry entry_;
  DwarfReader reader_{nullptr};
  std::uintptr_t location_;
  std::uintptr_t target_ = 0;
  TableState state_;
  TableState initial_;
  std::array<TableState, 4> remembered_;
  std::size_t remembered_count_ = 0;
};

std::optional<TableState> run_from(UnwindBookmark& bookmark, const Entry& entry, std::uintptr_t address) {
  static_assert(sizeof(Interpreter) <= sizeof bookmark.reader);
  auto* interpreter = reinterpret_cast<Interpreter*>(bookmark.reader.data());
  const bool goes_on = bookmark.entry == entry.program.data() && interpreter->target() <= address;
  // A signal handler may leave by longjmp at any moment.
  bookmark.entry = nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (!goes_on) interpreter = new (interpreter) Interpreter(entry);
  const std::optional<TableState> state = interpreter->run_to(address);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (state) bookmark.entry = entry.program.data();
  return state;
}

}  // namespace

UnwindRule find_unwind_rule(const void* eh_frame_header, std::uintptr_t address, UnwindBookmark* bookmark) {
  const auto* header = static_cast<const std::uint8_t*>(eh_frame_header);
  const std::uint8_t* found = header == nullptr ? nullptr : search_table(header, address);
  const std::optional<Entry> entry = found == nullptr ? std::nullopt : read_entry(found);
  if (!entry || address - entry->start >= entry->length) return UnwindRule::without_table(address);
  if (entry->is_signal_frame) return {UnwindRule::kSignal};
  constexpr std::size_t kLongProgram = 512;
  const std::optional<TableState> state = bookmark != nullptr && entry->program.size() >= kLongProgram
                                              ? run_from(*bookmark, *entry, address)
                                              : Interpreter(*entry).run_to(address);
  return state ? UnwindRule::from(*state) : UnwindRule{};
}

}  // namespace layertrace::stack
