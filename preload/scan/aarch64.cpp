#if defined(__aarch64__)

#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cerrno>

#include "preload/scan/registers.h"
#include "preload/sys/kernel_text.h"

namespace layertrace::scan {
namespace {

constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);
constexpr std::uintptr_t kInstruction = 4;

/// Returns the number of bytes, zero on failure.
std::size_t transfer(long request, int tid, int set, void* registers, std::size_t bytes) {
  iovec room{registers, bytes};
  return sys::call(SYS_ptrace, request, tid, set, &room) == 0 ? room.iov_len : 0;
}

bool enters_kernel(std::uintptr_t address) {
  constexpr std::uint32_t kSvc = 0xD4000001;
  return sys::is_readable(address, kInstruction) && *reinterpret_cast<const std::uint32_t*>(address) == kSvc;
}

/// The thread pointer is at its end. The scanning process has that of the exiting thread.
std::uintptr_t descriptor_bytes() {
  return reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer()) - pthread_self();
}

/// A descriptor holds the values of the first 32 keys, and right behind them a pointer to them.
bool points_at_keys(std::uintptr_t address) { return word_at(address) == address - 32 * 2 * kWord; }

}  // namespace

// It saves the return address as it came, with no signature.
asm(R"(
  .pushsection .text
  .balign 4
  .globl layertrace_scan_at_exit
  .hidden layertrace_scan_at_exit
  .type layertrace_scan_at_exit, %function
layertrace_scan_at_exit:
  .cfi_startproc
  hint #34
  stp x29, x30, [sp, #-160]!
  .cfi_def_cfa_offset 160
  .cfi_offset x29, -160
  .cfi_offset x30, -152
  mov x29, sp
  stp x19, x20, [sp, #16]
  stp x21, x22, [sp, #32]
  stp x23, x24, [sp, #48]
  stp x25, x26, [sp, #64]
  stp x27, x28, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x0, sp
  bl layertrace_scan
  ldp x29, x30, [sp], #160
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size layertrace_scan_at_exit, . - layertrace_scan_at_exit
  .popsection
)");
static_assert(sizeof(ExitFrame) == 160);

// A call's result overwrites its first argument, and once the thread has stopped, the kernel tells that no longer.
void Registers::prepare(int pid, int tid) {
  sys::Text path;
  sys::Text listing;
  listing.read_file((path << "/proc/" << pid << "/task/" << tid << "/syscall").c_str());
  std::string_view rest = sys::before(listing.view(), listing.view().find('\n'));
  for (std::uint64_t& value : other_.blocked_in) {
    const bool is_hexadecimal = rest.starts_with("0x");
    value = sys::number_in(sys::from(sys::take_field(rest), is_hexadecimal ? 2 : 0), is_hexadecimal ? 16 : 10);
  }
}

bool Registers::read(int tid) {
  return transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &general_, sizeof general_) == sizeof general_ &&
         transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, &other_.thread_pointer, kWord) == kWord;
}

// Only if it is still the call that `prepare` saw. A close has taken effect already.
void Registers::restart_interrupted_call(int tid, int pending_signal) const {
  const auto& x = general_.regs;
  const std::uint64_t first_argument = other_.blocked_in[1];
  const OtherState::Call call{x[8], first_argument, x[1], x[2], x[3], x[4], x[5], general_.sp, general_.pc};
  if (pending_signal != 0 || static_cast<long>(x[0]) != -EINTR || x[8] == SYS_close || call != other_.blocked_in)
    return;
  user_regs_struct changed = general_;
  changed.regs[0] = first_argument;
  changed.pc -= kInstruction;
  transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, &changed, sizeof changed);
}

// If it is to restart the call, the kernel has already moved it back.
bool Registers::is_in_system_call() const {
  return enters_kernel(general_.pc) || enters_kernel(general_.pc - kInstruction);
}

stack::Cursor Registers::cursor() const { return {general_.pc, general_.sp, general_.regs[29], general_.regs[30]}; }
std::uintptr_t Registers::descriptor() const { return other_.thread_pointer - descriptor_bytes(); }

std::optional<Registers::Words> Registers::read_vectors(int tid, bool is_in_libc_call, std::span<std::uintptr_t> room) {
  std::size_t bytes = is_in_libc_call ? 0 : transfer(PTRACE_GETREGSET, tid, NT_ARM_SVE, room.data(), room.size_bytes());
  if (bytes == 0) bytes = transfer(PTRACE_GETREGSET, tid, NT_PRFPREG, room.data(), room.size_bytes());
  if (bytes == 0) return {};
  if (!is_in_libc_call) return room.first(bytes / kWord);
  // A call preserves the low halves of v8 to v15.
  constexpr std::size_t kPreserved = 8;
  for (std::size_t index = 0; index < kPreserved; ++index) room[index] = room[2 * (8 + index)];
  return room.first(kPreserved);
}

// The place of that pointer differs by version, so it is found in the exiting thread's.
bool is_descriptor(std::uintptr_t address, std::uintptr_t end) {
  static constinit std::uintptr_t place = 0;
  static constinit std::uintptr_t bytes = 0;
  if (bytes == 0) {
    bytes = descriptor_bytes();
    while (place < bytes && !points_at_keys(pthread_self() + place)) place += kWord;
  }
  return place < bytes && end - address >= bytes && points_at_keys(address + place);
}

// The first two words behind it are glibc's, and lead to the table of the thread-locals of plugins.
Range locals_above(std::uintptr_t descriptor, std::uintptr_t block_end) {
  return {descriptor + descriptor_bytes() + 2 * kWord, block_end};
}

}  // namespace layertrace::scan

#endif
