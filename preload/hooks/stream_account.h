#pragma once

// Counts the bytes that pass through a stdio stream by calls too small or too many to hook, some of them inlined in
// the program: getc, putc, scanf and the wide forms. They are the part of the stream's movement that the recorded
// calls do not explain. Only a regular file that the program opened with fopen, and not for appending, has an account.

#include <cstdint>
#include <cstdio>

namespace layertrace::hooks {

/// Negative for a stream with no descriptor, such as one on memory.
int descriptor_of(FILE* stream);

/// schema::kUnknown if it has none.
std::int64_t position_of(FILE* stream);

void open_stream_account(FILE* stream);

/// Adds the bytes of a recorded call. Returns whether the stream has an account.
bool credit_stream_account(FILE* stream, std::int64_t bytes);

/// Records what is unexplained. Call before the stream is repositioned or closed.
void settle_stream_account(FILE* stream);

/// Call after the stream was repositioned.
void restart_stream_account(FILE* stream);

/// For the streams still open when the program calls exit.
void settle_all_stream_accounts();

}  // namespace layertrace::hooks
