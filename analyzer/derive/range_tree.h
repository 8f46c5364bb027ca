#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/model/catalog.h"
#include "analyzer/model/engine_events.h"

namespace layertrace::derive {

/// Zero is the root, which stands for "inside no range".
enum class RangeNodeId : std::uint32_t {};

enum class LayerKind { kModel, kBlock, kGroup, kOp };

/// What is known of a node that was found in the order of launches, and is no range.
struct Inference {
  LayerKind kind;
  float confidence;
  std::string example;  // the first kernel of an operator
};

struct RangeNode {
  RangeNodeId parent{};
  NameId domain{};
  std::string_view name;  // without any number that counts calls
  std::size_t depth = 0;
  std::vector<RangeNodeId> children;  // in order of first appearance
  std::optional<Inference> inference;
  bool is_within_inferred = false;  // it, or a node above it
  bool is_scope = false;            // an engine's adapter gave it
  NameId type{};                    // of a scope
};

/// Every path of nested ranges that has occurred, across threads and processes.
class RangeTree {
 public:
  explicit RangeTree(const Catalog& catalog) : catalog_(catalog) {}

  /// Adds it if it is new.
  RangeNodeId child(RangeNodeId parent, NameId domain, NameId name);
  /// The same, named as another node is.
  RangeNodeId child_like(RangeNodeId parent, RangeNodeId other);
  RangeNodeId inferred_child(RangeNodeId parent, std::string_view name, Inference inference);
  bool has_child(RangeNodeId parent, NameId domain, NameId name) {
    return ids_.contains({{parent, domain}, label_of(domain, name).second});
  }
  void make_scope(RangeNodeId id, NameId type);

  std::string_view domain_of(RangeNodeId id) const { return catalog_[(*this)[id].domain]; }
  bool is_pass(RangeNodeId id) const { return (*this)[id].is_scope && domain_of(id) == kPassDomain; }
  /// The outermost pass that the node is, or is in. The root if there is none.
  RangeNodeId pass_of(RangeNodeId id) const;
  /// The innermost node that both are, or are in.
  RangeNodeId common_parent(RangeNodeId first, RangeNodeId second) const {
    while (first != second) {
      RangeNodeId& deeper = (*this)[first].depth >= (*this)[second].depth ? first : second;
      deeper = (*this)[deeper].parent;
    }
    return first;
  }

  /// A scope's type, or the class in the name of an imported module. Empty if it has neither.
  std::string_view type_of(RangeNodeId id) const;
  bool is_in_inferred_block(RangeNodeId id) const;

  const Catalog& catalog() const { return catalog_; }
  const RangeNode& operator[](RangeNodeId id) const { return nodes_[index_of(id)]; }

 private:
  using Label = std::pair<const std::string, std::size_t>;

  const Label& label_of(NameId domain, NameId name);
  RangeNodeId child(RangeNodeId parent, NameId domain, const Label& label, bool is_inferred = false);

  const Catalog& catalog_;
  std::unordered_map<std::string, std::size_t> labels_;
  HashMap<std::pair<NameId, NameId>, const Label*> labels_by_name_;
  std::vector<RangeNode> nodes_{1};
  HashMap<std::pair<std::pair<RangeNodeId, NameId>, std::size_t>, RangeNodeId> ids_;
};

/// A thread's innermost range is now `node`. Unlike a call, this comes each time that a container is opened.
struct RangeEntered : Moment {
  RangeNodeId node;
};

/// Ends the thread's latest RangeEntered of that node.
struct RangeLeft : Moment {
  RangeNodeId node;
  Timing timing;
};

/// One call of a range.
struct RangeClosed {
  Nanos paused() const { return timed ? end - start - total : 0; }

  RangeNodeId node;
  Nanos start;
  Nanos end;
  // These count only the window, and leave out the recorder's pauses.
  Nanos total;
  Nanos self;                      // during which none of its children was open
  bool finished;                   // false if its end was not recorded
  bool only_captured = false;      // it added work to a graph, and launched none
  std::optional<ThreadId> thread;  // none for a range that stands alone
  bool timed = true;               // if not, its times say nothing
};

/// A range that could not be placed in the tree as it was.
struct RangeIrregularity {
  enum class What { kEndWithoutBegin, kOutlivedParent, kTooDeep } what;
};

}  // namespace layertrace::derive
