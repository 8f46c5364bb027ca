// Whether a program will start, and load the shim. It is only read.

#include <unistd.h>

#include "analyzer/doctor/content_checks.h"
#include "analyzer/launch/obstacles.h"
#include "analyzer/model/error.h"

namespace layertrace::doctor {
namespace {

namespace fs = std::filesystem;
using enum Verdict;

/// Empty if it can.
std::string why_unreadable(const fs::path& file) {
  std::error_code error;
  if (access(file.c_str(), R_OK) != 0) return describe_errno(errno);
  return fs::is_regular_file(file, error) ? "" : "It is not a regular file";
}

/// With `#!/usr/bin/env python3`, the one that matters is python3.
std::string program_named_by(const std::vector<std::string>& interpreter) {
  if (fs::path(interpreter.front()).filename() != "env") return interpreter.front();
  const auto is_program = [](const std::string& word) {
    return !word.starts_with('-') && word.find('=') == std::string::npos;
  };
  const auto found = std::find_if(interpreter.begin() + 1, interpreter.end(), is_program);
  if (found == interpreter.end()) return interpreter.front();
  const bool splits_at_any_space = interpreter[1].starts_with("-S");
  return splits_at_any_space ? found->substr(0, found->find('\r')) : *found;
}

Check check_libraries(const Libraries& libraries) {
  if (!libraries.unknown_because.empty())
    return {"libraries", kUnknown, fmt::format("Its libraries were not listed: {}.", libraries.unknown_because)};
  if (!libraries.missing.empty()) {
    return {"libraries", kProblem, fmt::format("It cannot start without {}.", fmt::join(libraries.missing, ", ")),
            "Install what is missing, or put its folder in LD_LIBRARY_PATH."};
  }
  if (!libraries.too_old.empty()) {
    return {"libraries", kProblem, fmt::format("It cannot start: {}.", libraries.too_old.front()),
            "Run it on a system with newer libraries, or use a build for this one."};
  }
  return {"libraries", kOk, "All the libraries that it links are there."};
}

void check_binary(const fs::path& path, Checks& checks) {
  const std::string name = path.string();
  std::unique_ptr<symbols::ElfFile> file = symbols::ElfFile::open(path);
  if (const std::optional<launch::Obstacle> obstacle = launch::obstacle_in(path)) {
    const bool is_go = file && Binary(std::move(file)).has_section(".go.buildinfo");
    return checks.push_back(
        {"loading", kProblem,
         fmt::format("{} {}, so it cannot load the shim, and none of its calls are recorded.", name, obstacle->reason),
         obstacle->remedy + (is_go ? " As it is written in Go, even then only its C libraries would be seen." : "")});
  }
  if (!file)
    return checks.push_back(
        {"loading", kUnknown, fmt::format("{} is neither an ELF program nor a script with #!.", name)});
  const Binary binary(std::move(file));
  const std::string loader = binary.loader();
  if (loader.empty()) {
    return checks.push_back({"loading", kUnknown,
                             fmt::format("{} names no loader: it is a library, a loader itself, or damaged.", name),
                             "Give the program that uses it."});
  }
  if (access(loader.c_str(), X_OK) != 0) {
    return checks.push_back({"loading", kProblem,
                             fmt::format("{} cannot start: its loader, {}, is missing.", name, loader),
                             "Run it on the system that it was built for."});
  }
  checks.push_back(
      {"loading", kOk,
       fmt::format("{} is dynamically linked for {}, and can load the shim.", name, launch::kOwnArchitecture)});
  const Libraries libraries = libraries_of(binary);
  checks.push_back(check_libraries(libraries));
  check_contents(binary, libraries, checks);
}

}  // namespace

Checks check_program(const std::string& name) {
  fs::path file = launch::find_program(name);
  std::error_code error;
  if (file.empty())
    throw Error("there is no program '{}' in PATH{}", name,
                fs::exists(name, error) ? fmt::format("; did you mean ./{}?", name) : "");
  if (const std::string reason = why_unreadable(file); !reason.empty())
    throw Error("cannot read {}: {}", file.string(), reason);

  Checks checks;
  for (int depth = 0; depth <= launch::kDeepestScript; ++depth) {
    if (access(file.c_str(), X_OK) != 0) {
      checks.push_back({"permission", kProblem, fmt::format("{} may not be run.", file.string()),
                        "Give it `chmod +x`, on a file system that is not mounted noexec."});
    }
    const std::vector<std::string> interpreter = launch::interpreter_of(file);
    if (interpreter.empty()) {
      check_binary(file, checks);
      return checks;
    }
    const std::string script = std::exchange(file, launch::find_program(program_named_by(interpreter))).string();
    if (const std::string reason = why_unreadable(file); !reason.empty()) {
      const launch::Obstacle obstacle = launch::missing_interpreter(program_named_by(interpreter), reason);
      checks.push_back({"script", kProblem, fmt::format("{} {}.", script, obstacle.reason), obstacle.remedy});
      return checks;
    }
    if (interpreter.back().ends_with('\r')) {
      checks.push_back({"script", kWarning, fmt::format("{} has Windows line endings, which a shell refuses.", script),
                        launch::kMendLineEndings});
    }
    checks.push_back({"script", kNote,
                      fmt::format("{} is a script for {}, which is examined here.", script, file.string()),
                      "If the script starts another program, ask about that one too."});
  }
  checks.push_back(
      {"script", kProblem, "It leads through more scripts than the kernel follows.", "Name a binary in a first line."});
  return checks;
}

}  // namespace layertrace::doctor
