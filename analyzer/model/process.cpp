#include "analyzer/model/process.h"

#include <fmt/format.h>

namespace layertrace {

std::string Process::name() const { return executable.substr(executable.rfind('/') + 1); }

std::string Process::label() const { return pid ? fmt::format("{} (pid {})", name(), *pid) : "an unnamed process"; }

}  // namespace layertrace
