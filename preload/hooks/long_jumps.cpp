// A signal handler may jump out of a blocked call, which is then no longer in progress.

#include "preload/runtime/call_in_progress.h"
#include "preload/runtime/hook.h"

namespace layertrace::hooks {

#define JUMP(name)                              \
  HOOK(void, name, (void* target, int value)) { \
    runtime::CallInProgress::abandon();         \
    REAL(name)(target, value);                  \
  }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)

}  // namespace layertrace::hooks
