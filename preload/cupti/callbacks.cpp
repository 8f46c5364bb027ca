#include "preload/cupti/callbacks.h"

#include "preload/cupti/client.h"
#include "preload/cupti/library.h"
#include "preload/cupti/output.h"
#include "preload/cupti/pause_filter.h"
#include "preload/cupti/raw_dump.h"
#include "preload/runtime/hook.h"

namespace layertrace::cupti {
namespace {

using abi::Domain;
using abi::Site;
using schema::GraphEvent;
using schema::Submitted;

void on_submission(Submitted what, const abi::CallbackData& call, const void* frame) {
  if (call.site != Site::kEnter) return;
  if (!runtime::is_wanted(schema::kCudaRuntime)) return;
  if (has_ended()) return output.session().recorder.count_loss(schema::LossCounter::kAfterLastFlush);
  if (runtime::Recording recording; recording) {
    note_submission(call.correlation);
    const schema::FrameId stack = recording.stack(frame);
    const schema::Word graph = what == Submitted::kGraph ? parameters_of<abi::GraphParameters>(call).graph : 0;
    recording.append(sys::Clock::now(), schema::Submit{what, call.correlation, stack, graph});
  }
}

/// A launch that the driver refuses leaves no activity record to name its kernel.
void on_launch(const abi::LaunchShape* shape, const abi::CallbackData& call, const void* frame) {
  on_submission(Submitted::kKernel, call, frame);
  if (call.site != Site::kExit || has_succeeded(call) || shape == nullptr) return;
  if (runtime::Recording recording; recording) {
    const auto& [grid, block, shared_bytes, stream] = *shape;
    recording.append(
        sys::Clock::now(),
        schema::KernelLaunch{recording.intern(sys::readable_text(call.symbol)), grid[0], grid[1], grid[2], block[0],
                             block[1], block[2], shared_bytes, reinterpret_cast<schema::Word>(stream),
                             recording.stack(frame), static_cast<schema::Word>(*call.result)});
  }
}

void record_graph_change(GraphEvent event, bool happened) {
  if (happened) record_detail(schema::GraphChange{event});
}

void on_graph_call(Role role, const abi::CallbackData& call) {
  const auto& graphs = parameters_of<abi::GraphParameters>(call);
  if (role == Role::kGraphUpdate && has_succeeded(call))
    record_detail(schema::GraphChange{GraphEvent::kUpdated, graphs.graph, graphs.source});
  if (role == Role::kGraphDestroy && call.site == Site::kEnter)
    record_detail(schema::GraphChange{GraphEvent::kDestroyed, graphs.graph});
}

void on_call(Role role, const abi::CallbackData& call, const void* frame) {
  switch (role) {
    case Role::kNone:
    case Role::kGetter: return;
    case Role::kLaunch: return on_launch(&parameters_of<abi::LaunchParameters>(call).shape, call, frame);
    case Role::kLaunchEx: return on_launch(parameters_of<abi::LaunchExParameters>(call).shape, call, frame);
    case Role::kOtherLaunch: return on_submission(Submitted::kKernel, call, frame);
    case Role::kCopy: return on_submission(Submitted::kCopy, call, frame);
    case Role::kSet: return on_submission(Submitted::kSet, call, frame);
    case Role::kGraphLaunch: return on_submission(Submitted::kGraph, call, frame);
    case Role::kGraphCreate: return record_graph_change(GraphEvent::kCreated, has_succeeded(call));
    case Role::kGraphUpdate:
    case Role::kGraphDestroy: return on_graph_call(role, call);
    case Role::kBeginCapture: return record_graph_change(GraphEvent::kCaptureBegan, has_succeeded(call));
    case Role::kEndCapture: return record_graph_change(GraphEvent::kCaptureEnded, call.site == Site::kExit);
    case Role::kDestroyContext:
      if (call.site == Site::kEnter) flush_before_context_ends();
      return;
    default: return on_memory_call(role, call, frame);
  }
}

abi::U64 id_of(void* node) {
  abi::U64 id = 0;
  return node != nullptr && library.get_graph_node_id(node, &id) == abi::Result::kSuccess ? id : 0;
}

void on_node(GraphEvent event, const abi::GraphData* graph) {
  if (graph == nullptr || has_ended()) return;
  schema::GraphChange change{event, id_of(graph->node)};
  if (event != GraphEvent::kNodeCopied) change.other = reinterpret_cast<schema::Word>(graph->graph);
  if (event == GraphEvent::kNodeCopied) change.other = id_of(graph->original_node);
  dump_node(change);
  if (change.subject != 0) record_detail(change);
}

void on_resource(abi::U32 id, const abi::ResourceData& resource) {
  switch (id) {
    case abi::kNodeCreated: return on_node(GraphEvent::kNodeCreated, resource.graph);
    case abi::kNodeCloned: return on_node(GraphEvent::kNodeCopied, resource.graph);
    case abi::kNodeDestroyStarting: return on_node(GraphEvent::kNodeDestroyed, resource.graph);
    case abi::kContextDestroyStarting:
      // The runtime destroys its contexts at exit, and what that sweeps away was still left by the program.
      if (!has_ended()) record_detail(schema::ContextDestroy{reinterpret_cast<schema::Word>(resource.context)});
      return;
    default: return;
  }
}

}  // namespace

void on_callback(void* /*user*/, Domain domain, abi::U32 id, const void* data) {
  if (!output.is_open() || data == nullptr) return;
  if (domain == Domain::kDriver || domain == Domain::kRuntime) {
    const auto& call = *static_cast<const abi::CallbackData*>(data);
    dump_call(domain, id, call);
    if (is_tracing()) on_call(role_of(domain, id), call, HOOK_FRAME);
  } else if (domain == Domain::kResource) {
    on_resource(id, *static_cast<const abi::ResourceData*>(data));
  } else if (domain == Domain::kState && id == abi::kFatalError) {
    give_up(sys::readable_text(static_cast<const abi::StateData*>(data)->message));
  }
}

// An older CUPTI refuses those that it does not know, which does no harm.
void enable_callbacks(abi::Subscriber subscriber) {
  for (const Domain domain : {Domain::kDriver, Domain::kRuntime}) {
    if (is_dumping()) library.enable_domain(1, subscriber, domain);
    for (abi::U32 id = 1; id < kFunctionIdLimit; ++id) {
      if (role_of(domain, id) > Role::kGetter) library.enable_callback(1, subscriber, domain, id);
    }
  }
  for (const abi::U32 id :
       {abi::kContextDestroyStarting, abi::kNodeCreated, abi::kNodeCloned, abi::kNodeDestroyStarting}) {
    library.enable_callback(1, subscriber, Domain::kResource, id);
  }
}

}  // namespace layertrace::cupti
