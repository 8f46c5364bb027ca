#include "preload/engines/pytorch_values.h"

#include <utility>

namespace layertrace::engines::pytorch {
namespace {

using python::Owned;
using python::py;
using python::Size;

constexpr int kDeepest = 3;

constinit Object* tensor_class = nullptr;
constinit std::size_t tensor_place = 0;  // in words

const Tensor& word_of(Object* object, std::size_t place) { return reinterpret_cast<const Tensor*>(object)[place]; }

/// Such a class may compute its sizes in Python, and raise.
bool has_own_dispatch(Object* type) {
  const Owned own(py.PyObject_GetAttrString(type, "__torch_dispatch__"));
  py.PyErr_Clear();
  const Owned plain(py.PyObject_GetAttrString(tensor_class, "__torch_dispatch__"));
  py.PyErr_Clear();
  return own.get() != plain.get();
}

[[gnu::hot]] void add(TensorList& list, Object* value, int depth, int& visits_left) {
  if (list.is_full() || visits_left-- <= 0) return;
  const Owned type(py.PyObject_Type(value));
  if (type.get() == tensor_class || py.PyType_IsSubtype(type.get(), tensor_class) != 0) {
    const Tensor& tensor = word_of(value, tensor_place);
    const bool is_readable =
        tensor.implementation != nullptr && (type.get() == tensor_class || !has_own_dispatch(type.get()));
    return list.add(is_readable ? shape_of(tensor) : std::nullopt);
  }
  if (depth == kDeepest) return;
  const unsigned long flags = py.PyType_GetFlags(type.get());
  if ((flags & python::kTupleSubclass) != 0) {
    for (Size index = 0; visits_left > 0 && index < py.PyTuple_Size(value); ++index)
      add(list, py.PyTuple_GetItem(value, index), depth + 1, visits_left);
  } else if ((flags & python::kListSubclass) != 0) {
    for (Size index = 0; visits_left > 0 && index < py.PyList_Size(value); ++index)
      add(list, py.PyList_GetItem(value, index), depth + 1, visits_left);
  } else if ((flags & python::kDictSubclass) != 0) {
    Object* item = nullptr;
    for (Size place = 0; visits_left > 0 && py.PyDict_Next(value, &place, nullptr, &item) != 0;)
      add(list, item, depth + 1, visits_left);
  }
}

}  // namespace

bool bind_values(Object* tensor_type, Object* sample, std::uintptr_t implementation) {
  const Owned size(py.PyObject_GetAttrString(tensor_type, "__basicsize__"));
  const long long bytes = size ? py.PyLong_AsLongLong(size.get()) : 0;
  for (tensor_place = 0; std::cmp_less(tensor_place * sizeof(Tensor), bytes); ++tensor_place) {
    if (reinterpret_cast<std::uintptr_t>(word_of(sample, tensor_place).implementation) != implementation) continue;
    py.Py_IncRef(tensor_class = tensor_type);
    return true;
  }
  return false;
}

[[gnu::hot]] void add_tensors(TensorList& list, Object* value) {
  int visits_left = 256;  // an argument may be a list of a million numbers
  if (tensor_class != nullptr) add(list, value, 0, visits_left);
}

}  // namespace layertrace::engines::pytorch
