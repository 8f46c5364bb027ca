#pragma once

#include "analyzer/diff/amounts.h"
#include "analyzer/diff/figures.h"
#include "analyzer/diff/loads.h"

namespace layertrace::diff {

/// A limit of the comparison.
struct Caveat {
  std::string run;  // base or new; empty if it is of both
  std::string severity;
  std::string code;
  std::string message;
};

/// All that two runs differ in. They must outlast it.
struct Comparison {
  Comparison(const Run& base_run, const Run& new_run);

  const Run& base;
  const Run& now;
  std::vector<GroupChange> groups;
  std::vector<Figure> figures;
  std::vector<StackChange> stacks;
  std::vector<FileChange> files;
  std::vector<LoadChange> loads;
  std::vector<Caveat> caveats;
};

}  // namespace layertrace::diff
