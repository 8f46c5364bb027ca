// What happens at each call of a torch.nn.Module. It is here and not in python/pytorch.py because a small model makes
// hundreds of calls for each token, and because a Python frame would show in tracebacks and be compiled by Dynamo.

#include "preload/engines/pytorch_modules.h"

#include "preload/engines/adapter.h"
#include "preload/engines/python_method.h"
#include "preload/engines/pytorch_nodes.h"
#include "preload/engines/pytorch_products.h"
#include "preload/engines/pytorch_values.h"
#include "preload/runtime/tool_work.h"

namespace layertrace::engines::pytorch {
namespace {

using namespace python;  // NOLINT(google-build-using-namespace)
using runtime::ModuleCall;
using runtime::Recording;

// From python/pytorch.py.
constinit Object* place_call = nullptr;
constinit Object* weigh_node = nullptr;
constinit Object* set_eval_frame = nullptr;
constinit bool counts_work = false;

/// Whether this is inside a compiled function, where Dynamo would take our Python for the program's.
bool dynamo_is_watching() {
  const Owned nothing(none());
  const Owned callback(py.PyObject_CallFunction(set_eval_frame, "(O)", nothing.get()));
  if (callback.get() == nothing.get()) return false;
  if (callback) py.Py_DecRef(py.PyObject_CallFunction(set_eval_frame, "(O)", callback.get()));
  py.PyErr_Clear();
  return true;
}

struct Place {
  std::uint32_t node = 0;  // zero if the call is not recorded
  schema::PassTokens tokens{};
};

/// An error that it leaves set is the program's, such as a KeyboardInterrupt.
Place place_of(const ModuleCall& caller, Object* module, Object* route, Object* arguments, Object* keywords) {
  const auto word = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  const std::uint64_t key = sys::mix(sys::mix(sys::mix(0, caller.node), word(module)), word(route));
  if (const std::uint32_t known = caller.module == nullptr ? 0 : find_node(key); known != 0) [[likely]]
    return {known};
  if (dynamo_is_watching()) return {};

  const runtime::ToolWork work;
  const Owned answer(py.PyObject_CallFunction(place_call, "OOILOO", module,
                                              caller.module == nullptr ? module : caller.module, caller.node,
                                              static_cast<Number>(key), arguments, keywords));
  if (!answer) return {};
  const auto field = [&](Size index) {
    return static_cast<schema::Word>(py.PyLong_AsLongLong(py.PyTuple_GetItem(answer.get(), index)));
  };
  const Place place{static_cast<std::uint32_t>(field(0)), {field(1), field(2)}};
  if (caller.module != nullptr) set_node(key, place.node);
  return place;
}

struct Tensors {
  schema::StringId text{};
  std::optional<std::int64_t> bytes;
};

[[gnu::hot]] Tensors tensors_in(Recording& recording, std::initializer_list<Object*> values, LastTensors& last) {
  TensorList list;
  for (Object* value : values) add_tensors(list, value);
  schema::StringId text = list.has_text() ? last.find(list.hash()) : schema::StringId{};
  if (list.has_text() && text == schema::StringId{}) [[unlikely]] {
    list = TensorList(recording.thread().scratch);
    for (Object* value : values) add_tensors(list, value);
    text = recording.intern(list.text());
    last.keep(list.hash(), text);
  }
  return {text, list.bytes()};
}

/// Opens a node, and before it the containers between it and its caller.
[[gnu::hot]] void open(Recording& recording, schema::Ticks now, std::uint32_t index, std::uint32_t caller) {
  if (node_at(index).parent != caller) open(recording, now, node_at(index).parent, caller);
  recording.append(now, node_at(index).scope);
}

Tensors enter(Place place, std::uint32_t caller, Object* arguments, Object* keywords) {
  Recording recording;
  if (!recording) return {};
  const Tensors inputs = tensors_in(recording, {arguments, keywords}, node_at(place.node).inputs);
  const schema::Ticks now = sys::Clock::now();
  open(recording, now, place.node, caller);
  if (place.tokens.tokens != 0) recording.append(now, place.tokens);
  return inputs;
}

schema::ScopeWork work_of(const ModuleCall& call, const Tensors& inputs, const Tensors& outputs) {
  const Node& node = node_at(call.node);
  const bool saw_nothing = !call.saw_product && !call.saw_module;
  if (!counts_work || node.is_opaque || call.missed_work || (saw_nothing && (node.needs_product || !node.is_weighed)))
    return {schema::kUnknown, schema::kUnknown};
  if (!saw_nothing || node.weights_bytes == 0) return {call.macs, call.bytes};
  return {0, inputs.bytes && outputs.bytes ? *inputs.bytes + *outputs.bytes + node.weights_bytes : schema::kUnknown};
}

void weigh(std::uint32_t index) {
  if (node_at(index).is_weighed || py.PyErr_Occurred() != nullptr || dynamo_is_watching()) return;
  if (!runtime::is_wanted(schema::kRanges)) return;  // it is told once, so not during a pause
  const runtime::ToolWork work;
  py.Py_DecRef(py.PyObject_CallFunction(weigh_node, "I", index));
}

/// `result` is null if the call raised.
void leave(ModuleCall& call, std::uint32_t caller, const Tensors& inputs, Object* result) {
  abandon_product(call);
  for (std::uint32_t index = call.node; index != caller; index = node_at(index).parent) {
    weigh(index);
    Recording recording;
    if (!recording) continue;
    const schema::Ticks now = sys::Clock::now();
    if (index == call.node) {
      const Tensors outputs = result == nullptr || py.PyErr_Occurred() != nullptr
                                  ? Tensors()
                                  : tensors_in(recording, {result}, node_at(index).outputs);
      recording.append(now, schema::ScopeTensors{inputs.text, outputs.text});
      recording.append(now, work_of(call, inputs, outputs));
    }
    recording.append(now, schema::ScopeEnd{node_at(index).scope.scope});
  }
}

/// Each level of modules is a dozen native frames, and walking them all at each malloc would cost more than the rest.
[[gnu::hot, gnu::noinline]] Object* call_anchored(runtime::Thread& thread, Object* function, Object* arguments,
                                                  Object* keywords) {
  const stack::Anchor outer = thread.walk.anchor;
  if (const Recording recording(Recording::IfRefused::kIgnore); recording)
    thread.walk.anchor = recording.session().stacks.anchor_at(HOOK_FRAME, thread.walk);
  Object* result = py.PyObject_Call(function, arguments, keywords);
  const Recording recording(Recording::IfRefused::kIgnore);
  thread.walk.anchor = outer;
  return result;
}

[[gnu::hot]] Object* call_module(Object* module, Object* route, Object* function, Object* arguments, Object* keywords) {
  runtime::Thread* thread = runtime::current_thread();
  if (thread == nullptr || thread->module_call.is_opaque) return py.PyObject_Call(function, arguments, keywords);
  ModuleCall& call = thread->module_call;
  if (call.product_at <= sys::stack_pointer()) abandon_product(call);
  ModuleCall caller = call;

  // Meanwhile a signal handler or a finalizer may call a module of its own.
  call.is_opaque = true;
  // A pass that begins during a pause is opaque to its end.
  const bool is_wanted = caller.module != nullptr || runtime::is_wanted(schema::kRanges);
  const Place place = !is_wanted ? Place{} : place_of(caller, module, route, arguments, keywords);
  if (py.PyErr_Occurred() != nullptr) return call = caller, nullptr;
  const Tensors inputs = place.node == 0 ? Tensors() : enter(place, caller.node, arguments, keywords);
  call = {.module = module, .node = place.node, .is_opaque = place.node == 0 || node_at(place.node).is_opaque};

  Owned result(call_anchored(*thread, function, arguments, keywords));

  // A child that was forked during the call has a stream of its own, in which the call never began.
  if (runtime::current_thread() != thread) return result.release();
  call.is_opaque = true;
  // Greenlets share a thread, and may leave their calls in any order.
  call.missed_work |= std::exchange(call.node, place.node) != place.node;
  if (place.node != 0) leave(call, caller.node, inputs, result.get());
  caller.saw_module = true;
  caller.missed_work |= place.node == 0;
  call = caller;
  return py.PyErr_Occurred() == nullptr ? result.release() : nullptr;
}

Object* connect(Object* place, Object* weigh, Object* eval_frame_setter) {
  py.Py_IncRef(place_call = place);
  py.Py_IncRef(weigh_node = weigh);
  py.Py_IncRef(set_eval_frame = eval_frame_setter);
  return none();
}

Object* learn_tensors(Object* tensor_type, Object* sample, Number implementation) {
  // The vtable of a tensor lies in libc10, and so leads to this copy of PyTorch.
  const void* in_pytorch = *reinterpret_cast<const void* const*>(implementation);
  const bool reads_shapes = bind_tensors(in_pytorch) && bind_values(tensor_type, sample, implementation);
  counts_work = reads_shapes && knows_products(in_pytorch);
  return py.PyErr_Occurred() != nullptr ? nullptr : py.Py_BuildValue("ii", reads_shapes ? 1 : 0, counts_work ? 1 : 0);
}

Object* make_node(Number parent, Number scope, Text name, Text type, Number timing, Number is_opaque) {
  Recording recording;
  if (!recording) return py.Py_BuildValue("I", 0U);
  const schema::ScopeBegin begin{static_cast<schema::Scope>(scope), recording.intern(name), recording.intern(type),
                                 static_cast<schema::Timing>(timing)};
  return py.Py_BuildValue("I", add_node({begin, static_cast<std::uint32_t>(parent), is_opaque != 0}));
}

Object* weighed(Number index, Number needs_product, Number weights_bytes) {
  Node& node = node_at(index);
  node.needs_product = needs_product != 0;
  node.weights_bytes = weights_bytes;
  node.is_weighed = true;
  return none();
}

Object* forget(Number key, Object* /*reference*/) {
  set_node(key, 0);
  return none();
}

constexpr std::array kMethods{method<call_module>("torch_call"),
                              method<connect>("torch_connect"),
                              method<learn_tensors>("torch_learn"),
                              method<make_node>("torch_node"),
                              method<weighed>("torch_weighed"),
                              method<forget>("torch_forget"),
                              Method{}};

}  // namespace

const Method* methods() { return kMethods.data(); }

}  // namespace layertrace::engines::pytorch
