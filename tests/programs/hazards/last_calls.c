// A call that is its function's last instruction returns into the next function, and a signal may arrive at the first.
#include <signal.h>
#include <unistd.h>

#include "check.h"
#include "processor.h"

OWN_FRAME void leave_in_handler(int signal) {
  use(malloc(1818));
  _exit(0);
}

void ends_with_a_call(void);
__asm__(
    ".text\n"
    ".type ends_with_a_call, %function\n"
    "ends_with_a_call:\n"
    ".cfi_startproc\n"
    END_WITH_CALL_OF(faults_at_once)
    ".cfi_endproc\n"
    ".size ends_with_a_call, . - ends_with_a_call\n"
    ".type faults_at_once, %function\n"
    "faults_at_once:\n"
    ".cfi_startproc\n"
    ILLEGAL_INSTRUCTION
    ".cfi_endproc\n"
    ".size faults_at_once, . - faults_at_once\n");

int main(void) {
  signal(SIGILL, leave_in_handler);
  ends_with_a_call();
  return 1;
}
