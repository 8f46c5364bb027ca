#include "analyzer/derive/layer_shape.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <utility>

#include "analyzer/derive/numbered_name.h"

namespace layertrace::derive {
namespace {

/// Siblings whose names differ only in a number.
struct Family {
  std::string pattern;
  std::vector<std::size_t> siblings;
  std::vector<std::uint64_t> numbers;
};

std::vector<Family> families_of(const std::vector<Layer>& siblings) {
  std::map<std::pair<NameId, std::string>, Family> by_pattern;
  for (std::size_t index = 0; index < siblings.size(); ++index) {
    const auto split = split_number(siblings[index].name);
    if (!split) continue;
    Family& family = by_pattern[{siblings[index].domain, split->pattern}];
    family.pattern = split->pattern;
    family.siblings.push_back(index);
    family.numbers.push_back(split->number);
  }
  std::vector<Family> families;
  for (auto& [key, family] : by_pattern) {
    if (family.siblings.size() > 1) families.push_back(std::move(family));
  }
  return families;
}

/// Consecutive numbers. Two from 1 are more often a pair, such as fc1 and fc2.
bool is_stack(const Family& family) {
  const auto [low, high] = std::ranges::minmax(family.numbers);
  return high - low + 1 == family.numbers.size() && (family.numbers.size() > 2 || low == 0);
}

bool names_a_step(std::string pattern) {
  constexpr std::array<std::string_view, 9> kWords{"step",  "request", "req",   "iteration", "iter",
                                                   "token", "batch",   "epoch", "query"};
  std::erase_if(pattern, [](unsigned char letter) { return std::isalpha(letter) == 0; });
  std::ranges::transform(pattern, pattern.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return std::ranges::any_of(kWords, [&](std::string_view word) { return pattern.ends_with(word); });
}

/// Whether the number counts calls of one range, as in "request 17", rather than telling layers apart.
bool numbers_its_calls(const Family& family, const std::vector<Layer>& siblings) {
  const auto all = [&](auto test) {
    return std::ranges::all_of(family.siblings, [&](std::size_t i) { return test(siblings[i]); });
  };
  if (names_a_step(family.pattern)) return true;
  const std::vector<Layer>& first = siblings[family.siblings.front()].children;
  return all([&](const Layer& layer) {
    return !layer.repeats && layer.holds_blocks() &&
           std::ranges::equal(layer.children, first, {}, &Layer::name, &Layer::name);
  });
}

/// Takes a family out of its siblings, leaving a group named by its pattern in its first place, and holes in the rest.
std::vector<Layer> replace(const Family& family, std::vector<Layer>& siblings) {
  std::vector<Layer> taken;
  for (const std::size_t index : family.siblings) taken.push_back(std::exchange(siblings[index], {}));
  siblings[family.siblings.front()] = {
      .name = family.pattern, .domain = taken.front().domain, .kind = LayerKind::kGroup};
  return taken;
}

void remove_holes(std::vector<Layer>& siblings) {
  std::erase_if(siblings, [](const Layer& layer) { return layer.name.empty(); });
}

/// Blocks do not nest: what is numbered inside one is its parts.
void clear_blocks(std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    layer.kind = layer.children.empty() ? LayerKind::kOp : LayerKind::kGroup;
    clear_blocks(layer.children);
  }
}

void mark_stacks(std::vector<Layer>& siblings) {
  std::vector<Family> stacks = families_of(siblings);
  std::erase_if(stacks, [](const Family& family) { return !is_stack(family); });
  for (const Family& stack : stacks) {
    for (const std::size_t index : stack.siblings) {
      siblings[index].kind = LayerKind::kBlock;
      clear_blocks(siblings[index].children);
    }
    if (stacks.size() == 1) continue;
    std::vector<Layer> blocks = replace(stack, siblings);
    siblings[stack.siblings.front()].children = std::move(blocks);
  }
  remove_holes(siblings);
}

class Shaper {
 public:
  Shaper(const RangeTree& tree, const Catalog& catalog, const std::function<bool(RangeNodeId)>& occurred)
      : tree_(tree), catalog_(catalog), occurred_(occurred) {}

  std::vector<Layer> children_of(const std::vector<RangeNodeId>& parents) const {
    std::vector<Layer> siblings = gather(parents);
    for (Layer& layer : siblings) descend(layer);
    for (const Family& family : families_of(siblings)) {
      if (!numbers_its_calls(family, siblings)) continue;
      const std::vector<Layer> calls = replace(family, siblings);
      Layer& merged = siblings[family.siblings.front()];
      for (const Layer& call : calls)
        merged.members.insert(merged.members.end(), call.members.begin(), call.members.end());
      merged.repeats = true;
      descend(merged);
    }
    remove_holes(siblings);
    mark_stacks(siblings);
    return siblings;
  }

 private:
  std::vector<Layer> gather(const std::vector<RangeNodeId>& parents) const {
    std::vector<Layer> siblings;
    HashMap<std::pair<NameId, NameId>, std::size_t> places;
    for (const RangeNodeId parent : parents) {
      for (const RangeNodeId id : tree_[parent].children) {
        if (!occurred_(id)) continue;
        const RangeNode& node = tree_[id];
        const auto [place, is_new] = places.try_emplace({node.domain, node.name}, siblings.size());
        if (is_new) siblings.push_back({node.name == NameId{} ? "(unnamed)" : catalog_[node.name], node.domain});
        Layer& layer = siblings[place->second];
        layer.members.push_back(id);
        layer.repeats = node.repeats || !is_new;
      }
    }
    return siblings;
  }

  void descend(Layer& layer) const {
    layer.children = children_of(layer.members);
    layer.kind = layer.children.empty() ? LayerKind::kOp : LayerKind::kGroup;
  }

  const RangeTree& tree_;
  const Catalog& catalog_;
  const std::function<bool(RangeNodeId)>& occurred_;
};

}  // namespace

bool Layer::holds_blocks() const {
  return std::ranges::any_of(
      children, [](const Layer& child) { return child.kind == LayerKind::kBlock || child.holds_blocks(); });
}

std::vector<Layer> shape_layers(const RangeTree& tree, const Catalog& catalog,
                                const std::function<bool(RangeNodeId)>& occurred) {
  std::vector<Layer> roots = Shaper(tree, catalog, occurred).children_of({RangeNodeId{}});
  for (Layer& root : roots) {
    if (root.kind == LayerKind::kGroup && root.holds_blocks()) root.kind = LayerKind::kModel;
  }
  return roots;
}

}  // namespace layertrace::derive
