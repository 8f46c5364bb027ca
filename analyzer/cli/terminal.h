#pragma once

#include <chrono>
#include <string_view>

#include "analyzer/model/source.h"
#include "analyzer/render/page.h"

namespace layertrace::cli {

/// What a descriptor can show. Colour needs a terminal, and NO_COLOR unset.
render::Terminal describe_terminal(int descriptor);

/// Writes "layertrace: MESSAGE" to standard error.
void say(std::string_view message);

/// A bar on standard error, if that is a terminal and the work proves long.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Valid for the bar's lifetime.
  Progress callback();

  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point next_drawing_ = Clock::now() + std::chrono::milliseconds(300);
  bool drawn_ = false;
};

}  // namespace layertrace::cli
