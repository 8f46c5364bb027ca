#include "analyzer/import/byte_stream.h"

#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "analyzer/model/input_file.h"
#include "analyzer/model/input_limits.h"

namespace layertrace::imports {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
constexpr std::string_view kParallelZstdMagic = "\x50\x2a\x4d\x18\x04\0\0\0"sv;

class PlainStream : public ByteStream {
 public:
  explicit PlainStream(const std::filesystem::path& path) : file_(path) {}

  std::size_t read(std::span<char> out) override { return read_stored(out); }
  double fraction_read() const override {
    return static_cast<double>(offset_) / static_cast<double>(std::max<std::uint64_t>(file_.size(), 1));
  }
  std::string problem() const override { return problem_; }

 protected:
  std::size_t read_stored(std::span<char> out) {
    out = out.first(std::min<std::uint64_t>(out.size(), file_.size() - offset_));
    if (!file_.read(offset_, std::as_writable_bytes(out))) {
      problem_ = fmt::format("it could not be read beyond byte {}", offset_);
      return 0;
    }
    offset_ += out.size();
    return out.size();
  }

  std::string problem_;
  InputFile file_;
  std::uint64_t offset_ = 0;
};

/// Both formats allow several frames in a row.
class CompressedStream : public PlainStream {
 public:
  CompressedStream(const std::filesystem::path& path, std::string_view format) : PlainStream(path), format_(format) {}

  std::size_t read(std::span<char> out) override {
    std::span<char> room = out;
    while (!room.empty() && problem_.empty()) {
      if (input_.empty()) input_ = std::span(buffer_).first(read_stored(buffer_));
      if (between_frames_) {
        if (input_.empty()) break;
        // Tapes and some copying tools pad a file with zeros.
        input_ = {std::ranges::find_if(input_, [](char byte) { return byte != 0; }), input_.end()};
        if (input_.empty()) continue;
      }
      const std::size_t before = room.size() + input_.size();
      if (const char* fault = expand(room)) {
        problem_ = fmt::format("its {} stream is damaged ({})", format_, fault);
      } else if (room.size() + input_.size() == before && !between_frames_) {
        problem_ = fmt::format("its {} stream is cut short", format_);
      }
    }
    expanded_ += out.size() - room.size();
    kExcessBytes.enforce(excess_of(offset_, expanded_), file_.path().native());
    return out.size() - room.size();
  }

 protected:
  /// Shortens `input_` and `room` by what it uses of them. Returns the fault, if there is one.
  virtual const char* expand(std::span<char>& room) = 0;

  std::span<char> input_;
  bool between_frames_ = false;

 private:
  std::string_view format_;
  std::uint64_t expanded_ = 0;
  std::vector<char> buffer_ = std::vector<char>(128U << 10U);
};

class GzipStream final : public CompressedStream {
 public:
  explicit GzipStream(const std::filesystem::path& path) : CompressedStream(path, "gzip") {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&state_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

 private:
  const char* expand(std::span<char>& room) override {
    if (between_frames_) inflateReset(&state_);
    state_.next_in = reinterpret_cast<Bytef*>(input_.data());
    state_.avail_in = input_.size();
    state_.next_out = reinterpret_cast<Bytef*>(room.data());
    state_.avail_out = room.size();
    const int result = inflate(&state_, Z_NO_FLUSH);
    input_ = input_.last(state_.avail_in);
    room = room.last(state_.avail_out);
    between_frames_ = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR) return nullptr;
    return state_.msg != nullptr ? state_.msg : zError(result);
  }

  z_stream state_{};
};

class ZstdStream final : public CompressedStream {
 public:
  explicit ZstdStream(const std::filesystem::path& path) : CompressedStream(path, "zstd") {
    if (!state_) throw std::bad_alloc();
    constexpr int kLongestWindow = 31;  // as `zstd --long=31` writes
    ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax, kLongestWindow);
  }

 private:
  const char* expand(std::span<char>& room) override {
    ZSTD_inBuffer in{input_.data(), input_.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const std::size_t result = ZSTD_decompressStream(state_.get(), &out, &in);
    input_ = input_.subspan(in.pos);
    room = room.subspan(out.pos);
    between_frames_ = result == 0;
    return ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : nullptr;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

std::unique_ptr<ByteStream> open_bytes(const std::filesystem::path& path) {
  std::string start(kParallelZstdMagic.size(), '\0');
  start.resize(PlainStream(path).read(start));
  if (start.starts_with(kGzipMagic)) return std::make_unique<GzipStream>(path);
  if (start.starts_with(kZstdMagic) || start == kParallelZstdMagic) return std::make_unique<ZstdStream>(path);
  return std::make_unique<PlainStream>(path);
}

}  // namespace layertrace::imports
