#include "analyzer/model/input_limits.h"

#include "analyzer/model/environment.h"
#include "analyzer/model/error.h"

namespace layertrace {

void InputLimit::refuse(std::string_view input) const {
  if (variable("LAYERTRACE_INPUT_LIMITS") == "off") return;
  throw Error("{} {}, which is past the limit on input. If you trust it, set LAYERTRACE_INPUT_LIMITS=off", input,
              fmt::format(fmt::runtime(fault), most));
}

}  // namespace layertrace
