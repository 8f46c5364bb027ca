// Which of a process's spans are its requests, and which its batches.

#include <algorithm>
#include <map>
#include <utility>

#include "analyzer/analysis/request_spans.h"

namespace layertrace::analysis {
namespace {

using derive::Phase;
using derive::Role;
using Parts = std::vector<const Span*>;

/// For each span, whether another on its thread is open at the same time.
std::vector<bool> overlaps_in(const Spans& spans) {
  std::vector<bool> overlaps(spans.list.size());
  std::map<std::optional<ThreadId>, std::size_t> latest_ending;
  for (std::size_t index = 0; index < spans.list.size(); ++index) {
    const Span& span = spans.list[index];
    std::size_t& latest = latest_ending.try_emplace(span.thread, index).first->second;
    if (latest != index && spans.list[latest].end > span.start) overlaps[latest] = overlaps[index] = true;
    if (span.end > spans.list[latest].end) latest = index;
  }
  return overlaps;
}

/// A range for queueing belongs to the span with its number, or else to the one that it begins in.
std::map<const Span*, Parts> queues_of(Spans& spans, const Spans& asides) {
  std::map<const Span*, Parts> queues;
  if (asides.list.empty()) return queues;
  std::map<std::pair<std::uint64_t, Nanos>, const Span*> by_id_and_end;
  for (const Span& span : spans.list) {
    if (span.id) by_id_and_end[{*span.id, span.end}] = &span;
  }
  for (const Span& queue : asides.list) {
    if (queue.role != Role::kQueue || !queue.thread) continue;
    const Span* owner = spans.find(queue.start, *queue.thread);
    if (owner != nullptr && (queue.end > owner->end || (owner->thread && owner->thread != queue.thread)))
      owner = nullptr;
    if (queue.id && !by_id_and_end.empty()) {
      const auto named = by_id_and_end.lower_bound({*queue.id, queue.end});
      owner = named != by_id_and_end.end() && named->first.first == *queue.id ? named->second : nullptr;
    }
    if (owner != nullptr) queues[owner].push_back(&queue);
  }
  return queues;
}

bool generates(const Span& span) { return span.label.phase == Phase::kPrefill || span.label.phase == Phase::kDecode; }

/// Whether the model stood idle in between for so long that the later is part of something new.
bool follows_a_pause(const Span& earlier, const Span& later) {
  constexpr Nanos kShortestPause = 250'000'000;
  return later.start - earlier.done() > std::max(kShortestPause, 10 * (later.done() - later.start));
}

class RequestFinder {
 public:
  RequestFinder(ProcessSpans& spans, std::deque<Request>& requests)
      : spans_(spans), maker_(spans), requests_(requests) {}

  void run() {
    const bool has_requests = !spans_.requests.list.empty();
    add_each(spans_.requests, "range", false, {});
    if (std::ranges::any_of(spans_.turns.list, [](const Span& turn) { return turn.label.is_servers; })) {
      std::erase_if(spans_.turns.list, [](const Span& turn) { return !turn.label.is_servers; });
      return add_each(spans_.turns, "range", true, {});
    }
    const std::vector<Span>& steps = spans_.steps.list;
    const auto is_the_steps = [&](const Span& request) { return request.name == steps.front().name; };
    if (steps.empty() || std::ranges::any_of(spans_.requests.list, is_the_steps)) return;
    std::vector<bool> taken(steps.size());
    if (!has_requests) add_generations(taken);
    add_each(spans_.steps, "step", true, taken);
  }

 private:
  using Lane = std::pair<std::optional<ThreadId>, std::string_view>;

  void add(Request request, const char* source, bool is_batch) {
    request.source = source;
    request.is_batch = is_batch;
    request.index = counts_[is_batch ? 1 : 0]++;
    requests_.push_back(std::move(request));
  }

