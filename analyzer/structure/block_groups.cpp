#include "analyzer/structure/block_groups.h"

#include <algorithm>

#include "analyzer/structure/alignment.h"
#include "analyzer/structure/markers.h"

namespace layertrace::structure {
namespace {

/// The two halves of a transformer's block are somewhat alike too, but neither is whole by itself.
bool are_blocks(Tokens group, const std::vector<std::size_t>& cuts) {
  const Tokens first = group.first(cuts[1]);
  bool all_whole = count_attention(group) != 0;
  bool all_attend = true;
  float least_likeness = 1;
  for (std::size_t index = 0; index + 1 < cuts.size(); ++index) {
    const Tokens part = Extent{cuts[index], cuts[index + 1]}.of(group);
    if (has_mlp(group) && !has_mlp(part) && count_attention(group) != 0) return false;
    all_attend = all_attend && count_attention(part) != 0;
    all_whole = all_whole && has_mlp(part) && count_heavy(part) >= 3;
    const float score = fit(Ray::forward(first), Ray::forward(part)).score;
    least_likeness = std::min(least_likeness, score / static_cast<float>(std::max(first.size(), part.size())));
  }
  if (all_whole && (all_attend || least_likeness >= 0.4F)) return true;
  return least_likeness >= 0.7F && (all_attend || count_attention(group) == 0) && first.size() >= 4;
}

/// A launch that every block has lies as far from each one's beginning, or from each one's end.
std::vector<std::size_t> cuts_by(Tokens group, const Marker& marker) {
  const std::size_t head = marker.places.front();
  const std::size_t tail = group.size() - marker.places.back();
  std::vector<std::size_t> by_head{0};
  std::vector<std::size_t> by_tail{0};
  std::size_t head_misfits = 0;
  std::size_t tail_misfits = 0;
  for (std::size_t index = 1; index < marker.places.size(); ++index) {
    by_head.push_back(marker.places[index] - head);
    by_tail.push_back(marker.places[index - 1] + tail);
    for (std::size_t at = 0; at < head; ++at) head_misfits += are_akin(group[at], group[by_head.back() + at]) ? 0 : 1;
    for (std::size_t at = 1; at < tail; ++at)
      tail_misfits += are_akin(group[group.size() - at], group[by_tail.back() - at]) ? 0 : 1;
  }
  if (head_misfits != 0 && tail_misfits != 0) return {};
  std::vector<std::size_t>& cuts = head_misfits == 0 ? by_head : by_tail;
  cuts.push_back(group.size());
  return cuts;
}

}  // namespace

std::vector<Extent> split_groups(Tokens tokens, Stack& stack) {
  const Tokens group = stack.typical.of(tokens);
  std::vector<std::size_t> best;
  for (const Marker& marker : find_markers(group, 1)) {
    const std::vector<std::size_t> cuts = cuts_by(group, marker);
    if (cuts.size() > best.size() && are_blocks(group, cuts)) best = cuts;
  }
  if (best.empty()) return {stack.typical};

  const auto part = [&](std::size_t index) { return Extent{best[index], best[index + 1]}.of(group); };
  const std::size_t parts = best.size() - 1;
  std::vector<std::size_t> cuts{stack.cuts.front()};
  for (std::size_t block = 0; block < stack.blocks(); ++block) {
    const std::size_t end = stack.block(block).end;
    for (std::size_t index = 0; index + 1 < parts; ++index) {
      const std::size_t length = fit(Ray::forward(part(index)), Ray::forward(tokens, cuts.back(), end)).length;
      if (length != 0 && cuts.back() + length < end) cuts.push_back(cuts.back() + length);
    }
    cuts.push_back(end);
  }
  stack.cuts = std::move(cuts);
  std::vector<Extent> kinds;
  kinds.reserve(parts);
  for (std::size_t index = 0; index < parts; ++index)
    kinds.push_back({stack.typical.begin + best[index], stack.typical.begin + best[index + 1]});
  stack.typical = kinds.front();
  return kinds;
}

}  // namespace layertrace::structure
