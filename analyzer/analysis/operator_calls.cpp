#include "analyzer/analysis/operator_calls.h"

#include <algorithm>

namespace layertrace::analysis {
namespace {

void rate_on_host(const OperatorRows::Entry& call, Nanos duration) {
  call.row->on_host.add_call(call.flops, call.bytes);
  call.row->on_host.time += duration;
}

std::optional<double> times(std::optional<std::uint64_t> count, double factor) {
  return count ? std::optional(factor * static_cast<double>(*count)) : std::nullopt;
}

}  // namespace

OperatorCalls::OperatorCalls(const Context& context, OperatorRows& rows) : context_(context), rows_(rows) {
  EventBus& bus = context.bus;
  bus.on(this, &OperatorCalls::on_process);
  bus.on(this, &OperatorCalls::on_imported);
  bus.on<OperatorEnd>([this](const OperatorEnd& event) { close_imported(threads_[event.thread], event.time); });
  bus.on(this, &OperatorCalls::on_scope);
  bus.on<ScopeTensors>([this](const ScopeTensors& tensors) {
    OpenCall* call = open_scope(tensors.thread);
    if (call == nullptr) return;
    call->inputs = tensors.inputs;
    call->outputs = tensors.outputs;
  });
  bus.on<ScopeWork>([this](const ScopeWork& work) {
    if (OpenCall* call = open_scope(work.thread)) call->entry = {nullptr, times(work.macs, 2), times(work.bytes, 1)};
  });
  bus.on(this, &OperatorCalls::on_range);
  bus.on(this, &OperatorCalls::on_library_call);
  bus.on(this, &OperatorCalls::on_library_run);
  bus.on<KernelLaunch>([this](const KernelLaunch& launch) { uses_gpu_ = uses_gpu_ || !launch.failed; });
  bus.on<Submission>([this](const Submission& call) { on_cuda_call(call, call.correlation); });
  // A capture places its record of a call only as well as two clocks agree, and has the Submission.
  bus.on<ApiCallBegan>([this](const ApiCallBegan& call) {
    if (process_->imported) on_cuda_call(call, call.correlation);
  });
  bus.on(this, &OperatorCalls::on_process_end);
}

void OperatorCalls::on_process(const ProcessBegan& event) {
  process_ = &event.process;
  uses_gpu_ = process_->recorded.gpu || process_->gpu.initialized;
}

void OperatorCalls::on_imported(const OperatorBegin& event) {
  const OperatorRows::Entry entry = rows_.imported(event);
  threads_[event.thread].push_back({entry, event.time});
  OperatorRow& row = *entry.row;
  row.gpu_was_followed = row.gpu_was_followed || process_->recorded.gpu;
  if (!entry.flops) row.flops.reset();
  if (!entry.bytes) row.bytes.reset();
  if (!context_.covers(event.time)) return;
  ++row.calls;
  row.add_work(entry.flops, entry.bytes);
  if (event.source != NameId{}) ++row.sources[event.source];
}

void OperatorCalls::close_imported(OpenCalls& open, Nanos time) const {
  if (open.empty() || open.back().entry.row == nullptr) return;
  const OpenCall call = std::move(open.back());
  open.pop_back();
  const Nanos duration = std::max<Nanos>(time - std::max(call.start, context_.window.from), 0);
  call.entry.row->total += duration;
  call.entry.row->self += duration - call.in_children;
  if (!open.empty()) open.back().in_children += duration;
  if (!uses_gpu_ && context_.covers(call.start) && time < context_.window.to) rate_on_host(call.entry, duration);
}

void OperatorCalls::on_scope(const ScopeBegan& event) {
  const derive::RangeNodeId scope = context_.open_ranges.innermost_scope(event.thread);
  if (scope == derive::RangeNodeId{} || event.type == NameId{} || event.timing == Timing::kGathers) return;
  if (context_.ranges.domain_of(scope) == kOperatorDomain)
    threads_[event.thread].push_back({.start = event.time, .scope = scope, .type = event.type});
}

OperatorCalls::OpenCall* OperatorCalls::open_scope(ThreadId thread) {
  OpenCalls& open = threads_[thread];
  const bool is_open = !open.empty() && open.back().scope == context_.open_ranges.innermost_scope(thread);
  return is_open ? &open.back() : nullptr;
}

void OperatorCalls::on_range(const derive::RangeClosed& range) {
  if (threads_.empty() || !range.thread || !context_.ranges[range.node].is_scope) return;
  OpenCalls& open = threads_[*range.thread];
  const auto found = std::ranges::find(open, range.node, &OpenCall::scope);
  if (found == open.end()) return;
  OpenCall call = std::move(*found);
  open.erase(found);
  if (!open.empty()) open.back().in_children += range.total;

  OperatorRow& row = rows_.engine(call.type, call.inputs, call.outputs);
  call.entry.row = &row;
  row.gpu_was_followed = row.gpu_was_followed || process_->recorded.gpu;
  if (call.shared != nullptr) {
    static_cast<OperatorRows::Entry&>(*call.shared) = call.entry;
    call.shared->is_described = true;
  }
  if (!call.entry.flops) row.flops.reset();
  if (!call.entry.bytes) row.bytes.reset();
  if (!context_.covers(range.end)) return;
  row.total += range.total;
  row.self += std::max<Nanos>(range.total - call.in_children, 0);
  if (!context_.covers(range.start)) return;
  ++row.calls;
  row.untimed_calls += range.timed ? 0 : 1;
  row.add_work(call.entry.flops, call.entry.bytes);
  if (!uses_gpu_ && range.timed && range.finished) rate_on_host(call.entry, range.total);
}

// An imported trace's library calls are its operators again.
void OperatorCalls::on_library_call(const derive::LibraryCallEnded& call) {
  if (process_->imported || call.operation == derive::OperationId{} || !context_.covers(call.time)) return;
  const OperatorRows::Entry entry = rows_.library(call.operation);
  OperatorRow& row = *entry.row;
  const Nanos inside = std::min(call.duration, call.time - context_.window.from);
  ++row.calls;
  row.total += inside;
  row.self += inside;
  row.gpu_was_followed = row.gpu_was_followed || process_->recorded.gpu;
  if (OpenCalls& open = threads_[call.thread]; !open.empty() && row.known_kind) open.back().in_children += inside;
  const std::string& function = context_.catalog[row.name];
  const bool is_nvidias = function.starts_with("cu") || function.starts_with("nccl");
  if (!is_nvidias && call.error == 0) rate_on_host(entry, call.duration);
}

void OperatorCalls::on_library_run(const derive::OperationRan& run) {
  if (process_->imported || run.operation == derive::OperationId{} || !context_.covers(run.time)) return;
  const OperatorRows::Entry entry = rows_.library(run.operation);
  entry.row->add_work(entry.flops, entry.bytes);
  if (process_->recorded.gpu && run.time <= process_->gpu.stopped.value_or(run.time))
    entry.row->on_gpu.add_call(entry.flops, entry.bytes);
}

void OperatorCalls::on_cuda_call(const Moment& moment, Correlation correlation) {
  // Far more calls than a GPU can have queued. Nothing says that one has had all its work.
  constexpr std::size_t kGeneration = 1U << 18U;
  const auto thread = threads_.find(moment.thread);
  if (thread == threads_.end() || thread->second.empty()) return;
  if (callers_.size() == kGeneration) earlier_callers_ = std::exchange(callers_, {});
  callers_[correlation] = share(thread.value(), thread->second.size() - 1);
}

const std::shared_ptr<OperatorCall>& OperatorCalls::share(OpenCalls& open, std::size_t index) {
  OpenCall& call = open[index];
  if (call.shared != nullptr) return call.shared;
  call.shared = std::make_shared<OperatorCall>(OperatorCall{call.entry});
  if (index != 0 && index < derive::RangeTracker::kMaxDepth) call.shared->caller = share(open, index - 1);
  if (call.entry.row == nullptr) {
    // Work that is placed before it ends goes to a row with no shapes.
    OperatorRow& row = rows_.engine(call.type, {}, {});
    call.shared->row = &row;
    call.shared->is_described = false;
  }
  return call.shared;
}

OperatorCall* OperatorCalls::caller_of(Correlation correlation) const {
  for (const Callers* callers : {&callers_, &earlier_callers_}) {
    if (const auto caller = callers->find(correlation); caller != callers->end()) return caller->second.get();
  }
  return nullptr;
}

void OperatorCalls::on_process_end(const ProcessEnded& event) {
  uses_gpu_ = true;  // so that calls which never ended get no rate
  for (auto thread = threads_.begin(); thread != threads_.end(); ++thread) {
    for (std::size_t left = thread->second.size(); left > 0; --left)
      close_imported(thread.value(), context_.window.end_of(event.process));
  }
  threads_.clear();
  callers_.clear();
  earlier_callers_.clear();
}

}  // namespace layertrace::analysis
