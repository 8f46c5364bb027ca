#pragma once

#include "analyzer/doctor/binary.h"
#include "analyzer/doctor/checks.h"

namespace layertrace::doctor {

/// What will be seen of a program that loads the shim: its heap, CUDA, engines and names.
void check_contents(const Binary& binary, const Libraries& libraries, Checks& checks);

}  // namespace layertrace::doctor
