#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "analyzer/model/source.h"

namespace layertrace::symbols {

class FileFinder;

/// Says what a source's locations mean, from the best that is at hand: files the user offers, the symbols embedded in
/// the capture, files on this machine, and last the exported names that the shim recorded.
class Symbolizer {
 public:
  /// The source must outlive it. Throws Error if one of `places` does not exist.
  Symbolizer(const Source& source, std::vector<std::filesystem::path> places);
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  /// Innermost first, and all but the last inlined. Empty if nothing names the location. It stays valid.
  const std::vector<SourceLine>& lines_at(LocationId location);

  /// Says which modules in stacks have no symbols here, and why.
  void diagnose(Diagnostics& diagnostics);

  /// All that is known of every location, to embed in a capture.
  SymbolBundle bundle(const Progress& progress);

 private:
  struct ModuleState;

  ModuleState& state_of(ModuleId module);
  std::vector<SourceLine> look_up(const Location& location);

  const Source& source_;
  std::unique_ptr<FileFinder> finder_;
  std::vector<std::unique_ptr<ModuleState>> modules_;
  std::vector<std::optional<std::vector<SourceLine>>> lines_;
};

}  // namespace layertrace::symbols
