#pragma once

#include <atomic>

#include "preload/runtime/tool_work.h"
#include "schema/gpu_records.h"

namespace layertrace::cupti {

/// Where CUPTI's and NVML's records go: the activity lane of the process that initialised CUDA. Any thread may write.
class Output {
 public:
  /// False if there is no memory.
  bool open(runtime::Session& session);

  /// False in a forked child, where CUPTI must be left alone: it would wait for threads that are not there.
  bool is_open() const {
    const runtime::Session* session = session_.load(std::memory_order_acquire);
    return session != nullptr && session == runtime::fork_page.session.load(std::memory_order_relaxed);
  }

  runtime::Session& session() const { return *session_; }
  schema::StringId intern(std::string_view text) const { return session().dictionary.intern(text); }

  /// The right to write several records. Call nothing of CUPTI's while it lives.
  class Turn {
   public:
    Turn(Output& owner, const sys::SignalsBlocked& blocked) : owner_(owner), lock_(owner.mutex_, blocked) {}

    template <class Record>
    void write(schema::Ticks time, const Record& record) const {
      owner_.session().recorder.append(owner_.lane_, time, record);
    }

   private:
    Output& owner_;
    sys::Lock lock_;
  };

  template <class Record>
  void write(const sys::SignalsBlocked& blocked, schema::Ticks time, const Record& record) {
    Turn(*this, blocked).write(time, record);
  }

  /// Pairs CUPTI's clock with ours.
  void write_clock();

  void note(schema::GpuTracingEvent event, std::string_view text = {}) const;

 private:
  std::atomic<runtime::Session*> session_ = nullptr;
  sys::Mutex mutex_;
  record::Lane lane_;
};

extern constinit Output output;

/// Adds a detail of the call in progress to this thread's lane.
template <class Record>
void record_detail(const Record& record) {
  if (runtime::Recording recording; recording) recording.append(sys::Clock::now(), record);
}

}  // namespace layertrace::cupti
