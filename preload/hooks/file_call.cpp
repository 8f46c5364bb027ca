#include "preload/hooks/file_call.h"

namespace layertrace::hooks {

using runtime::Recording;

Operand::Operand(int descriptor, IfUnknown if_unknown) : descriptor_(descriptor) {
  if (Recording recording(schema::kFiles, Recording::IfRefused::kIgnore); recording) {
    session_ = &recording.session();
    file_ = session_->descriptors.peek(descriptor);
    if (file_.id != schema::FileId{} || if_unknown == IfUnknown::kLeave) return;
    // To the program, one of ours is closed. A stray write to it must fail, and not land in the capture.
    vacate_descriptor(descriptor);
    file_ = recording.file(descriptor);
  } else if (if_unknown == IfUnknown::kIdentify) {
    vacate_descriptor(descriptor);
  }
}

// The kernel is asked, because the position may be shared with other descriptors and other processes.
std::int64_t Operand::offset_before(std::int64_t result) const {
  if (!file_.has_offsets || result < 0) return schema::kUnknown;
  const long position = sys::call(SYS_lseek, descriptor_, 0, SEEK_CUR);
  return position >= result ? position - result : schema::kUnknown;
}

void FileCall::record(schema::Ticks exit, std::int64_t result, std::uint64_t request, std::int64_t offset) const {
  if (Recording recording(schema::kFiles); recording) {
    const schema::FileId file = operand_.id(recording);
    recording.append(exit, schema::FileCall{operation_, file, operand_.descriptor(), offset, request, result,
                                            exit - meter_.entry(), route_});
    meter_.record(recording, exit, file);
  }
}

void OpenCall::finish(int flags, int descriptor) const {
  const schema::Ticks exit = sys::Clock::now();
  const std::int64_t result = outcome(descriptor);
  Recording recording(schema::kFiles);
  if (!recording) return forget_descriptor(descriptor);
  runtime::DescriptorTable& table = recording.session().descriptors;
  sys::Text& scratch = recording.thread().scratch;

  schema::FileId file{};
  if (descriptor >= 0) {
    file = table.identify(descriptor, path_, scratch).id;
  } else if (!path_.empty()) {
    file = table.unopened(directory_ == AT_FDCWD ? scratch.make_absolute(path_).view() : path_);
  }
  recording.append(exit, schema::FileCall{FileOperation::kOpen, file, std::max(descriptor, -1), schema::kUnknown,
                                          static_cast<std::uint32_t>(flags), result, exit - entry_});
}

void vacate_descriptor(int descriptor) {
  runtime::Session* session = runtime::current_session();
  if (session == nullptr) return;
  for (sys::PrivateFile* file : session->own_files()) file->vacate(descriptor);
}

void before_closing(int descriptor) {
  vacate_descriptor(descriptor);
  forget_descriptor(descriptor);
}

void before_sharing_descriptors() {
  if (runtime::Session* session = runtime::current_session()) session->descriptors.close_accounts();
}

void forget_descriptor(int descriptor) {
  runtime::Session* session = runtime::current_session();
  if (session != nullptr && descriptor >= 0) session->descriptors.forget(descriptor, descriptor);
}

void close_stream_account(int descriptor) {
  runtime::Session* session = runtime::current_session();
  auto* account = session == nullptr ? nullptr : session->descriptors.account(descriptor);
  if (account != nullptr && account->stream.load(std::memory_order_relaxed) != nullptr) account->stream = nullptr;
}

}  // namespace layertrace::hooks
