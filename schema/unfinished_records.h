#pragma once

// The calls that were under way when a stream ended. The rules of records.h hold.

#include "schema/records.h"
#include "schema/spool.h"

namespace layertrace::schema {

enum class CallClass : std::uint8_t {
  kAllocate = 1,
  kFree,
  kMap,
  kUnmap,
  kOpen,   // the subject is a string: the path as the program spelt it
  kNamed,  // the subject is a string: the function's name
  kClose,  // from here on, the subject is a file
  kDuplicate,
  kSync,
  kRead,
  kWrite,
  kFlush,
  kCopy,
};

/// A class and the bytes asked for (zero if the call does not say) share a word, so that one store publishes both.
constexpr Word pack_call(CallClass what, Word bytes) { return static_cast<Word>(what) | bytes << 8U; }

/// A definition. The shim writes these before a stream's ending, and a reader makes them from a leftover spool.
/// A later one for the same lane replaces it, and an ExecFailed withdraws them all.
struct UnfinishedCall {
  static constexpr Kind kKind = Kind::kUnfinishedCall;

  /// A heap call sets only the first word of its slot.
  static UnfinishedCall from(Word lane, const CallSlot& slot) {
    const UnfinishedCall bare{lane, slot.call};
    return bare.what() <= CallClass::kFree ? bare : UnfinishedCall{lane, slot.call, slot.subject, slot.began};
  }

  CallClass what() const { return static_cast<CallClass>(call); }
  Word bytes() const { return call >> 8U; }

  Word lane;
  Word call;
  Word subject;
  Ticks began;  // zero if it was not timed
};

}  // namespace layertrace::schema
