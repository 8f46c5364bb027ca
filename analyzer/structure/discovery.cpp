#include "analyzer/structure/discovery.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analyzer/derive/layer_shape.h"
#include "analyzer/derive/range_names.h"
#include "analyzer/structure/lane_steps.h"
#include "analyzer/structure/layer_builder.h"

namespace layertrace::structure {
namespace {

std::vector<std::size_t> marked_starts(const LaunchLog& log, const Lane& lane, const derive::Steps& marked) {
  std::vector<std::size_t> starts;
  std::optional<std::size_t> last_step;
  for (std::size_t at = 0; at < lane.tokens.size() && !marked.list.empty(); ++at) {
    std::size_t entry = lane.first_entries[at];
    while (log.launches[lane.entries[entry]].sort != Launch::Sort::kKernel) ++entry;
    const Launch& launch = log.launches[lane.entries[entry]];
    const std::optional<std::size_t> step = marked.find(launch.time, launch.thread);
    if (step && std::exchange(last_step, step) != step) starts.push_back(at);
  }
  return starts;
}

/// A range that repeats may be a data loader's, or a text encoder's. One that is named as a step needs little.
bool hold_the_launches(const derive::Steps& marked, const LaunchLog& log) {
  const auto is_kernel = [](const Launch& launch) { return launch.sort == Launch::Sort::kKernel; };
  const auto is_held = [&](const Launch& launch) {
    return is_kernel(launch) && marked.find(launch.time, launch.thread);
  };
  return std::ranges::count_if(log.launches, is_held) * (derive::names_a_step(marked.name) ? 100 : 3) >=
         std::ranges::count_if(log.launches, is_kernel);
}

void add_marked(const derive::Layer& layer, bool is_in_block, std::set<derive::RangeNodeId>& marked) {
  is_in_block = is_in_block || layer.kind == derive::LayerKind::kBlock;
  if (!is_in_block && !layer.holds_blocks()) return;
  marked.insert(layer.range);
  for (const derive::Layer& child : layer.children) add_marked(child, is_in_block, marked);
}

/// A marked step that holds several passes, such as a prompt and its tokens, has no one phase.
void copy_phases(const std::vector<derive::Step>& passes, derive::Steps& marked) {
  std::map<std::size_t, std::set<derive::Phase>> phases;
  for (const derive::Step& pass : passes) {
    const auto index =
        marked.find(pass.start, pass.thread ? pass.thread : marked.list.front().thread.value_or(ThreadId{}));
    if (index && !pass.partial) phases[*index].insert(pass.phase);
  }
  for (const auto& [index, found] : phases) {
    if (found.size() == 1 && marked.list[index].phase == derive::Phase::kUnknown)
      marked.list[index].phase = *found.begin();
  }
}

/// For a run that is cut short. With no whole step to hold the last against, nothing says that it had ended.
void doubt_lone_step(std::vector<derive::Step>& steps) {
  if (std::ranges::count(steps, false, &derive::Step::partial) != 1) return;
  steps.back().partial = true;
  steps.back().phase = derive::Phase::kUnknown;
}

}  // namespace

derive::InferredLayers Discovery::run(const Process& process, const Play& play, derive::Steps& steps) {
  EventBus ahead;
  derive::Trackers trackers = facts_.scout(ahead);
  LaunchLog log(ahead, trackers, facts_.range_tree().catalog(), process.recorded.gpu);
  play(ahead);
  trackers.end_process(window_.end_of(process), true);

  log.merge_lengths();
  const std::vector<Lane> lanes = make_lanes(log, facts_.range_tree());
  if (process.recorded.gpu && !hold_the_launches(steps, log)) steps = {};
  const std::set<derive::RangeNodeId> marked = layers_with_marked_blocks(log);
  const bool has_ranges =
      std::ranges::any_of(log.launches, [](const Launch& launch) { return launch.layer != derive::RangeNodeId{}; });
  derive::InferredLayers inferred;
  if (process.recorded.gpu) inferred.by_work.resize(log.launches.size());
  derive::Steps found{"step"};
  std::set<std::optional<ThreadId>> threads_with_steps;
  bool has_blocks = !marked.empty();
  for (const Lane& lane : lanes) {
    const std::vector<std::size_t> chosen = chosen_starts(log, lane);
    const Outline outline = find_outline(lane.tokens, chosen.empty() ? marked_starts(log, lane, steps) : chosen);
    has_blocks = has_blocks || !outline.stacks.empty();
    LayerBuilder({facts_.range_tree(), bus_, window_.from, inferred, has_ranges || log.has_library_calls, marked}, log,
                 lane, outline, [&](std::size_t stack) { return name_for(outline, stack); })
        .build();
    // One thread's launches on several GPUs are the same steps, and a thread with few launches only helps.
    const bool is_minor = lane.tokens.size() * 10 < lanes.front().tokens.size();
    if (outline.sections.empty() || is_minor || !threads_with_steps.insert(lane.thread).second) continue;
    std::vector<derive::Step> own =
        steps_of(log, lane, chosen.empty() ? outline : outline_of_steps(lane.tokens.size(), chosen));
    if (window_.to < process.end || process.stretch.is_cut()) doubt_lone_step(own);
    std::ranges::copy(own, std::back_inserter(found.list));
    found.confidence = std::min(found.confidence.value_or(1), outline.step_confidence);
  }
  for (auto& [thread, turns] : inferred.turns)
    std::ranges::stable_sort(turns, {}, &derive::InferredLayers::Turn::last_launch);
  if (!has_blocks && !lanes.empty()) kernels_without_blocks_ += lanes.front().tokens.size();

  if (!steps.list.empty() && !(found_step_kernel_ && !found.list.empty())) {
    copy_phases(found.list, steps);
  } else if (!found.list.empty()) {
    if (threads_with_steps.size() == 1)
      std::ranges::for_each(found.list, [](derive::Step& step) { step.thread.reset(); });
    if (const auto early = early_step(log, lanes)) found.list.push_back(*early);
    std::ranges::stable_sort(found.list, {}, &derive::Step::start);
    steps = std::move(found);
  }
  return inferred;
}

std::set<derive::RangeNodeId> Discovery::layers_with_marked_blocks(const LaunchLog& log) {
  const derive::RangeTree& tree = facts_.range_tree();
  HashMap<derive::RangeNodeId, bool> launched_in;
  for (const Launch& launch : log.launches) {
    for (auto layer = launch.layer; layer != derive::RangeNodeId{} && launched_in.emplace(layer, true).second;)
      layer = tree[layer].parent;
  }
  std::set<derive::RangeNodeId> marked;
  for (const derive::Layer& root :
       derive::shape_layers(tree, [&](derive::RangeNodeId node) { return launched_in.contains(node); }))
    add_marked(root, false, marked);
  return marked;
}

std::vector<std::size_t> Discovery::chosen_starts(const LaunchLog& log, const Lane& lane) {
  if (step_at_.empty()) return {};
  std::vector<bool> begins;
  begins.reserve(log.symbols.size());
  for (const LaunchLog::Symbol& symbol : log.symbols) begins.push_back(symbol.name.find(step_at_) != std::string::npos);
  std::vector<std::size_t> starts;
  for (std::size_t at = 0; at < lane.tokens.size(); ++at) {
    if (begins[lane.tokens[at].symbol] && (at == 0 || !begins[lane.tokens[at - 1].symbol])) starts.push_back(at);
  }
  found_step_kernel_ = found_step_kernel_ || !starts.empty();
  return starts;
}

/// Ranks and replicas of one model share their layers, so a name goes with a depth.
std::string Discovery::name_for(const Outline& outline, std::size_t stack) {
  const std::size_t blocks = outline.stacks[stack].blocks;
  const std::size_t as_deep = std::ranges::count(std::span(outline.stacks).first(stack), blocks, &ModelStack::blocks);
  return stack_names_.try_emplace({blocks, as_deep}, fmt::format("stack.{}", stack_names_.size())).first->second;
}

void Discovery::diagnose(Diagnostics& diagnostics) const {
  if (kernels_without_blocks_ != 0) {
    diagnostics.add(Severity::kInfo, "no_repeated_structure",
                    "Blocks: there is no repeated structure in a step's launches, and no range marks any.");
  }
  if (!step_at_.empty() && !found_step_kernel_) {
    diagnostics.add(Severity::kWarning, "step_kernel_not_found",
                    fmt::format("No kernel has '{}' in its name, so it did not mark the steps. `layertrace kernels` "
                                "lists the names.",
                                step_at_));
  }
}

}  // namespace layertrace::structure
