#if defined(__x86_64__)

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cerrno>

#include "preload/scan/registers.h"
#include "preload/sys/syscall.h"

namespace layertrace::scan {

asm(R"(
  .pushsection .text
  .globl layertrace_scan_at_exit
  .hidden layertrace_scan_at_exit
  .type layertrace_scan_at_exit, @function
layertrace_scan_at_exit:
  .cfi_startproc
  endbr64
  .irp saved, rbp, rbx, r12, r13, r14, r15
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  mov %rsp, %rdi
  push %rax
  .cfi_adjust_cfa_offset 8
  call layertrace_scan
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
  .size layertrace_scan_at_exit, . - layertrace_scan_at_exit
  .popsection
)");

void Registers::prepare(int /*pid*/, int /*tid*/) {}

bool Registers::read(int tid) { return sys::call(SYS_ptrace, PTRACE_GETREGS, tid, nullptr, &general_) == 0; }

// This is the kernel's own code for "restart, unless a handler runs". A close has taken effect already.
void Registers::restart_interrupted_call(int tid, int /*pending_signal*/) const {
  constexpr long kRestartUnlessHandled = 514;
  if (!is_in_system_call() || general_.orig_rax == SYS_close || static_cast<long>(general_.rax) != -EINTR) return;
  user_regs_struct changed = general_;
  changed.rax = -kRestartUnlessHandled;
  sys::call(SYS_ptrace, PTRACE_SETREGS, tid, nullptr, &changed);
}

bool Registers::is_in_system_call() const { return static_cast<long>(general_.orig_rax) >= 0; }
stack::Cursor Registers::cursor() const { return {general_.rip, general_.rsp, general_.rbp}; }
std::uintptr_t Registers::descriptor() const { return general_.fs_base; }

std::optional<Registers::Words> Registers::read_vectors(int tid, bool is_in_libc_call, std::span<std::uintptr_t> room) {
  if (is_in_libc_call) return Words();  // no call preserves them
  for (const int set : {NT_X86_XSTATE, NT_PRFPREG}) {
    iovec filled{room.data(), room.size_bytes()};
    if (sys::call(SYS_ptrace, PTRACE_GETREGSET, tid, set, &filled) == 0)
      return room.first(filled.iov_len / sizeof room[0]);
  }
  return {};
}

// Its first and third words point at it.
bool is_descriptor(std::uintptr_t address, std::uintptr_t end) {
  constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);
  return end - address >= 3 * kWord && word_at(address) == address && word_at(address + 2 * kWord) == address;
}

// They lie below it.
Range locals_above(std::uintptr_t /*descriptor*/, std::uintptr_t /*block_end*/) { return {}; }

}  // namespace layertrace::scan

#endif
