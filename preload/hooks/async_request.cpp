#include "preload/hooks/async_request.h"

#include <sys/uio.h>

#include "preload/stack/loaded_elf.h"

namespace layertrace::hooks {
namespace {

std::uint64_t bytes_of(const AsyncRequest& request) {
  constexpr std::size_t kMostParts = 256;
  if (!request.is_vector) return request.size;
  if (request.size == 0 || request.size > kMostParts || !sys::is_readable(request.buffer, request.size * sizeof(iovec)))
    return 0;
  std::uint64_t bytes = 0;
  for (const iovec& part : std::span(reinterpret_cast<const iovec*>(request.buffer), request.size))
    bytes += part.iov_len;
  return bytes;
}

}  // namespace

std::string_view module_name_of(const void* code) {
  const link_map* module = stack::module_at(code);
  return sys::base_name(module == nullptr ? "" : module->l_name);
}

void record_submission(runtime::Recording& recording, schema::Ticks time, const AsyncRequest& request) {
  schema::AsyncSubmit record{request.queue, request.key, request.operation};
  if (request.operation != schema::AsyncOperation::kOther) {
    const runtime::OpenFile file = request.descriptor < 0 ? runtime::OpenFile{} : recording.file(request.descriptor);
    record.file = file.id;
    record.offset = file.has_offsets ? std::max(request.offset, schema::kUnknown) : schema::kUnknown;
    record.request = bytes_of(request);
    record.route = request.route | (file.is_direct ? schema::kDirect : schema::Word{0});
  }
  recording.append(time, record);
  if (request.operation == schema::AsyncOperation::kRead && runtime::program_is_filtered)
    recording.append(time, schema::Fetch{record.file, 0});
}

void record_batch(const FetchMeter& meter, std::uint64_t accepted) {
  const schema::Ticks exit = sys::Clock::now();
  if (runtime::Recording recording(runtime::Recording::IfRefused::kIgnore); recording)
    recording.append(exit, schema::AsyncBatch{accepted, meter.take(recording, exit)});
}

}  // namespace layertrace::hooks
