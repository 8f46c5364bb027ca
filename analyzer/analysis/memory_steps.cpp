#include "analyzer/analysis/memory_steps.h"

namespace layertrace::analysis {
namespace {

bool was_left_out(Space space, const Recorded& recorded) {
  if (space == Space::kMapped) return !recorded.mappings;
  return space == Space::kHost && !recorded.heap && !recorded.host_tensors;
}

}  // namespace

void MemorySteps::make_room(std::vector<Use>& uses) const { uses.resize(places_.steps().size()); }

void MemorySteps::end_process() {
  const std::span<const derive::Step> steps = places_.steps();
  for (std::size_t step = 0; step < steps.size(); ++step) {
    if (!steps[step].launched) continue;
    ++steps_;
    for (std::size_t space = 0; space < uses_.size(); ++space) {
      const bool is_unknown =
          uses_[space].empty() && was_left_out(static_cast<Space>(space), places_.process().recorded);
      whole_steps_[space] += steps[step].partial || is_unknown ? 0 : 1;
      if (uses_[space].empty() || uses_[space][step].allocations + uses_[space][step].frees == 0) continue;
      rows_.push_back({&places_.process(), step, static_cast<Space>(space), steps[step].partial, uses_[space][step]});
    }
  }
  uses_ = {};
}

std::optional<std::uint64_t> MemorySteps::median(Space space, std::uint64_t Use::*figure) const {
  const std::uint64_t steps = whole_steps_[index_of(space)];
  if (steps == 0) return {};
  std::vector<std::uint64_t> values;
  for (const Row& row : rows_) {
    if (row.space == space && !row.partial) values.push_back(row.use.*figure);
  }
  const std::uint64_t idle = steps - values.size();
  const std::uint64_t rank = (steps - 1) / 2;
  if (rank < idle) return 0;
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(rank - idle);
  std::ranges::nth_element(values, middle);
  return *middle;
}

Cell MemorySteps::mean(Space space, std::uint64_t Use::*figure) const {
  std::uint64_t total = 0;
  for (const Row& row : rows_) total += row.space == space && !row.partial ? row.use.*figure : 0;
  return layertrace::mean(static_cast<std::int64_t>(total), whole_steps_[index_of(space)]);
}

Table MemorySteps::table() const {
  const auto figure = [](std::uint64_t Use::*member) { return [member](const Row& row) { return row.use.*member; }; };
  return make_table<Row>(
      "step_memory", "Each step, and each space in which it allocated or freed.", rows_,
      {{"pid", Unit::kId, "The process.", [](const Row& row) { return row.process->pid; }},
       {"step", Unit::kId, "Its index in steps.", &Row::step},
       {"space", Unit::kText, "As in memory.", [](const Row& row) { return kSpaceNames[index_of(row.space)]; }},
       {"allocations", Unit::kCount, "Blocks allocated during it, by worker threads too.", figure(&Use::allocations)},
       {"allocated_bytes", Unit::kBytes, "Their sizes.", figure(&Use::allocated)},
       {"frees", Unit::kCount, "Blocks freed during it, of any age.", figure(&Use::frees)},
       {"net_bytes", Unit::kBytes, "Allocated less freed. It may be negative.",
        [](const Row& row) { return static_cast<std::int64_t>(row.use.allocated - row.use.freed); }},
       {"peak_bytes", Unit::kBytes, "The most that the whole process held at any of those calls.", figure(&Use::peak)},
       {"rank", Unit::kId, "Its process's, in a distributed job.", [](const Row& row) { return row.process->rank; }},
       {"host", Unit::kText, "Its process's machine.",
        [](const Row& row) { return null_if_empty(row.process->host); }}});
}

}  // namespace layertrace::analysis
