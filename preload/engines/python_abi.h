#pragma once

// What the shim uses of CPython's stable ABI, as of 3.10. Objects are opaque, so that one binary serves every version
// and kind of build.

#include <link.h>

#include <cstddef>
#include <string_view>
#include <utility>

namespace layertrace::engines::python {

struct Object;
struct Interpreter;
using Size = std::ptrdiff_t;

/// PyMethodDef, for a function that takes its arguments in an array.
struct Method {
  static constexpr int kFastCall = 0x80;

  const char* name = nullptr;
  Object* (*function)(Object* self, Object* const* arguments, Size count) = nullptr;
  int flags = kFastCall;
  const char* documentation = nullptr;
};

constexpr int kFileInput = 257;
constexpr unsigned long kListSubclass = 1UL << 25U, kTupleSubclass = 1UL << 26U, kDictSubclass = 1UL << 29U;

#define LAYERTRACE_PYTHON_FUNCTIONS(F)                         \
  F(int, Py_AddPendingCall, int (*)(void*), void*)             \
  F(Object*, Py_BuildValue, const char*, ...)                  \
  F(Object*, Py_CompileString, const char*, const char*, int)  \
  F(void, Py_DecRef, Object*)                                  \
  F(const char*, Py_GetVersion)                                \
  F(void, Py_IncRef, Object*)                                  \
  F(int, Py_IsInitialized)                                     \
  F(int, PyBytes_AsStringAndSize, Object*, char**, Size*)      \
  F(Object*, PyBytes_FromStringAndSize, const char*, Size)     \
  F(Object*, PyDict_GetItemString, Object*, const char*)       \
  F(int, PyDict_Next, Object*, Size*, Object**, Object**)      \
  F(int, PyDict_SetItemString, Object*, const char*, Object*)  \
  F(int, PyErr_BadArgument)                                    \
  F(void, PyErr_Clear)                                         \
  F(int, PyErr_ExceptionMatches, Object*)                      \
  F(void, PyErr_Fetch, Object**, Object**, Object**)           \
  F(Object*, PyErr_Occurred)                                   \
  F(void, PyErr_Restore, Object*, Object*, Object*)            \
  F(Object*, PyEval_EvalCode, Object*, Object*, Object*)       \
  F(Object*, PyEval_GetBuiltins)                               \
  F(int, PyGILState_Ensure)                                    \
  F(void*, PyGILState_GetThisThreadState)                      \
  F(void, PyGILState_Release, int)                             \
  F(Object*, PyImport_GetModuleDict)                           \
  F(Interpreter*, PyInterpreterState_Get)                      \
  F(Object*, PyInterpreterState_GetDict, Interpreter*)         \
  F(Object*, PyList_GetItem, Object*, Size)                    \
  F(Size, PyList_Size, Object*)                                \
  F(long long, PyLong_AsLongLong, Object*)                     \
  F(int, PyModule_AddFunctions, Object*, const Method*)        \
  F(Object*, PyModule_New, const char*)                        \
  F(Object*, PyObject_Call, Object*, Object*, Object*)         \
  F(Object*, PyObject_CallFunction, Object*, const char*, ...) \
  F(Object*, PyObject_GetAttrString, Object*, const char*)     \
  F(Object*, PyObject_Type, Object*)                           \
  F(Object*, PyTuple_GetItem, Object*, Size)                   \
  F(Size, PyTuple_Size, Object*)                               \
  F(unsigned long, PyType_GetFlags, Object*)                   \
  F(int, PyType_IsSubtype, Object*, Object*)                   \
  F(const char*, PyUnicode_AsUTF8AndSize, Object*, Size*)

struct Functions {
#define DECLARE(Result, name, ...) Result (*name)(__VA_ARGS__);
  LAYERTRACE_PYTHON_FUNCTIONS(DECLARE)
#undef DECLARE
  Object** PyExc_Exception;  // NOLINT(readability-identifier-naming)
};

/// Those of the process's interpreter, once `bind` has succeeded.
extern constinit Functions py;

enum class Binding { kBound, kNotPython, kTooOld };

/// Fills `py` from a module, which may be the executable. It takes no lock and allocates nothing.
Binding bind(const link_map& module);

/// A reference that is given up at the end of the scope.
class Owned {
 public:
  explicit Owned(Object* object) : object_(object) {}
  ~Owned() { py.Py_DecRef(object_); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  explicit operator bool() const { return object_ != nullptr; }
  Object* get() const { return object_; }
  Object* release() { return std::exchange(object_, nullptr); }

 private:
  Object* object_;
};

/// Empty, with an error set, if it is not a string.
inline std::string_view text_of(Object* string) {
  Size size = 0;
  const char* text = py.PyUnicode_AsUTF8AndSize(string, &size);
  return text == nullptr ? std::string_view() : std::string_view(text, size);
}

}  // namespace layertrace::engines::python
