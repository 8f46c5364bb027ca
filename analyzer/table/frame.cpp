#include "analyzer/table/frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace layertrace {
namespace {

/// "ns::f<int>(char) const" becomes "ns::f<...>".
std::string shorten(std::string_view function) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string name;
  int depth = 0;
  for (std::size_t at = 0; at < function.size(); ++at) {
    if (function.substr(at).starts_with(kAnonymous)) {
      at += kAnonymous.size() - 1;
      continue;
    }
    if (depth == 0 && function.substr(at).starts_with("operator"))
      return name.append(function.substr(at, function.find('(', at + 9) - at));
    const char letter = function[at];
    if (letter == '<' || letter == '(') {
      if (depth++ == 0 && letter == '<') name += "<...>";
    } else if (letter == '>' || letter == ')') {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0) {
      name += letter;
    }
  }
  if (name.ends_with(" const")) name.resize(name.size() - std::string_view(" const").size());
  return name.empty() ? std::string(function) : name;
}

std::string describe_frame(const Frame& frame, std::string_view function, std::string_view file) {
  const std::string address = fmt::format("{}+{:#x}", frame.module, frame.offset);
  if (frame.line == 0) return function.empty() ? address : fmt::format("{} ({})", function, address);
  if (function.empty()) return fmt::format("{} at {}:{}", address, file, frame.line);
  return fmt::format("{} at {}:{} ({}{})", function, file, frame.line, frame.module, frame.inlined ? ", inlined" : "");
}

bool is_shared(const Frame& frame) { return frame.module.find(".so") != std::string_view::npos; }

bool is_library_frame(const Frame& frame) {
  constexpr std::array<std::string_view, 4> kModules{"libc.so", "libstdc++.so", "libc++.so", "ld-linux"};
  const std::string name = shorten(frame.function);
  const std::string_view unqualified = std::string_view(name).substr(name.rfind(' ') + 1);  // drops a return type
  return std::ranges::any_of(kModules, [&](std::string_view module) { return frame.module.starts_with(module); }) ||
         unqualified.starts_with("std::") || unqualified.starts_with("__gnu_cxx::") ||
         frame.file.find("/include/c++/") != std::string_view::npos;
}

}  // namespace

std::string Frame::describe() const { return describe_frame(*this, function, file); }

std::string Frame::describe_briefly() const {
  if (function.empty() || line == 0) return describe_frame(*this, shorten(function), file);
  return fmt::format("{} at {}:{}{}", shorten(function), file.substr(file.rfind('/') + 1), line,
                     inlined ? " (inlined)" : "");
}

std::size_t first_own_frame(const std::vector<Frame>& frames) {
  const auto own = std::ranges::find_if_not(frames, is_library_frame);
  return own == frames.end() ? 0 : own - frames.begin();
}

std::string describe_site(const std::vector<Frame>& frames) {
  if (frames.empty()) return "an unknown place";
  Frame site = frames[first_own_frame(frames)];
  site.inlined = false;
  return site.describe_briefly();
}

bool is_interpreter(std::string_view module) { return module.starts_with("python") || module.starts_with("libpython"); }

std::string name_of(Frame frame) {
  frame.inlined = false;
  const std::string text = frame.describe_briefly();
  return frame.line == 0 && !frame.function.empty() ? text.substr(0, text.rfind(" (")) : text;
}

std::string describe_origin(const std::vector<Frame>& frames) {
  if (frames.empty()) return describe_site(frames);
  const auto site = frames.begin() + static_cast<std::ptrdiff_t>(first_own_frame(frames));
  auto entry =
      std::find_if(site, frames.end(), [](const Frame& frame) { return is_interpreter(frame) || !is_shared(frame); });

  if (entry != frames.end() && entry != site && is_interpreter(*entry)) --entry;
  if (entry == frames.end() || entry == site || entry->function.empty()) return describe_site(frames);
  return fmt::format("{}, under {}", name_of(*site), name_of(*entry));
}

}  // namespace layertrace
