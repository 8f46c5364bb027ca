// The commands that start and stop the recording of a running program.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "analyzer/capture/inventory.h"
#include "analyzer/capture/remote.h"
#include "analyzer/cli/commands.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/model/error.h"
#include "schema/settings.h"

namespace layertrace::cli {
namespace {

using capture::LiveProcess;
using State = LiveProcess::State;

std::string state_of(const LiveProcess& process) {
  if (process.is_gone) return "not running here: it was killed, or is in another pid namespace";
  const std::string time = humanize(static_cast<double>(process.changes_in_ns.value_or(0)), Unit::kNanos);
  switch (process.state) {
    case State::kRecording: return process.changes_in_ns ? fmt::format("recording for another {}", time) : "recording";
    case State::kWaiting: return fmt::format("starts recording in {}", time);
    case State::kPaused: return "paused";
    case State::kFull: return "stopped for good, at the size cap";
    default: return "stopped for good: it could not write";
  }
}

}  // namespace

void run_switch(const SwitchOptions& options, std::optional<bool> on) {
  if (!std::filesystem::is_directory(options.capture))
    throw Error("{} is not a directory; give the one that the program is recording to", options.capture.string());
  std::optional<capture::RemoteRequest> request;
  if (on) request = {*on, schema::parse_time_ns(options.duration).value_or(0)};
  const std::vector<LiveProcess> processes = capture::reach_processes(options.capture, options.pid, request);
  if (processes.empty()) {
    if (!capture::holds_capture(options.capture)) throw Error("{} holds no capture", options.capture.string());
    const std::string none =
        fmt::format("no process{} is recording to {}", options.pid ? fmt::format(" with pid {}", *options.pid) : "",
                    options.capture.string());
    if (on) throw Error("{}: it has ended", none);
    return say(none);
  }

  render::Grid grid{{{"host"}, {"pid", true}, {"state"}}, {}, 2};
  for (const LiveProcess& process : processes)
    grid.lines.push_back({{process.host, std::to_string(process.pid), state_of(process)}});
  render::Page page(std::cout, describe_terminal(STDOUT_FILENO));
  page.grid(grid);
  if (on && !std::ranges::all_of(processes, &LiveProcess::hears_at_once)) {
    page.paragraph("This file system cannot be mapped, so that takes a quarter of a second; on a network, longer.",
                   render::Style::kFaint);
  }
}

}  // namespace layertrace::cli
