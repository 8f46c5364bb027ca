#pragma once

#include <string_view>

#include "preload/sys/lock.h"

namespace layertrace::sys {

/// Writes "layertrace: WHAT PATH: ERROR. ADVICE" to standard error, and never raises a signal.
void warn(const SignalsBlocked& proof, std::string_view what, std::string_view path, int error,
          std::string_view advice);

}  // namespace layertrace::sys
