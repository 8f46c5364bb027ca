#pragma once

// A comparison in words.

#include "analyzer/diff/diff.h"

namespace layertrace::diff {

/// Makes a kernel's name fit for a sentence.
using Shortener = std::string (*)(std::string_view name);

struct Conclusion {
  bool is_of_part() const { return subject == "layer" || subject == "kernel"; }

  Verdict verdict;
  std::string subject;  // steps, layer, kernel or figure
  std::string name;
  std::string brief;  // a clause for the headline
  std::string message;
  bool is_change = false;
  bool is_loss = false;
};

struct Conclusions {
  const char* verdict = "same";  // or drift, unknown, better, worse or mixed
  std::string headline;
  std::vector<Conclusion> list;
};

Conclusions conclude(const Comparison& comparison, Shortener shorten);

/// It must not be empty.
std::string capitalized(std::string text);

/// "layer encoder/layer.3" or "kernel gemm<half> (grid 4x1x1)".
std::string describe(Subject subject, const PartChange& part, Shortener shorten);

/// "1.00 ms to 1.10 ms"
std::string from_and_to(const Change& change, Unit unit);

}  // namespace layertrace::diff
