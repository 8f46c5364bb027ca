#pragma once

// What the file hooks share. Nothing is held across the real call, which may block, be cancelled, or be left by a
// longjmp from a signal handler.

#include <fcntl.h>

#include <cerrno>
#include <cstdarg>
#include <cstdint>

#include "preload/hooks/fetch_meter.h"
#include "preload/runtime/call_in_progress.h"
#include "preload/runtime/recording.h"

namespace layertrace::hooks {

using runtime::CallInProgress;
using schema::CallClass;
using schema::FileOperation;

/// A libc result as records hold it: minus errno on failure.
inline std::int64_t outcome(std::int64_t result) { return result < 0 ? -errno : result; }

/// A descriptor, and the file that it referred to when a call began.
class Operand {
 public:
  enum class IfUnknown { kIdentify, kLeave };

  explicit Operand(int descriptor, IfUnknown if_unknown = IfUnknown::kIdentify);

  int descriptor() const { return descriptor_; }
  schema::FileId id_at_entry() const { return file_.id; }
  bool has_offsets() const { return file_.has_offsets; }
  schema::Word route() const { return file_.is_direct ? schema::kDirect : schema::Word{0}; }

  /// Ids from before a fork mean nothing after it, and a signal handler may have forked during the call.
  schema::FileId id(runtime::Recording& recording) const {
    return &recording.session() == session_ ? file_.id : recording.file(descriptor_).id;
  }

  /// Where a call began that has just moved the descriptor's own position by `result` bytes.
  std::int64_t offset_before(std::int64_t result) const;

 private:
  int descriptor_;
  runtime::OpenFile file_;
  const runtime::Session* session_ = nullptr;
};

/// Times a call on one descriptor: make it just before the call, and `finish` it just after.
class FileCall {
 public:
  /// `request` is the bytes that it asks for, if they are known beforehand.
  FileCall(FileOperation operation, Operand operand, std::size_t request = 0, schema::Word route = 0)
      : operation_(operation),
        operand_(operand),
        route_(route | operand.route()),
        meter_(operand.has_offsets() && (operation == FileOperation::kRead || operation == FileOperation::kStreamRead)),
        in_progress_(class_of(operation), request, operand.id_at_entry(), meter_.entry()) {}

  const Operand& operand() const { return operand_; }

  /// `offset` is asked once the clock has stopped.
  template <class Offset>
  void finish(std::int64_t result, std::uint64_t request, Offset offset) const {
    const schema::Ticks exit = sys::Clock::now();
    record(exit, result, request, offset());
  }

  void finish(std::int64_t result, std::uint64_t request = 0) const {
    record(sys::Clock::now(), result, request, schema::kUnknown);
  }

 private:
  static constexpr CallClass class_of(FileOperation operation) {
    switch (operation) {
      case FileOperation::kRead:
      case FileOperation::kStreamRead: return CallClass::kRead;
      case FileOperation::kWrite:
      case FileOperation::kStreamWrite: return CallClass::kWrite;
      case FileOperation::kDuplicate: return CallClass::kDuplicate;
      case FileOperation::kSync: return CallClass::kSync;
      case FileOperation::kFlush: return CallClass::kFlush;
      default: return CallClass::kClose;
    }
  }

  void record(schema::Ticks exit, std::int64_t result, std::uint64_t request, std::int64_t offset) const;

  FileOperation operation_;
  Operand operand_;
  schema::Word route_;
  FetchMeter meter_;
  CallInProgress in_progress_;
};

/// The same for an open.
class OpenCall {
 public:
  OpenCall(int directory, const char* path)
      : directory_(directory),
        path_(sys::readable_text(path)),
        name_(runtime::name_for_call(path_)),
        in_progress_(CallClass::kOpen, 0, name_, entry_) {}

  /// `descriptor` is negative if it failed.
  void finish(int flags, int descriptor) const;

 private:
  int directory_;
  std::string_view path_;  // empty if the pointer is bad
  schema::StringId name_;
  schema::Ticks entry_ = sys::Clock::now();
  CallInProgress in_progress_;
};

/// Moves the shim's own file off a descriptor that the program takes to be its own.
void vacate_descriptor(int descriptor);

/// Call before a descriptor is closed or replaced.
void before_closing(int descriptor);

/// Call when something that is not recorded has made a descriptor, in case its number was last closed unseen.
void forget_descriptor(int descriptor);

/// Call when a descriptor's position moves other than through the stdio stream that it may have.
void close_stream_account(int descriptor);

/// Call before making a child, which can move the position of every descriptor that it inherits.
void before_sharing_descriptors();

}  // namespace layertrace::hooks

// A variable argument list cannot be forwarded, so a printf form goes to the one that takes a va_list.
#define PRINT_VARIADIC(name, list_form, parameters, ...)      \
  HOOK(int, name, parameters) {                               \
    va_list values;                                           \
    va_start(values, format);                                 \
    const int result = hook_##list_form(__VA_ARGS__, values); \
    va_end(values);                                           \
    return result;                                            \
  }
