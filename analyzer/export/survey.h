#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/export/export.h"

namespace layertrace::exports {

/// A layer has its path only once a whole source has been played. So that events need not be kept until then, the
/// source is played twice: first for the report, and then, with the same ids, for the export.
class Survey {
 public:
  struct Layer {
    std::string path;
    std::string name;
  };

  enum class Extent { kLayers, kWholeReport };

  Survey(const Input& input, Extent extent);

  /// `arrive` subscribes.
  void replay(const std::function<void(const analysis::Context&)>& arrive) const;

  const Input& input() const { return input_; }
  const Tables& report() const { return report_; }
  Tables take_report() { return std::move(report_); }

  /// Those in the scope.
  const std::vector<const Process*>& processes() const { return processes_; }
  std::optional<std::int64_t> job_size() const { return job_size_; }

  /// Null for the root, and for a node that is not in the table of layers.
  const Layer* layer(derive::RangeNodeId node) const;

  /// That of the node, or of the nearest above it that has one. Empty outside all.
  std::string_view path_of(derive::RangeNodeId node, const derive::RangeTree& tree) const;

 private:
  Progress half_of_progress(int half) const;

  const Input& input_;
  Tables report_;
  std::vector<const Process*> processes_;
  std::optional<std::int64_t> job_size_;
  std::vector<std::optional<Layer>> layers_;  // by RangeNodeId
};

}  // namespace layertrace::exports
