// One request's stages, batch size and tokens.

#include <algorithm>

#include "analyzer/analysis/request_spans.h"

namespace layertrace::analysis {
namespace {

using derive::BatchLabel;
using derive::Phase;
using derive::Role;
using Parts = std::vector<const Span*>;

Parts inside(const Spans& spans, const Span& whole) {
  Parts found;
  auto span = std::ranges::lower_bound(spans.list, whole.start, {}, &Span::start);
  for (; span != spans.list.end() && span->start <= whole.end; ++span) {
    const bool is_its_own = !whole.thread || !span->thread || span->thread == whole.thread;
    if (is_its_own && span->end <= whole.end) found.push_back(&*span);
  }
  return found;
}

std::optional<Nanos> time_in(const Parts& spans, Role role) {
  std::optional<Nanos> total;
  for (const Span* span : spans) {
    if (span->role == role) total = total.value_or(0) + span->end - span->start;
  }
  return total;
}

/// The first token comes of the last piece of the prompt, or else of the first decode, as it does after an encoder.
void add_token_times(Request& request, const Parts& passes, bool are_whole_passes) {
  const auto is_decode = [](const Span* pass) { return pass->label.phase == Phase::kDecode; };
  const auto decode = std::ranges::find_if(passes, is_decode);
  if (decode == passes.end()) return;
  const bool has_prompt = decode != passes.begin() && decode[-1]->label.phase == Phase::kPrefill &&
                          (!are_whole_passes || decode[-1]->name == (*decode)->name);
  // A range called decode may unpack an image, and an engine's pass of one token may be a step of a generation.
  if (!has_prompt && (!are_whole_passes || std::ranges::count_if(passes, is_decode) < 2)) return;
  auto pass = has_prompt ? decode - 1 : decode;
  Nanos last = (*pass)->done();
  request.first_token = last - request.start;
  // One range may hold the whole loop.
  if (!are_whole_passes && std::ranges::count_if(passes, is_decode) < 2) return;
  for (++pass; pass != passes.end(); ++pass) {
    if (are_whole_passes && (*pass)->name != (*decode)->name) continue;
    const Nanos done = std::max(last, (*pass)->done());
    if (is_decode(*pass) && !(*pass)->partial) request.token_intervals.push_back(done - last);
    last = done;
  }
}

/// Cuts the stages to the latency, in case the clocks or the ranges disagree, and gives the rest to one.
void settle(Stages& stages, Nanos latency, Stage rest) {
  using enum Stage;
  Nanos left = latency;
  for (const Stage stage : {kDevice, kUpload, kDownload, kQueue, kPreprocess, kPostprocess}) {
    std::optional<Nanos>& time = stages[stage];
    if (!time) continue;
    time = std::clamp<Nanos>(*time, 0, left);
    left -= *time;
  }
  stages[rest] = left;
}

}  // namespace

Request RequestMaker::make(const Parts& parts, bool is_marked, bool overlaps, const Parts& queues) const {
  const Span& first = *parts.front();
  const Span whole{first.start, parts.back()->end, first.thread};
  Request request{.process = spans_.process, .name = first.name, .start = whole.start, .end = whole.end};
  for (const Span* part : parts) {
    request.partial = request.partial || part->partial;
    request.paused += part->paused;
    if (!overlaps) request.end = std::max(request.end, part->done());
    if (part->label.tokens) request.tokens = request.tokens.value_or(0) + *part->label.tokens;
  }
  if (parts.size() == 1) request.phase = first.label.phase;
  for (const Span* queue : queues) request.start = std::min(request.start, queue->start);
  Stages stages;
  stages[Stage::kQueue] = time_in(queues, Role::kQueue);
  request.batch_size = first.label.size;
  request.padded_size = first.label.padded_size;
  if (overlaps) {
    request.stages.assign(stages.times);
    return request;
  }

  const Parts passes = inside(spans_.passes, whole);
  if (!passes.empty())
    request.model = std::ranges::max(passes, {}, [](const Span* pass) { return pass->end - pass->start; })->name;
  const bool has_tokens = request.tokens.has_value();
  for (const Span* pass : passes) {
    if (!has_tokens && pass->label.tokens) request.tokens = request.tokens.value_or(0) + *pass->label.tokens;
  }
  if (parts.size() > 1) {
    add_token_times(request, parts, true);
  } else {
    add_token_times(request, passes, true);
    if (!request.first_token) add_token_times(request, inside(spans_.turns, whole), false);
    if (!request.first_token) add_token_times(request, inside(spans_.steps, whole), true);
  }
  add_sizes(request, whole);
  add_stages(stages, request, whole, parts, is_marked);
  request.stages.assign(stages.times);
  return request;
}

void RequestMaker::add_sizes(Request& request, const Span& whole) const {
  std::array<const BatchLabel*, kSizeSourceNames.size()> firsts{};
  auto note = std::ranges::lower_bound(spans_.sizes, whole.start, {}, &SizeNote::time);
  for (; note != spans_.sizes.end() && note->time < whole.end; ++note) {
    const BatchLabel*& first = firsts[index_of(note->source)];
    if (first == nullptr && whole.thread.value_or(note->thread) == note->thread) first = &note->label;
  }
  for (std::size_t source = 0; source < firsts.size(); ++source) {
    if (firsts[source] == nullptr) continue;
    if (!request.batch_size) {
      request.batch_size = firsts[source]->size;
      request.padded_size = firsts[source]->padded_size;
      request.size_source = static_cast<SizeSource>(source);
    }
    // The model was given more rows than the range says there are. Beams do that too, but only in generating.
    const bool tells_padding = request.size_source == SizeSource::kName && source != index_of(SizeSource::kName);
    if (tells_padding && !request.padded_size && !request.first_token) request.padded_size = firsts[source]->size;
  }
  if (request.padded_size < request.batch_size) request.padded_size.reset();
}

void RequestMaker::add_stages(Stages& stages, const Request& request, const Span& whole, const Parts& parts,
                              bool is_marked) const {
  using enum Stage;
  const Process& process = *spans_.process;
  if (spans_.misses_gpu_work || whole.end > process.gpu.stopped.value_or(whole.end)) return;
  const Nanos queued_inside = std::max<Nanos>(stages[kQueue].value_or(0) - (whole.start - request.start), 0);
  const auto add_ends = [&](Nanos first_work, Nanos last_work) {
    if (!is_marked) return;
    stages[kPreprocess] = first_work - whole.start - queued_inside;
    stages[kPostprocess] = request.end - last_work;
  };
  const auto worked =
      std::ranges::find_if(parts, [](const Span* part) { return part->work().first_launch.has_value(); });
  if (worked != parts.end()) {
    for (const Span* part : parts) {
      const OwnWork work = part->work();
      stages[kDevice] = stages[kDevice].value_or(0) + work.on_device.total();
      stages[kUpload] = stages[kUpload].value_or(0) + work.with_uploads.total() - work.on_device.total();
      stages[kDownload] = stages[kDownload].value_or(0) + work.all.total() - work.with_uploads.total();
    }
    add_ends((*worked)->work().first_launch.value_or(whole.start), parts.back()->work().last_end);
    return settle(stages, request.latency(), kIdle);
  }
  if (const Parts passes = inside(spans_.passes, whole); !passes.empty()) {
    stages[kDevice] = time_in(passes, Role::kNone);
    add_ends(passes.front()->start, passes.back()->end);
    return settle(stages, request.latency(), kIdle);
  }
  // Otherwise another thread did its work.
  if (process.recorded.gpu || !spans_.passes.list.empty()) return;
  const Parts asides = inside(spans_.asides, whole);
  stages[kPreprocess] = time_in(asides, Role::kInput);
  stages[kPostprocess] = time_in(asides, Role::kOutput);
  settle(stages, request.latency(), kDevice);
}

}  // namespace layertrace::analysis
