#include "analyzer/structure/stack.h"

#include <algorithm>
#include <utility>

#include "analyzer/structure/alignment.h"
#include "analyzer/structure/attention_chain.h"
#include "analyzer/structure/block_edges.h"
#include "analyzer/structure/block_groups.h"
#include "analyzer/structure/repeats.h"

namespace layertrace::structure {
namespace {

void sort_by_place(std::vector<Stack>& stacks) {
  std::ranges::sort(stacks, {}, [](const Stack& stack) { return stack.extent().begin; });
}

/// A run's ends may hang over into a neighbour.
Extent without_ends(Extent extent, const Stack& run) {
  const std::size_t margin = std::min(run.typical.size(), extent.size()) / 3;
  return {extent.begin + margin, extent.end - margin};
}

/// The last group may lack its last block, and the first its first.
void trim_missing_blocks(Tokens tokens, Stack& stack) {
  const auto is_missing = [&](std::size_t index) {
    return count_heavy(stack.block(index).of(tokens)) * 2 < count_heavy(stack.typical.of(tokens));
  };
  while (stack.blocks() > 1 && is_missing(stack.blocks() - 1)) stack.cuts.pop_back();
  while (stack.blocks() > 1 && is_missing(0)) stack.cuts.erase(stack.cuts.begin());
}

/// The stages of a pyramid have the same kernels at other sizes, and each is a stack of its own.
void trim_other_sizes(Tokens tokens, Stack& stack) {
  if (stack.blocks() < 6) return;
  const std::size_t middle = stack.blocks() / 2;
  const Tokens core = Extent{stack.cuts[middle], stack.cuts[middle + 2]}.of(tokens);
  const auto is_resized = [&](std::size_t index) { return differ_in_size(stack.block(index).of(tokens), core); };
  if (is_resized(middle - 1)) return;
  std::size_t first = middle;
  std::size_t last = middle + 2;
  while (first > 0 && !is_resized(first - 1)) --first;
  while (last < stack.blocks() && !is_resized(last)) ++last;
  // A model may give its last block only the rows that it needs.
  if (last + 1 == stack.blocks() && first == 0) return;
  stack.cuts = {stack.cuts.begin() + static_cast<std::ptrdiff_t>(first),
                stack.cuts.begin() + static_cast<std::ptrdiff_t>(last + 1)};
  if (stack.typical.begin < stack.cuts.front() || stack.typical.end > stack.cuts.back())
    stack.typical = stack.block(middle - first);
}

/// The part of `room` around a block that no stem or head interrupts.
Extent up_to_foreign(Tokens tokens, Extent block, Extent room) {
  Extent free = block;
  while (free.begin > room.begin && !is_foreign(tokens[free.begin - 1], block.of(tokens))) --free.begin;
  while (free.end < room.end && !is_foreign(tokens[free.end], block.of(tokens))) ++free.end;
  return {std::max(free.begin, room.begin), std::min(free.end, room.end)};
}

/// Settles the longest runs first. One may take in a much shorter neighbour, such as the dense blocks before a mixture
/// of experts, but no more.
std::vector<Stack> settle(Tokens tokens, std::vector<Stack> runs) {
  // A block's attention to itself and to an encoder can be the very same launches.
  std::erase_if(runs, [&](const Stack& run) {
    const Tokens unit = run.typical.of(tokens);
    return run.blocks() <= 2 && count_attention(unit) == 1 && !has_mlp(unit) && has_mlp(tokens);
  });
  std::ranges::stable_sort(runs, std::greater(), [](const Stack& run) { return run.extent().size(); });
  std::vector<Stack> stacks;
  for (auto run = runs.begin(); run != runs.end(); ++run) {
    const Extent own = run->extent();
    Extent room{0, tokens.size()};
    const auto keep_off = [&](Extent other) {
      if (other.begin < own.begin) room.begin = std::max(room.begin, other.end);
      if (other.begin >= own.begin) room.end = std::min(room.end, other.begin);
    };
    for (const Stack& stack : stacks) keep_off(stack.extent());
    const Extent heart = without_ends(run->typical, *run);
    if (room.begin > heart.begin || room.end < heart.end) continue;
    for (auto other = run + 1; other != runs.end(); ++other) {
      if (other->extent().size() * 4 > own.size()) keep_off(without_ends(other->extent(), *other));
    }
    room = up_to_foreign(tokens, run->typical, room);
    std::erase_if(run->cuts, [&](std::size_t cut) { return cut < room.begin || cut > room.end; });
    if (run->cuts.empty()) continue;
    Stack stack = settle_edges(tokens, *run, room);
    if (stack.blocks() == 0) continue;
    const std::vector<Extent> kinds = stack.blocks() < 2 ? std::vector{stack.typical} : split_groups(tokens, stack);
    if (kinds.size() > 1) trim_missing_blocks(tokens, stack);
    for (std::size_t before = 0; before != stack.blocks();) {
      before = stack.blocks();
      follow_attention(tokens, room, stack);
      for (const Extent kind : kinds) take_in_variants(tokens, kind.of(tokens), room, stack);
    }
    if (stack.blocks() < 2) continue;
    if (kinds.size() == 1) recut_by_attention(tokens, room, stack);
    stacks.push_back(std::move(stack));
  }
  sort_by_place(stacks);
  return stacks;
}

/// A block of another kind in the middle of a stack leaves two runs that meet.
void join_neighbours(Tokens tokens, std::vector<Stack>& stacks) {
  for (std::size_t index = stacks.size(); index-- > 1;) {
    Stack& first = stacks[index - 1];
    const Stack& second = stacks[index];
    const std::size_t size = std::max(first.typical.size(), second.typical.size());
    const Tokens one = first.typical.of(tokens);
    const Tokens other = second.typical.of(tokens);
    const std::size_t gap = second.extent().begin - first.extent().end;
    const auto is_stem = [&](Token token) { return is_foreign(token, one); };
    if (differ_in_size(one, other) || std::ranges::any_of(tokens.subspan(first.extent().end, gap), is_stem)) continue;
    const float least = gap == 0 && begin_alike(one, other) ? 0.55F : 0.85F;
    if (gap * 10 > size || fit(Ray::forward(one), Ray::forward(other)).score < least * static_cast<float>(size))
      continue;
    first.cuts.insert(first.cuts.end(), second.cuts.begin() + 1, second.cuts.end());
    stacks.erase(stacks.begin() + static_cast<std::ptrdiff_t>(index));
  }
}

/// Any long program has some launches that repeat. Without attention in them, they must be much of the pass.
void drop_incidental(Tokens tokens, std::vector<Stack>& stacks) {
  const auto attends = [&](const Stack& stack) { return count_attention(stack.extent().of(tokens)) != 0; };
  // Where names tell nothing, chance can make a rough repeat.
  std::erase_if(stacks, [&](const Stack& stack) {
    return count_heavy(stack.typical.of(tokens)) == 0 && (stack.agreement < 0.9F || stack.extent().size() < 12);
  });
  std::size_t covered = 0;
  for (const Stack& stack : stacks) covered += stack.extent().size();
  const bool has_attention = count_attention(tokens) != 0;
  std::erase_if(stacks, [&](const Stack& stack) {
    const std::size_t attention = count_attention(stack.extent().of(tokens));
    if (attention != 0 && attention < stack.blocks() && stack.blocks() < 4 && stack.agreement < 0.9F) return true;
    const bool is_minor = stack.extent().size() * 5 < tokens.size() || stack.blocks() < 3;
    return !attends(stack) && (covered * 2 < tokens.size() || (has_attention && is_minor));
  });
}

/// Attention that recurs beyond any one stack tells of blocks that vary. What was found there is pieces of them.
void add_chain(Tokens tokens, Extent room, std::vector<Stack>& stacks) {
  std::optional<Stack> chain = chain_attention(tokens, room);
  if (!chain) return;
  const Extent whole = chain->extent();
  const auto overlaps = [&](const Stack& stack) {
    return stack.extent().end > whole.begin && stack.extent().begin < whole.end;
  };
  std::size_t in_one = 0;
  std::size_t in_exact_ones = 0;
  for (const Stack& stack : stacks) {
    const std::size_t attention = overlaps(stack) ? count_attention(stack.extent().of(tokens)) : 0;
    in_one = std::max(in_one, attention);
    in_exact_ones += stack.agreement >= 0.97F && stack.blocks() > 3 ? attention : 0;
  }
  if (std::max(in_one, in_exact_ones) + 1 >= count_attention(whole.of(tokens))) return;
  std::erase_if(stacks, overlaps);
  stacks.push_back(std::move(*chain));
  sort_by_place(stacks);
}

void add_chains(Tokens tokens, std::vector<Stack>& stacks) {
  add_chain(tokens, {0, tokens.size()}, stacks);
  std::vector<Extent> gaps{{0, tokens.size()}};
  for (const Stack& stack : stacks) {
    if (count_attention(stack.extent().of(tokens)) == 0) continue;
    gaps.push_back({stack.extent().end, std::exchange(gaps.back().end, stack.extent().begin)});
  }
  for (const Extent gap : gaps) add_chain(tokens, gap, stacks);
}

/// What lies between a stack's neighbours.
Extent room_of(Tokens tokens, const std::vector<Stack>& stacks, std::size_t index) {
  return {index == 0 ? 0 : stacks[index - 1].extent().end,
          index + 1 == stacks.size() ? tokens.size() : stacks[index + 1].extent().begin};
}

}  // namespace

std::vector<Stack> find_stacks(Tokens tokens) {
  std::vector<Stack> stacks = settle(tokens, find_repeats(tokens));
  // Room that was kept for a run which came to nothing may hold another block.
  for (std::size_t index = 0; index < stacks.size(); ++index)
    follow_attention(tokens, room_of(tokens, stacks, index), stacks[index]);
  add_chains(tokens, stacks);
  join_neighbours(tokens, stacks);
  drop_incidental(tokens, stacks);
  for (std::size_t index = 0; index < stacks.size(); ++index) {
    const Extent room = room_of(tokens, stacks, index);
    trim_other_sizes(tokens, stacks[index]);
    complete_first_block(tokens, room.begin, stacks[index]);
    complete_last_block(tokens, room.end, stacks[index]);
  }
  return stacks;
}

}  // namespace layertrace::structure
