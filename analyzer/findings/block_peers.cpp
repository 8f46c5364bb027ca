#include "analyzer/findings/block_peers.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

namespace layertrace::findings {
namespace {

using Row = Table::Row;

/// The size of its weights is no part of it: that is among the things that make a block slow.
struct Build {
  bool operator<(const Build& other) const { return std::tie(input, modules) < std::tie(other.input, other.modules); }

  std::string_view input;
  std::set<std::string> modules;
};

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

/// `rows` begins with the block, and goes on with what is inside it.
Build build_of(std::span<const Row> rows) {
  Build build;
  if (rows.front()["domain"].text() != "module") return build;
  const double depth = rows.front()["depth"].number();
  for (std::size_t at = 0; at < rows.size() && (at == 0 || rows[at]["depth"].number() > depth); ++at) {
    const std::string_view input = first_word(rows[at]["input_shapes"].text());
    if (build.input.empty()) build.input = input.substr(std::min(input.find('['), input.size()));
    if (rows[at]["domain"].text() != "module") continue;
    std::string kind(rows[at][rows[at]["type"].is_null() ? "name" : "type"].text());
    if (rows[at]["type"].is_null()) std::erase_if(kind, [](char letter) { return letter >= '0' && letter <= '9'; });
    build.modules.insert(std::move(kind));
  }
  return build;
}

}  // namespace

std::vector<Comparison> comparisons_of(const Table& layers) {
  const std::vector<Row> rows = layers.all();
  std::map<std::string_view, std::map<Build, std::vector<Row>>> stacks;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const Row& row = rows[at];
    if (row["kind"].text() == "block" && (row["p50_ns"].number() > 0 || row["mean_kernel_ns"].number() > 0))
      stacks[row["parent"].text()][build_of(std::span(rows).subspan(at))].push_back(row);
  }
  std::vector<Comparison> comparisons;
  for (const auto& [parent, kinds] : stacks) {
    std::size_t count = 0;
    for (const auto& [build, blocks] : kinds) count += blocks.size();
    for (const auto& [build, blocks] : kinds) {
      if (blocks.size() > 1) comparisons.push_back({blocks, blocks, true});
      for (const auto& [other_build, others] : kinds) {
        const bool is_near =
            other_build.input == build.input || (others.size() > 1 && other_build.modules == build.modules);
        const bool is_usual = others.size() * 2 >= count && is_near;
        if (blocks.size() == 1 && &others != &blocks && is_usual) comparisons.push_back({blocks, others, false});
      }
    }
  }
  return comparisons;
}

Contrast contrast(const Row& block, const Row& peer) {
  using enum Contrast::Kind;
  Contrast::Kind kind = kUnknown;
  std::vector<std::string> more;
  std::vector<std::string> same;
  for (const auto& [column, noun] : {std::pair("parameters", "parameters"), std::pair("mean_flops", "FLOPs")}) {
    if (block[column].is_null() || peer[column].number() == 0) continue;
    const double factor = block[column].number() / peer[column].number();
    if (std::abs(factor - 1) < 0.05) {
      same.emplace_back(noun);
    } else {
      more.push_back(fmt::format("{:.1f}x their {}", factor, noun));
      if (factor > 1) kind = kLarger;
    }
  }
  std::string text;
  const std::string_view own_type = first_word(block["weight_types"].text());
  const std::string_view usual_type = first_word(peer["weight_types"].text());
  if (!own_type.empty() && !usual_type.empty() && block["weight_types"].text() != peer["weight_types"].text()) {
    kind = kOtherTypes;
    const bool differ_mainly = own_type != usual_type;
    text += fmt::format(" Its weights are {} ({}), and theirs {} ({}).",
                        differ_mainly ? own_type : block["weight_types"].text(), block.human("weight_bytes"),
                        differ_mainly ? usual_type : peer["weight_types"].text(), peer.human("weight_bytes"));
  }
  if (!more.empty()) text += fmt::format(" It has {}.", fmt::join(more, " and "));
  if (text.empty() && !same.empty())
    return {kSame, fmt::format(" It has as many {} as they do.", fmt::join(same, " and "))};
  return {kind, text};
}

}  // namespace layertrace::findings
