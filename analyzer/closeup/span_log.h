#pragma once

#include <map>
#include <optional>
#include <vector>

#include "analyzer/derive/range_tree.h"

namespace layertrace::closeup {

/// A thread, or a stream of a GPU.
struct Track {
  auto operator<=>(const Track&) const = default;

  std::optional<std::uint32_t> device;
  std::uint64_t id = 0;
};

/// Spans that lie one after another.
struct Lane {
  auto operator<=>(const Lane&) const = default;

  Track track;
  std::size_t depth = 0;
};

struct Span {
  Nanos start;
  Nanos end;
  const char* category;
  NameId name{};  // none for a range, whose layer names it
  derive::RangeNodeId layer{};
  std::optional<Moment> launch;
  std::uint64_t count = 1;  // more where it stands for short spans that lie close together
  Nanos busy = end - start;
};

/// Keeps a stretch of time in a bounded number of spans. Dropping the short ones would show a busy lane as idle, so
/// they are joined.
class SpanLog {
 public:
  void add(const Lane& lane, const Span& span);
  const std::map<Lane, std::vector<Span>>& lanes() const { return lanes_; }

  /// Those that no joining could make room for.
  std::uint64_t left_out() const { return left_out_; }

 private:
  void coarsen();

  std::map<Lane, std::vector<Span>> lanes_;
  std::size_t size_ = 0;
  Nanos grain_ = 0;  // spans and gaps shorter than this are joined
  std::uint64_t left_out_ = 0;
};

}  // namespace layertrace::closeup
