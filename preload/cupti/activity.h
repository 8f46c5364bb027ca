#pragma once

#include <array>

#include "preload/cupti/abi.h"
#include "preload/sys/clock.h"
#include "preload/sys/lock.h"
#include "schema/records.h"

namespace layertrace::cupti {

/// Writes the records of one of CUPTI's buffers. Kinds that it does not know are skipped.
class ActivityWriter {
 public:
  explicit ActivityWriter(const sys::SignalsBlocked& blocked) : blocked_(blocked) {}
  ~ActivityWriter() { write_waiting(); }
  ActivityWriter(const ActivityWriter&) = delete;
  ActivityWriter& operator=(const ActivityWriter&) = delete;

  /// The record must outlast the writer.
  void add(const abi::Record& record);

 private:
  /// Kernels and calls compress far better in order, which CUPTI does not promise.
  struct Waiting {
    abi::U64 order;
    const abi::Record* record;
    schema::StringId function;  // of a call
  };

  void write_waiting();
  void write_other(const abi::Record& record) const;

  const sys::SignalsBlocked& blocked_;
  std::uint64_t arrival_ = sys::Clock::now();
  std::array<Waiting, 192> waiting_;
  std::size_t count_ = 0;
};

}  // namespace layertrace::cupti
