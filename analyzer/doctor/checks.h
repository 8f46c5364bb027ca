#pragma once

#include <string>
#include <vector>

#include "analyzer/doctor/doctor.h"

namespace layertrace::doctor {

enum class Verdict { kOk, kNote, kWarning, kProblem, kUnknown };

struct Check {
  std::string name;
  Verdict verdict;
  std::string message;
  std::string remedy;
};

using Checks = std::vector<Check>;

/// Of a message that a capture gave: what follows its first sentence is the remedy.
Check with_remedy_split(Check check);

class Probe;

// `probe` is null if it or the shim is missing.
Checks check_machine(const Probe* probe);
Checks check_shim(const Probe& probe);
Checks check_variables(const Probe* probe);
Checks check_output(const Probe* probe, const std::filesystem::path& output);
Checks check_gpu(const Probe& probe, const Request& request);

/// Throws Error if it cannot be read.
Checks check_program(const std::string& name);

}  // namespace layertrace::doctor
