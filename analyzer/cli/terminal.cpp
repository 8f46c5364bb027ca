#include "analyzer/cli/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "analyzer/model/environment.h"
#include "analyzer/render/printable.h"

namespace layertrace::cli {
namespace {

bool is_terminal(int descriptor) { return isatty(descriptor) == 1 && variable("TERM") != "dumb"; }

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const std::string locale = variable(name); !locale.empty()) return locale.ends_with("8");
  }
  return false;
}

}  // namespace

render::Terminal describe_terminal(int descriptor) {
  render::Terminal terminal;
  if (!is_terminal(descriptor)) return terminal;
  terminal.is_screen = true;
  terminal.colour = variable("NO_COLOR").empty();
  terminal.unicode = locale_is_utf8();
  constexpr std::size_t kNarrowest = 40;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
    terminal.width = std::max<std::size_t>(size.ws_col, kNarrowest);
  return terminal;
}

void say(std::string_view message) { std::cerr << fmt::format("layertrace: {}\n", render::printable(message)); }

Progress ProgressBar::callback() {
  return [this, wanted = is_terminal(STDERR_FILENO)](std::string_view stage, double fraction) {
    if (!wanted || Clock::now() < next_drawing_) return;
    constexpr int kLength = 16;
    fraction = std::clamp(fraction, 0.0, 1.0);
    std::cerr << fmt::format("\r\x1b[K[{:{}}] {:3.0f}% {}",
                             std::string(static_cast<std::size_t>(fraction * kLength), '='), kLength, fraction * 100,
                             stage);
    next_drawing_ = Clock::now() + std::chrono::milliseconds(100);
    drawn_ = true;
  };
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\x1b[K";
}

}  // namespace layertrace::cli
