#include <fmt/format.h>

#include <algorithm>

#include "analyzer/render/leak_parts.h"

namespace layertrace::render {
namespace {

/// What calls main, or a thread's function, is the same in every stack.
std::size_t end_of_own_frames(const std::vector<Frame>& frames, std::size_t site) {
  std::size_t end = frames.size();
  const auto is_libc = [&](std::size_t index) { return frames[index].module.starts_with("libc.so"); };
  if (end >= 2 && !is_libc(end - 1) && is_libc(end - 2)) --end;  // _start
  while (end > 0 && is_libc(end - 1)) --end;
  return end > site ? end : frames.size();
}

/// How many frames from `index` on are not worth a line each. Those with a source line are likely the user's own. Of
/// a library's others, the way in and the way out are enough.
std::size_t foldable(const std::vector<Frame>& frames, std::size_t site, std::size_t index, std::size_t end) {
  constexpr std::size_t kFewestFolded = 3;
  const Frame& frame = frames[index];
  const auto is_alike = [&](std::size_t other) {
    return frames[other].module == frame.module && (frames[other].line == 0 || is_interpreter(frame));
  };
  std::size_t count = 0;
  while (index + count < end && is_alike(index + count)) ++count;
  if (!is_interpreter(frame) || frames[site].module == frame.module) {
    const bool is_library = is_interpreter(frame) || frame.module.find(".so") != std::string_view::npos;
    if (!is_library || count == 0 || index < site + kFewestFolded || !is_alike(index - 1)) return 0;
    --count;
  }
  return count < kFewestFolded ? 0 : count;
}

}  // namespace

void show_leak_stack(Page& page, const Table::Row& leak, std::size_t indent) {
  constexpr std::size_t kMostLines = 14;
  const std::vector<Frame> frames = leak["stack"].frames();
  const bool is_complete = leak["stack_complete"].flag();
  const std::size_t site = first_own_frame(frames);
  const std::size_t end = is_complete ? end_of_own_frames(frames, site) : frames.size();
  // Of the C++ library's frames, only the one that the program called says what the block is for.
  std::size_t index = std::max<std::size_t>(site, 1) - 1;
  for (std::size_t lines = 0; index < end && lines < kMostLines; ++lines) {
    if (const std::size_t count = foldable(frames, site, index, end); count != 0) {
      page.line(fmt::format("({} frames in {})", count, frames[index].module), Style::kFaint, indent);
      index += count;
    } else {
      page.line(frames[index++].describe_briefly(), Style::kPlain, indent);
    }
  }
  if (index < end)
    page.line(fmt::format("({})", counted(static_cast<double>(end - index), "more frame")), Style::kFaint, indent);
  if (!is_complete) page.line("(the rest of the stack is unknown)", Style::kFaint, indent);
}

}  // namespace layertrace::render
