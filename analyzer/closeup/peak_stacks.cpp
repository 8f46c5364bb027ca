#include "analyzer/closeup/peak_stacks.h"

#include <algorithm>

#include "analyzer/report/frames.h"

namespace layertrace::closeup {
namespace {

constexpr std::size_t kMostNodes = 3'000;

struct Row {
  Space space;
  StackId stack;
  std::uint64_t bytes;
  const char* rest;
};

class CallTree {
 public:
  explicit CallTree(const Catalog& catalog) : catalog_(catalog) {}

  void add(StackId stack, std::uint64_t bytes) {
    Node& node = nodes_[node_of(stack)];
    (is_interpreted(stack) ? node.interpreter : node.own) += bytes;
    node.total += bytes;
  }

  void cut(Space space, std::vector<Row>& rows) {
    // A node comes after its parent.
    for (std::size_t index = nodes_.size(); index-- > 1;) nodes_[nodes_[index].parent].total += nodes_[index].total;
    std::vector<std::uint64_t> totals;
    totals.reserve(nodes_.size());
    for (const Node& node : nodes_) totals.push_back(node.total);
    std::ranges::sort(totals, std::greater());
    const std::uint64_t too_small = totals.size() > kMostNodes ? totals[kMostNodes] : 0;
    const auto is_kept = [&](std::size_t index) { return index == 0 || nodes_[index].total > too_small; };
    for (std::size_t index = 1; index < nodes_.size(); ++index) {
      if (!is_kept(index)) nodes_[nodes_[index].parent].below += nodes_[index].total;
    }
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      const Node& node = nodes_[index];
      for (const Row row : {Row{space, node.stack, node.own, ""},
                            {space, node.stack, node.interpreter, "interpreter"},
                            {space, node.stack, node.below, "smaller callees"}}) {
        if (is_kept(index) && row.bytes != 0) rows.push_back(row);
      }
    }
  }

 private:
  struct Node {
    std::size_t parent = 0;
    StackId stack{};
    std::uint64_t own = 0;
    std::uint64_t interpreter = 0;  // allocated by one that it called
    std::uint64_t below = 0;        // in callees that were cut
    std::uint64_t total = 0;
  };

  bool is_interpreted(StackId stack) const {
    return is_interpreter(catalog_[catalog_[catalog_[stack].location].module].file_name());
  }

  std::size_t node_of(StackId stack) {
    std::vector<StackId> unknown;
    for (; catalog_[stack].location != LocationId{} && !by_stack_.contains(stack); stack = catalog_[stack].caller)
      unknown.push_back(stack);
    std::size_t node = catalog_[stack].location == LocationId{} ? 0 : by_stack_[stack];
    for (; !unknown.empty(); unknown.pop_back()) {
      const StackId frame = unknown.back();
      if (!is_interpreted(frame)) {
        const auto [child, is_new] = children_.try_emplace({node, catalog_[frame].location}, nodes_.size());
        if (is_new) nodes_.push_back({node, frame});
        node = child->second;
      }
      by_stack_[frame] = node;
    }
    return node;
  }

  const Catalog& catalog_;
  std::vector<Node> nodes_{1};
  HashMap<StackId, std::size_t> by_stack_;
  HashMap<std::pair<std::size_t, LocationId>, std::size_t> children_;
};

}  // namespace

Table make_peak_stacks(const std::vector<Holding>& holdings, const Catalog& catalog, symbols::Symbolizer& symbolizer) {
  std::map<Space, CallTree> trees;
  for (const Holding& holding : holdings)
    trees.try_emplace(holding.space, catalog).first->second.add(holding.stack, holding.bytes);
  std::vector<Row> rows;
  for (auto& [space, tree] : trees) tree.cut(space, rows);
  const auto stack_of = [&](const Row& row) {
    return Stack([row, &catalog, &symbolizer] {
      std::vector<Frame> frames =
          (is_cuda(row.space) ? report::frames_of_cuda_call : report::frames_of)(row.stack, catalog, symbolizer);
      std::erase_if(frames, [](const Frame& frame) { return is_interpreter(frame); });
      return frames;
    });
  };
  return make_table<Row>(
      "peak_stacks", "Each part of each space's peak.", rows,
      {{"space", Unit::kText, "As in memory.", [](const Row& row) { return kSpaceNames[index_of(row.space)]; }},
       {"live_bytes", Unit::kBytes, "What it held then.", &Row::bytes},
       {"stack", Unit::kStack, "Innermost first.", stack_of},
       {"rest", Unit::kText, "What the stack called to allocate it, if it did not itself.",
        [](const Row& row) { return null_if_empty(row.rest); }}});
}

}  // namespace layertrace::closeup
