#pragma once

#include <string_view>

#include "preload/sys/lock.h"

namespace layertrace::sys {

/// Call at start-up. A daemon may later have a data file on that descriptor, and then gets no warnings.
void remember_standard_error();

/// Writes "layertrace: WHAT PATH: ERROR. ADVICE" to standard error, and never raises a signal.
void warn(const SignalsBlocked& proof, std::string_view what, std::string_view path, int error,
          std::string_view advice);

}  // namespace layertrace::sys
