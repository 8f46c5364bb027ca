#include "preload/hooks/stream_account.h"

#include <stdio_ext.h>

#include <cerrno>

#include "preload/runtime/recording.h"

// glibc exports its list of open streams, though no header declares it any longer.
extern "C" {
FILE* first_stream() asm("_IO_iter_begin");
FILE* stream_after(FILE* stream) asm("_IO_iter_next");
void lock_stream_list() asm("_IO_list_lock");
void unlock_stream_list() asm("_IO_list_unlock");
}

namespace layertrace::hooks {
namespace {

using Account = runtime::DescriptorTable::StreamAccount;

Account* account_of(FILE* stream) {
  runtime::Session* session = runtime::current_session();
  Account* account = session == nullptr ? nullptr : session->descriptors.account(descriptor_of(stream));
  return account != nullptr && account->stream.load(std::memory_order_relaxed) == stream ? account : nullptr;
}

}  // namespace

int descriptor_of(FILE* stream) {
  if (stream == nullptr) return -1;
  const int saved_errno = errno;
  const int descriptor = fileno_unlocked(stream);
  errno = saved_errno;
  return descriptor;
}

std::int64_t position_of(FILE* stream) {
  const int saved_errno = errno;
  const off_t position = ftello(stream);
  errno = saved_errno;
  return position < 0 ? schema::kUnknown : position;
}

void open_stream_account(FILE* stream) {
  runtime::Session* session = runtime::current_session();
  const int descriptor = descriptor_of(stream);
  if (session == nullptr || !session->descriptors.peek(descriptor).has_offsets) return;
  Account* account = session->descriptors.account(descriptor);
  account->explained = 0;
  account->last_pause = session->recorder.gate().paused_at();
  account->stream = stream;
}

bool credit_stream_account(FILE* stream, std::int64_t bytes) {
  Account* account = account_of(stream);
  if (account != nullptr) account->explained.fetch_add(bytes, std::memory_order_relaxed);
  return account != nullptr;
}

void settle_stream_account(FILE* stream) {
  Account* account = account_of(stream);
  // A stream without a buffer has moved nothing, whatever its descriptor has done.
  if (account == nullptr || __fbufsize(stream) == 0) return;
  const std::int64_t position = position_of(stream);
  const std::int64_t unexplained = position - account->explained.exchange(position);
  // What moved across a pause may have moved in it.
  const schema::Ticks last_pause = runtime::thread_flags.session->recorder.gate().paused_at();
  if (account->last_pause.exchange(last_pause) != last_pause || position == schema::kUnknown || unexplained <= 0)
    return;
  const auto operation =
      __fwriting(stream) != 0 ? schema::FileOperation::kStreamWrite : schema::FileOperation::kStreamRead;
  if (runtime::Recording recording(schema::kFiles); recording) {
    recording.append(sys::Clock::now(), schema::StreamAdvance{operation, recording.file(descriptor_of(stream)).id,
                                                              static_cast<schema::Word>(unexplained)});
  }
}

void restart_stream_account(FILE* stream) {
  Account* account = account_of(stream);
  if (account == nullptr) return;
  account->explained = position_of(stream);
  if (account->explained == schema::kUnknown) account->stream = nullptr;
}

void settle_all_stream_accounts() {
  lock_stream_list();  // exit is about to take this lock too, so it adds no way to hang
  for (FILE* stream = first_stream(); stream != nullptr; stream = stream_after(stream)) {
    if (ftrylockfile(stream) != 0) continue;
    settle_stream_account(stream);
    funlockfile(stream);
  }
  unlock_stream_list();
}

}  // namespace layertrace::hooks
