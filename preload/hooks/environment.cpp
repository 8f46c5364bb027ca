// A worker that is started by torch.multiprocessing, Ray or their like learns its rank late, and sets it itself.

#include "preload/runtime/hook.h"
#include "preload/runtime/job.h"

namespace layertrace::hooks {

HOOK(int, setenv, (const char* name, const char* value, int overwrite)) {
  const int result = REAL(setenv)(name, value, overwrite);
  if (result == 0) runtime::after_setting_variable(name);
  return result;
}

}  // namespace layertrace::hooks
