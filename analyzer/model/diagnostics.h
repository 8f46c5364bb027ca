#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace layertrace {

enum class Severity { kInfo, kWarning, kError };

/// A limit of a capture. Only an error means that recorded data is missing.
struct Diagnostic {
  Severity severity;
  std::string code;
  std::string message;
};

class Diagnostics {
 public:
  void add(Severity severity, const std::string& code, std::string message);

  bool has(const std::string& code) const { return counts_.contains(code); }
  bool has_errors() const;

  /// Gravest first. Beyond a few with one code, the rest are only counted.
  std::vector<Diagnostic> list() const;

 private:
  std::vector<Diagnostic> kept_;
  std::map<std::string, std::size_t> counts_;
  std::set<std::string> seen_;
};

}  // namespace layertrace
