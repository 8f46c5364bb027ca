#include "preload/engines/python_shim.h"

#include <array>

#include "preload/engines/adapter.h"
#include "preload/engines/onnx_python.h"
#include "preload/engines/python_method.h"
#include "preload/engines/python_sources.h"
#include "preload/engines/pytorch_modules.h"

namespace layertrace::engines::python {
namespace {

using runtime::Recording;

template <class Make>
Object* append(Make make) {
  if (Recording recording; recording) {
    const auto record = make(recording);
    recording.append(sys::Clock::now(), record);
  }
  return none();
}

Object* weight(Text name, Text tensor, Number elements, Number bytes) {
  return append([&](Recording& to) {
    return schema::ScopeWeight{to.intern(name), to.intern(tensor), static_cast<schema::Word>(elements),
                               static_cast<schema::Word>(bytes)};
  });
}

Object* tool_work(Number begins) {
  return append([&](Recording&) { return schema::ToolWork{static_cast<schema::Word>(begins)}; });
}

Object* add_note(Number is_warning, Text code, Text message) {
  note(is_warning != 0 ? Gravity::kWarning : Gravity::kInfo, code, message);
  return none();
}

// A forked child keeps its parent's Session mapped, so its own has another address.
Object* stream() { return py.Py_BuildValue("n", reinterpret_cast<Size>(runtime::current_session())); }

Object* source(Text name) { return py.Py_BuildValue("z", source_of(name)); }

constexpr std::array kMethods{
    method<weight>("weight"), method<tool_work>("tool_work"), method<add_note>("note"),
    method<stream>("stream"), method<source>("source"),       Method{},
};

}  // namespace

Object* make_shim_module() {
  Owned module(py.PyModule_New("layertrace.shim"));
  if (!module) return nullptr;
  for (const Method* methods : {kMethods.data(), pytorch::methods()}) {
    if (py.PyModule_AddFunctions(module.get(), methods) != 0) return nullptr;
  }
  return onnx::add_python_functions(module.get()) ? module.release() : nullptr;
}

}  // namespace layertrace::engines::python
