// A slower operator makes its block and its model slower too. Only one of them should be named.

#include <cmath>
#include <map>

#include "analyzer/diff/part_changes.h"

namespace layertrace::diff {
namespace {

/// The causes found so far inside a part that went one way.
struct Inside {
  void add(const Inside& other) {
    count += other.count;
    added_time += other.added_time;
    usual_time += other.usual_time;
  }

  std::size_t count = 0;
  double added_time = 0;
  double usual_time = 0;
};

struct BothWays {
  Inside slower;
  Inside faster;
};

/// A large change slows its neighbours a little, through the caches, and makes the layer around it long enough to be
/// preempted. Neither should move the blame outwards.
void narrow_causes(std::vector<PartChange>& parts, const std::vector<bool>& could_be_cause) {
  constexpr double kNearlyAll = 0.8;
  std::vector<std::optional<std::size_t>> named_above(parts.size());
  std::map<std::size_t, std::size_t> narrower;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const PartChange& part = parts[index];
    const std::optional<std::size_t> above = part.parent ? named_above[*part.parent] : std::nullopt;
    named_above[index] = part.is_cause ? index : above;
    if (part.is_cause || !above || !could_be_cause[index]) continue;
    const PartChange& outer = parts[*above];
    if (!outer.net_change || part.added_to_sum / outer.added_to_sum < kNearlyAll) continue;
    narrower[*above] = index;
  }
  for (const auto& [outer, inner] : narrower) {
    parts[outer].is_cause = false;
    parts[inner].is_cause = true;
  }
}

}  // namespace

void find_causes(std::vector<PartChange>& parts) {
  std::vector<BothWays> inside(parts.size());
  for (std::size_t index = parts.size(); index-- > 0;) {
    PartChange& part = parts[index];
    Inside& alike = part.added_time > 0 ? inside[index].slower : inside[index].faster;
    const bool is_one_sided = !part.change.base || !part.change.now;
    const bool is_all_of_it = alike.count > 1 && alike.usual_time > 0.9 * part.usual_time;
    part.is_cause = part.stands_out && (is_one_sided || is_all_of_it || alike.added_time / part.added_time < 0.6);
    if (part.is_cause) alike = {1, part.added_time, part.usual_time};
    if (!part.parent) continue;
    inside[*part.parent].slower.add(inside[index].slower);
    inside[*part.parent].faster.add(inside[index].faster);
  }
  // A cause stands for those inside it that went the same way.
  std::vector<double> named_above(parts.size());
  std::vector<bool> could_be_cause(parts.size());
  for (std::size_t index = 0; index < parts.size(); ++index) {
    PartChange& part = parts[index];
    const double above = part.parent ? named_above[*part.parent] : 0;
    could_be_cause[index] = part.is_cause;
    if (above * part.added_time > 0) part.is_cause = false;
    named_above[index] = part.is_cause ? part.added_time : above;
  }
  narrow_causes(parts, could_be_cause);
}

}  // namespace layertrace::diff
