#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <system_error>

namespace layertrace {

/// Something that the user can mend. The message names the cause and, where there is one, the fix.
class Error : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit Error(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

inline std::string describe_errno(int error) { return std::generic_category().message(error); }

}  // namespace layertrace
