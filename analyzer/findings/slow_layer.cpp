// A block that takes well above what the others in its stack do.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "analyzer/findings/block_peers.h"
#include "analyzer/findings/findings.h"
#include "analyzer/findings/preemption.h"

namespace layertrace::findings {
namespace {

using Row = Table::Row;
using Measure = double (*)(const Row&);

double median(const Row& row) { return row["p50_ns"].number(); }
double fastest(const Row& row) { return row["min_ns"].number(); }
double timed_calls(const Row& row) { return std::max(row["calls"].number() - row["untimed_calls"].number(), 1.0); }

/// A call that the capture's end cuts off may have lasted until a kill, which is not the block's doing.
double average(const Row& row) {
  return row["partial_calls"].number() > 0 ? row["mean_ns"].number() : row["total_ns"].number() / timed_calls(row);
}

/// A collective lasts until the slowest rank arrives, which says nothing of the block.
double on_gpu(const Row& row) {
  return row["mean_kernel_ns"].number() *
         (1 - row["collective_ns"].number() / std::max(row["kernel_ns"].number(), 1.0));
}

struct Outlier {
  double calls() const { return measure == on_gpu ? block["calls"].number() : timed_calls(block); }
  double excess() const { return (measure(block) - measure(peer)) * calls(); }

  /// Profiled runs stand for the others by their time, of which a window may have cut off any part.
  double excess_in_all_runs() const {
    if (block["stands_for"].is_null()) return excess();
    const double time = measure == on_gpu ? on_gpu(block) * calls() : block["total_ns"].number();
    return (1 - measure(peer) / measure(block)) * time * block["stands_for"].number();
  }

  /// On a busy machine half of any block's calls may be interrupted. Only its fastest then shows what it costs.
  bool may_be_chance() const { return measure == median && peer["p95_ns"].number() >= median(block); }

  /// Either its typical call is slow, or so many are that no few interruptions could explain it.
  bool is_clear() const {
    constexpr double kNoiseNs = 1000;  // recording one range can cost a fair part of this
    if (measure(block) - measure(peer) < kNoiseNs) return false;
    if (!are_alike && measure(block) < measure(peer) * 2.5) return false;
    if (may_be_chance() && fastest(block) < fastest(peer) * (are_alike ? 1.15 : 2.5)) return false;
    // While the GPU takes longer over it, the host's time holds nothing up.
    if (measure != on_gpu && measure(block) < block["mean_kernel_ns"].number()) return false;
    // Issuing a collective is the host's work for the job, not for the block.
    if (measure != on_gpu && block["collective_ns"].number() > 0 && peer["collective_ns"].number() == 0) return false;
    if (measure != average) return measure(block) >= measure(peer) * (calls() >= 5 ? 1.25 : 2.0);
    return average(block) >= average(peer) * 2 && excess() >= block["max_ns"].number() * 4;
  }

