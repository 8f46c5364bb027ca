#include "preload/runtime/ending.h"

#include "preload/runtime/call_in_progress.h"
#include "preload/runtime/recording.h"

namespace layertrace::runtime {
namespace {

using Writer = record::Dictionary::Writer;

constinit std::array<std::atomic<void (*)()>, 4> collectors{};

Session* own_session() {
  current_thread();
  Session* session = fork_page.session;
  // A child made by a raw system call may share our memory without any hook having been told.
  return session != nullptr && session->pid == sys::process_id() ? session : nullptr;
}

/// The record that ends a stream follows all that it vouches for, so a file that holds it was not cut short.
template <class Record>
void write_ending(Session& session, const Record& ending) {
  session.has_ended = true;
  session.recorder.gate().ask_for_look();
  session.recorder.gate().look();
  for (const auto& collector : collectors) {
    if (const auto collect = collector.load()) collect();
  }
  if (const Recording recording(Recording::IfRefused::kIgnore); recording) session.sampler.end(recording.thread().lane);
  session.recorder.flush();
  {
    Writer writer(session.dictionary);
    for (std::size_t counter = 0; counter < schema::kLosses.size(); ++counter) {
      const std::uint64_t total = session.recorder.spool().losses(schema::LossCounter{counter});
      if (total != 0) writer.define(schema::Loss{counter, total});
    }
    define_unfinished_calls(session, writer);
    writer.define(ending);
  }
  session.recorder.write_through(true);
  session.recorder.account_for_failure();
}

}  // namespace

void collect_before_ending(void (*collect)()) {
  for (auto& collector : collectors) {
    void (*found)() = nullptr;
    if (collector.compare_exchange_strong(found, collect) || found == collect) return;
  }
}

void end_at_exit(std::int64_t status) {
  Session* session = own_session();
  if (session == nullptr) return;
  write_ending(*session, schema::Exit{status});
  if (!session->recorder.failed()) session->recorder.spool().remove();
}

void before_exec(std::string_view path) {
  Session* session = own_session();
  if (session == nullptr) return note_spawn(path);
  write_ending(*session, schema::Exec{session->dictionary.intern(path)});
  session->recorder.spool().set_redundant(!session->recorder.failed());
}

void after_failed_exec(int error) {
  Session* session = own_session();
  if (session == nullptr) return note_spawn({});
  session->has_ended = false;
  session->recorder.spool().set_redundant(false);
  Writer(session->dictionary).define(schema::ExecFailed{static_cast<schema::Word>(error)});
  session->recorder.write_through(false);
}

}  // namespace layertrace::runtime
