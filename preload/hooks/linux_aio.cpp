// The kernel's older asynchronous IO, through libaio or through libc's `syscall`.

#include "preload/hooks/linux_aio.h"

#include <linux/aio_abi.h>

#include "preload/hooks/async_request.h"

namespace layertrace::hooks {
namespace {

using runtime::Recording;
using schema::AsyncOperation;

NEXT_SYMBOL(syscall, "syscall");

bool is_libaio(std::string_view library) { return library.starts_with("libaio.") || library.starts_with("libaio-"); }

AsyncRequest request_of(long context, const iocb& block) {
  const bool is_vector = block.aio_lio_opcode == IOCB_CMD_PREADV || block.aio_lio_opcode == IOCB_CMD_PWRITEV;
  AsyncOperation operation = AsyncOperation::kOther;
  if (block.aio_lio_opcode == IOCB_CMD_PREAD || block.aio_lio_opcode == IOCB_CMD_PREADV)
    operation = AsyncOperation::kRead;
  if (block.aio_lio_opcode == IOCB_CMD_PWRITE || block.aio_lio_opcode == IOCB_CMD_PWRITEV)
    operation = AsyncOperation::kWrite;
  return {static_cast<schema::Word>(context),
          reinterpret_cast<std::uintptr_t>(&block) + (block.aio_data << 32U),
          operation,
          static_cast<int>(block.aio_fildes),
          block.aio_offset,
          block.aio_buf,
          block.aio_nbytes,
          is_vector};
}

/// Stops at the first that the kernel would find no memory for.
void record_submissions(long context, long count, std::uintptr_t list) {
  Recording recording;
  if (!recording) return;
  const schema::Ticks now = sys::Clock::now();
  for (long index = 0; index < count; ++index, list += sizeof(iocb*)) {
    if ((index == 0 || (list + sizeof(iocb*) - 1) % sys::kSmallestPage < sizeof(iocb*)) && !sys::is_readable(list))
      return;
    const iocb* block = *reinterpret_cast<iocb* const*>(list);
    if (!sys::is_readable(reinterpret_cast<std::uintptr_t>(block), sizeof *block)) return;
    record_submission(recording, now, request_of(context, *block));
  }
}

template <class Call>
long submit(FirstArguments arguments, Call call) {
  record_submissions(arguments[0], arguments[1], arguments[2]);
  const FetchMeter meter(true);
  const long result = call();
  record_batch(meter, std::max(static_cast<int>(result), 0));
  return result;
}

template <class Call>
long reap(FirstArguments arguments, Call call) {
  const long result = call();
  const int count = static_cast<int>(result);
  if (count <= 0) return result;
  const schema::Ticks exit = sys::Clock::now();
  if (Recording recording; recording) {
    for (const io_event& event : std::span(reinterpret_cast<const io_event*>(arguments[3]), count)) {
      recording.append(exit, schema::AsyncComplete{static_cast<schema::Word>(arguments[0]),
                                                   event.obj + (event.data << 32U), event.res});
    }
  }
  return result;
}

template <class Call>
long submit_in(std::string_view library, FirstArguments arguments, Call call) {
  return is_libaio(library) ? submit(arguments, call) : call();
}

template <class Call>
long reap_in(std::string_view library, FirstArguments arguments, Call call) {
  return is_libaio(library) ? reap(arguments, call) : call();
}

long wrap_system_call(long number, long a, long b, long c, long d, long e, long f) {
  const auto call = [&] {
    return reinterpret_cast<long (*)(long, ...)>(next_syscall.address())(number, a, b, c, d, e, f);
  };
  // Some builds of libaio come this way, from a call that is being recorded already.
  if (is_libaio(module_name_of(__builtin_return_address(0)))) return call();
  return number == SYS_io_submit ? submit({a, b, c, d}, call) : reap({a, b, c, d}, call);
}

}  // namespace

void* wrapper_of_aio_system_call(long number) {
  const bool is_wrapped = number == SYS_io_submit || number == SYS_io_getevents || number == SYS_io_pgetevents;
  return is_wrapped ? reinterpret_cast<void*>(wrap_system_call) : nullptr;
}

ASYNC_HOOK(io_submit, submit_in)
ASYNC_HOOK(io_getevents, reap_in)
ASYNC_HOOK(io_pgetevents, reap_in)

}  // namespace layertrace::hooks
