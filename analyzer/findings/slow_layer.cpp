// A block whose median call is well above that of the others in its stack.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "analyzer/findings/findings.h"

namespace layertrace::findings {
namespace {

using Row = Table::Row;

double p50(const Row& row) { return row["p50_ns"].number(); }

/// A median of few calls is easily moved by one interruption.
double threshold_for(const Row& block) { return block["calls"].number() >= 5 ? 1.25 : 2.0; }

/// Names the child that accounts for most of a block's excess over a typical peer, if one does.
std::string blame(const Table& layers, const Row& block, const Row& peer) {
  std::map<std::string_view, double> in_peer;
  for (const Row& child : layers.where("parent", peer["path"].text())) in_peer[child["name"].text()] = p50(child);
  for (const Row& child : layers.where("parent", block["path"].text())) {
    const auto same = in_peer.find(child["name"].text());
    if (same != in_peer.end() && (p50(child) - same->second) * 2 > p50(block) - p50(peer)) {
      return fmt::format(" Most of the difference is in {}.", child["name"].text());
    }
  }
  return "";
}

}  // namespace

void slow_layer(const Tables& tables, std::vector<Finding>& found) {
  const Table& layers = table_named(tables, "layers");
  std::map<std::string_view, std::vector<Row>> stacks;
  for (const Row& block : layers.where("kind", "block")) {
    if (p50(block) > 0) stacks[block["parent"].text()].push_back(block);
  }

  struct Outlier {
    double time_lost;
    Row block;
    Row peer;
  };
  std::vector<Outlier> outliers;
  for (auto& [parent, blocks] : stacks) {
    std::ranges::sort(blocks, {}, p50);
    const Row& peer = blocks[(blocks.size() - 1) / 2];
    for (const Row& block : blocks) {
      if (p50(block) >= p50(peer) * threshold_for(block))
        outliers.push_back({(p50(block) - p50(peer)) * block["calls"].number(), block, peer});
    }
  }
  std::ranges::stable_sort(outliers, std::greater(), &Outlier::time_lost);

  constexpr std::size_t kMost = 10;
  for (const auto& [time_lost, block, peer] : std::span(outliers).first(std::min(outliers.size(), kMost))) {
    found.push_back(
        {"slow_layer", std::string(block["path"].text()),
         fmt::format("{} takes {:.1f}x as long as its peers: {} against {}.{}", block["path"].text(),
                     p50(block) / p50(peer), block.human("p50_ns"), peer.human("p50_ns"), blame(layers, block, peer)),
         "Compare its shapes, weight types and placement with theirs."});
  }
}

}  // namespace layertrace::findings
