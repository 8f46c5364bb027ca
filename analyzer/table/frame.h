#pragma once

// Stacks as tables hold them, and the few words in which one is told.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace layertrace {

/// One frame of a stack. Its views last as long as the report does.
struct Frame {
  /// "function at file:line (module)", with what is known of that; with no function, "module+0xoffset".
  std::string describe() const;

  /// The same without the function's parameters, the file's directory, or a module where there is a line.
  std::string describe_briefly() const;

  std::string_view function;
  std::string_view file;
  std::uint32_t line = 0;
  std::string_view module;
  std::uint64_t offset = 0;
  bool inlined = false;
};

/// Gives the frames, innermost first. A function, so that only the stacks that are shown cost a look at symbols.
using Stack = std::function<std::vector<Frame>()>;

/// The index of the innermost frame that is the program's rather than the C or C++ library's.
std::size_t first_own_frame(const std::vector<Frame>& frames);

/// That frame, briefly.
std::string describe_site(const std::vector<Frame>& frames);

/// Python's own frames say nothing of the script.
bool is_interpreter(std::string_view module);
inline bool is_interpreter(const Frame& frame) { return is_interpreter(frame.module); }

/// Briefly, and without an address if it has a name.
std::string name_of(Frame frame);

/// The site, and if that is in a library, where the program or its interpreter called into it.
std::string describe_origin(const std::vector<Frame>& frames);

}  // namespace layertrace
