#include "analyzer/model/input_limits.h"

#include <cstdlib>

#include "analyzer/model/error.h"

namespace layertrace {

void InputLimit::refuse(std::string_view input) const {
  const char* setting = std::getenv("LAYERTRACE_INPUT_LIMITS");
  if (setting != nullptr && std::string_view(setting) == "off") return;
  throw Error("{} {}, which is past the limit on input. If you trust it, set LAYERTRACE_INPUT_LIMITS=off", input,
              fmt::format(fmt::runtime(fault), most));
}

}  // namespace layertrace
