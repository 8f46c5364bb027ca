#include "preload/libraries/library_call.h"

namespace layertrace::libraries {

Status LibraryCall::status_without_library() const {
  switch (library_) {
    case Library::kCublas: return cublas::kNotInitialized;
    case Library::kCudnn: return cudnn::kNotInitialized;
    case Library::kNccl: return nccl::kSystemError;
    default: return cufile::kNotInitialized;
  }
}

// An exception or a longjmp leaves the mark of a call behind, so one that lies above us is checked against the stack.
bool LibraryCall::is_inside(std::uintptr_t call_at) const {
  if (call_at <= reinterpret_cast<std::uintptr_t>(this)) return false;
  // A tail call leaves none of the library's frames between the two hooks.
  const bool returns_to_hook = stack::module_at(return_address_) == stack::module_at(symbol_);
  return returns_to_hook || stack::is_inside_own_frame(call_at).value_or(true);
}

bool LibraryCall::begin() {
  runtime::Recording recording(schema::kLibraries);
  if (!recording || is_inside(recording.thread().library_call_at)) return false;
  recording.thread().library_call_at = reinterpret_cast<std::uintptr_t>(this);
  const std::string_view symbol = symbol_;
  const std::size_t suffix = library_ == Library::kBlas ? symbol.size() : symbol.find('_');  // _v2 or _64
  const schema::StringId function = recording.intern(sys::before(symbol, suffix));
  const schema::Ticks entry = sys::Clock::now();
  recording.append(entry, schema::LibraryBegin{function});
  in_progress_.emplace(schema::CallClass::kNamed, 0, function, entry);
  began_ = true;
  return true;
}

void LibraryCall::end(Status status) const {
  if (!began_) return;
  const schema::Ticks exit = sys::Clock::now();
  if (runtime::Recording recording; recording) {
    recording.thread().library_call_at = 0;
    recording.append(exit, schema::LibraryEnd{library_, status});
  }
}

}  // namespace layertrace::libraries