  Row block;
  Row peer;
  Measure measure;
  bool are_alike;
};

/// A median over prompts and tokens together may fall among either. `by_layer` is the table of layer_phases.
bool holds_within_a_phase(const Outlier& outlier, const std::multimap<std::string_view, Row>& by_layer) {
  std::size_t phases = 0;
  for (auto [own, end] = by_layer.equal_range(outlier.block["path"].text()); own != end; ++own) {
    const std::string_view phase = own->second["phase"].text();
    if (phase == "warm-up" || own->second["p50_ns"].is_null()) continue;
    ++phases;
    for (auto [peer, last] = by_layer.equal_range(outlier.peer["path"].text()); peer != last; ++peer) {
      if (peer->second["phase"].text() == phase && median(own->second) >= median(peer->second) * 1.25) return true;
    }
  }
  return phases < 2;
}

std::vector<Outlier> outliers_of(const Table& layers, const Table& layer_phases) {
  std::multimap<std::string_view, Row> phases;
  for (const Row& row : layer_phases.all()) phases.emplace(row["path"].text(), row);
  std::vector<Outlier> outliers;
  for (Comparison& comparison : comparisons_of(layers)) {
    const auto typical = [&peers = comparison.peers](Measure measure) {
      std::ranges::stable_sort(peers, {}, measure);
      return peers[(peers.size() - 1) / 2];
    };
    const std::array<std::pair<Measure, Row>, 3> peers{
        {{on_gpu, typical(on_gpu)}, {median, typical(median)}, {average, typical(average)}}};
    for (const Row& block : comparison.blocks) {
      for (const auto& [measure, peer] : peers) {
        const Outlier outlier{block, peer, measure, comparison.are_alike};
        if (measure(peer) == 0 || !outlier.is_clear()) continue;
        if (measure == median && !holds_within_a_phase(outlier, phases)) continue;
        outliers.push_back(outlier);
        break;
      }
    }
  }
  std::ranges::stable_sort(outliers, std::greater(), &Outlier::excess_in_all_runs);
  return outliers;
}

std::string qualify(const Outlier& outlier) {
  if (outlier.measure == on_gpu) return " on the GPU";
  return fmt::format("{}{}", on_gpu(outlier.peer) > 0 ? " on the host" : "",
                     outlier.measure == average ? " on average, through some slow calls" : "");
}

std::string_view path_below(const Row& row, const Row& above) {
  return row["path"].text().substr(above["path"].text().size() + 1);
}

/// An imported module is named by its class and a running number, so its place stands for its name.
bool is_counterpart(const Row& one, const Row& of_block, const Row& other, const Row& of_peer) {
  const std::string_view type = one["type"].text();
  if (type.empty() || !one["name"].text().starts_with(type))
    return path_below(one, of_block) == path_below(other, of_peer);
  return type == other["type"].text() && one["index"].number() == other["index"].number();
}

/// A part of a block, and the same part of its peer.
struct Parts {
  Row own;
  Row peers;
};

/// The part that accounts for most of a block's excess, if one does: a child, or the innermost of an engine's modules.
std::optional<Parts> blame(const Table& layers, const Outlier& outlier, const Row& part, const Row& peers_part) {
  const Measure measure = outlier.may_be_chance() ? fastest : outlier.measure;
  const double excess = measure(outlier.block) - measure(outlier.peer);
  const std::vector<Row> others = layers.where("parent", peers_part["path"].text());
  for (const Row& child : layers.where("parent", part["path"].text())) {
    const auto same =
        std::ranges::find_if(others, [&](const Row& other) { return is_counterpart(child, part, other, peers_part); });
    if (same == others.end() || (measure(child) - measure(*same)) * 2 <= excess) continue;
    const std::optional<Parts> inner =
        child["domain"].text() == "module" ? blame(layers, outlier, child, *same) : std::nullopt;
    // Two parts that grew alike, such as the halves of an MLP, are blamed together.
    const bool is_nearly_all =
        inner && inner->own["domain"].text() == "module" && measure(inner->own) * 4 > measure(child) * 3;
    return is_nearly_all ? *inner : Parts{child, *same};
  }
  return {};
}

/// Whether a part that has parts of its own lost most of its time outside them.
bool is_in_self_time(const Table& layers, const Parts& parts) {
  const auto added = [&](std::string_view column) {
    return parts.own[column].number() / timed_calls(parts.own) -
           parts.peers[column].number() / timed_calls(parts.peers);
  };
  return !layers.where("parent", parts.own["path"].text()).empty() && added("total_ns") > 0 &&
         added("self_ns") * 2 > added("total_ns");
}

/// A sentence, if it allocates far more than its peer.
std::string extra_allocation(const Outlier& outlier) {
  constexpr double kFewestBytes = 1 << 20;
  const auto for_each_call = [](const Row& row) {
    return (row["heap_allocated_bytes"].number() + row["tensor_allocated_bytes"].number() +
            row["device_allocated_bytes"].number()) /
           std::max(row["calls"].number(), 1.0);
  };
  const double own = for_each_call(outlier.block);
  const double usual = for_each_call(outlier.peer);
  if (own < 2 * usual || own - usual < kFewestBytes) return "";
  return fmt::format(" It allocates about {} more in a call.", humanize(own - usual, Unit::kBytes));
}

std::string_view advice_for(const Outlier& outlier, Contrast::Kind contrast, bool allocates) {
  using enum Contrast::Kind;
  if (outlier.measure != on_gpu && outlier.calls() == 1)
    return "It ran only once, so this may be the cost of a first use. Record more steps, after a warm-up.";
  if (contrast == kOtherTypes) return "Give its weights the types that theirs have, unless it needs its own.";
  if (contrast == kLarger) return "It has more to do than they have. If that is not meant, check its shapes.";
  if (allocates) return "Look for a copy or a conversion, as in a hook. `layertrace memory` shows what allocates.";
  if (contrast == kUnknown || !outlier.are_alike) return "Compare its shapes, weight types and placement with theirs.";
  return outlier.measure == on_gpu
             ? "Its size does not explain it. Compare its kernels with theirs."
             : "Its size does not explain it. Record with --cpu to see what else runs in it, such as a hook.";
}

Finding finding_of(const Tables& tables, const Outlier& outlier, const Preemption& preemption) {
  const Table& layers = table_named(tables, "layers");
  const double own = outlier.measure(outlier.block);
  const double usual = outlier.measure(outlier.peer);
  const std::string path(outlier.block["path"].text());
  const bool is_on_host = outlier.measure != on_gpu;
  const Contrast work = contrast(outlier.block, outlier.peer);
  const std::string allocation = extra_allocation(outlier);
  Finding finding{
      .code = "slow_layer",
      .subject = path,
      .title = fmt::format("{} is slower than its peers", path),
      .message = fmt::format("{} takes {:.1f}x as long as its peers{}: {} against {}.{}{}", path, own / usual,
                             qualify(outlier), humanize(own, Unit::kNanos), humanize(usual, Unit::kNanos),
                             outlier.are_alike ? "" : " It is not built as they are.", work.sentences),
      .advice = std::string(advice_for(outlier, work.kind, !allocation.empty())),
      .stake = {is_on_host ? Resource::kHost : Resource::kDevice, outlier.excess_in_all_runs(), working_time(tables)}};
  if (const std::optional<Parts> part = blame(layers, outlier, outlier.block, outlier.peer)) {
    finding.message += fmt::format(" Most of the difference is in {}{}.", path_below(part->own, outlier.block),
                                   is_on_host && is_in_self_time(layers, *part) ? " itself, not in its parts" : "");
  }
  finding.message += allocation;

  const bool has_cause =
      work.kind == Contrast::Kind::kOtherTypes || work.kind == Contrast::Kind::kLarger || !allocation.empty();
  if (is_on_host && !has_cause && own < 2 * usual && preemption.disturbs(usual)) {
    finding.title = fmt::format("{} may be slower than its peers", path);
    finding.message += fmt::format(
        " This may be noise: the run was preempted {:.0f} times in a second of processor time.", preemption.rate());
    finding.advice = "Record again on idle cores, with more steps, and see whether the same block stands out.";
  }
  return finding;
}

}  // namespace

void slow_layer(const Tables& tables, std::vector<Finding>& found) {
  constexpr std::size_t kMost = 10;
  const std::vector<Outlier> outliers = outliers_of(table_named(tables, "layers"), table_named(tables, "layer_phases"));
  if (outliers.empty()) return;
  const Preemption preemption(tables);
  for (const Outlier& outlier : std::span(outliers).first(std::min(outliers.size(), kMost)))
    found.push_back(finding_of(tables, outlier, preemption));
}

}  // namespace layertrace::findings
