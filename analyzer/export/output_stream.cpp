#include "analyzer/export/output_stream.h"

#include <unistd.h>
#include <zlib.h>

#include <cerrno>

#include "analyzer/model/error.h"

namespace layertrace::exports {

OutputStream::OutputStream(const Destination& destination, bool is_compressed, const std::string& file)
    : destination_(destination), file_(nullptr, gzclose) {
  constexpr unsigned kBufferBytes = 1U << 18U;
  // Level 2 is some three times as quick as the default. T is no compression at all.
  const char* mode = is_compressed || destination.name().extension() == ".gz" ? "wb2" : "wbT";
  const std::filesystem::path path = file.empty() ? destination.draft() : destination.draft() / file;
  file_.reset(path.empty() ? gzdopen(dup(STDOUT_FILENO), mode) : gzopen(path.c_str(), mode));
  if (!file_) fail();
  gzbuffer(file_.get(), kBufferBytes);
}

void OutputStream::write(std::string_view bytes) {
  if (gzfwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

void OutputStream::close() {
  if (gzclose(file_.release()) != Z_OK) fail();
}

void OutputStream::fail() const { destination_.fail(describe_errno(errno)); }

}  // namespace layertrace::exports