  void add_each(Spans& spans, const char* source, bool are_batches, const std::vector<bool>& taken) {
    const bool are_steps = &spans == &spans_.steps;
    // Inferred steps share no launch, although one that was launched before the trace may run into the next.
    const bool are_inferred = are_steps && spans_.steps_are_inferred;
    const std::vector<bool> overlaps = are_inferred ? std::vector<bool>(spans.list.size()) : overlaps_in(spans);
    std::map<const Span*, Parts> queues = queues_of(spans, spans_.asides);
    std::map<Lane, const Span*> lasts;
    for (std::size_t index = 0; index < spans.list.size(); ++index) {
      const Span& span = spans.list[index];
      if (!taken.empty() && taken[index]) continue;
      const auto own_queues = queues.extract(&span);
      Request request =
          maker_.make({&span}, !are_inferred, overlaps[index], own_queues ? own_queues.mapped() : Parts());
      if (are_steps) counts_[1] = index;
      if (span.label.is_servers) request.name = "batch";  // each has a name of its own
      if (!are_batches) request.phase = phase_of_request(span);
      if (are_batches && generates(span)) {
        const Span* last = std::exchange(lasts[{span.thread, are_steps ? span.name : ""}], &span);
        if (span.label.phase == Phase::kPrefill && span.label.is_servers) request.first_token = request.latency();
        if (span.label.phase == Phase::kDecode && request.token_intervals.empty() && last != nullptr &&
            !follows_a_pause(*last, span))
          request.token_intervals.push_back(std::max<Nanos>(span.done() - last->done(), 0));
      }
      add(std::move(request), source, are_batches);
    }
  }

  /// Only warm-up is a phase of whole requests.
  Phase phase_of_request(const Span& request) const {
    const auto step = std::ranges::lower_bound(spans_.steps.list, request.start, {}, &Span::start);
    const bool is_the_step =
        step != spans_.steps.list.end() && step->start == request.start && step->end == request.end;
    return is_the_step && step->label.phase == Phase::kWarmUp ? Phase::kWarmUp : Phase::kUnknown;
  }

  void add_generations(std::vector<bool>& taken) {
    std::map<Lane, Parts> lanes;
    for (const Span& step : spans_.steps.list) lanes[{step.thread, step.name}].push_back(&step);
    std::vector<Parts> generations;
    for (const auto& [lane, steps] : lanes) std::ranges::move(generations_in(steps), std::back_inserter(generations));
    std::ranges::sort(generations, {}, [](const Parts& parts) { return parts.front()->start; });
    for (const Parts& parts : generations) {
      for (const Span* step : parts) taken[step - spans_.steps.list.data()] = true;
      add(maker_.make(parts, false, false, {}), "generation", false);
    }
  }

  /// A prompt, perhaps in pieces, and the tokens after it. None if sequences join a running batch.
  std::vector<Parts> generations_in(const Parts& steps) const {
    std::vector<Parts> generations;
    for (std::size_t at = 0; at + 1 < steps.size(); ++at) {
      if (steps[at]->label.phase != Phase::kPrefill) continue;
      std::size_t end = at + 1;
      while (end < steps.size() && steps[end]->label.phase == Phase::kDecode &&
             !follows_a_pause(*steps[end - 1], *steps[end])) {
        if (sequences_of(*steps[end]) > sequences_of(*steps[at])) return {};
        ++end;
      }
      if (end == at + 1) continue;
      std::size_t begin = at;
      while (begin > 0 && is_an_earlier_piece(*steps[begin - 1], *steps[begin])) --begin;
      generations.emplace_back(steps.begin() + static_cast<long>(begin), steps.begin() + static_cast<long>(end));
      at = end - 1;
    }
    return generations;
  }

  /// The pieces of one prompt do not grow, and follow at once.
  static bool is_an_earlier_piece(const Span& earlier, const Span& later) {
    return earlier.label.phase == Phase::kPrefill && later.label.tokens && earlier.label.tokens >= later.label.tokens &&
           later.start - earlier.done() < earlier.done() - earlier.start;
  }

  std::uint64_t sequences_of(const Span& step) const {
    const auto pass = std::ranges::lower_bound(spans_.passes.list, step.start, {}, &Span::start);
    return pass != spans_.passes.list.end() && pass->end <= step.end ? pass->label.size.value_or(1) : 1;
  }

  ProcessSpans& spans_;
  RequestMaker maker_;
  std::deque<Request>& requests_;
  std::array<std::size_t, 2> counts_{};  // of requests, and of batches
};

}  // namespace

void add_requests(ProcessSpans& spans, std::deque<Request>& requests) {
  // One that the tree of ranges refused was never closed.
  for (Spans* kind : {&spans.requests, &spans.passes, &spans.turns, &spans.asides})
    std::erase_if(kind->list, [](const Span& span) { return span.end == Span::kOpen; });
  spans.steps.has_several_threads =
      std::ranges::any_of(spans.steps.list, [](const Span& step) { return step.thread.has_value(); });
  std::ranges::stable_sort(spans.sizes, {}, &SizeNote::time);
  RequestFinder(spans, requests).run();
}

}  // namespace layertrace::analysis
