#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace layertrace::launch {

struct Outcome {
  std::filesystem::path capture;  // where it was asked to be; it may not exist
  bool started = false;           // false too if there is no capture, and the user has been told why
  int wait_status = 0;
};

/// libtrace.so, among this program's parts. Throws Error if it is not there.
std::filesystem::path find_shim();

/// The variables that make a program load the shim, with what they hold now kept after it.
std::map<std::string, std::string> variables_to_preload(const std::filesystem::path& shim);

/// Runs a command under the shim, passing signals on to it, and waits for it. With no `output` the capture is named
/// as under the bare preload.
Outcome run_traced(const std::vector<std::string>& command, const std::filesystem::path& shim,
                   const std::filesystem::path& output);

/// Ends this process as the command ended: with its status, or by its signal.
[[noreturn]] void end_like(int wait_status);

}  // namespace layertrace::launch
