#include "analyzer/capture/archive.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "analyzer/capture/symbol_chunks.h"
#include "analyzer/model/error.h"

namespace layertrace::capture {
namespace {

namespace fs = std::filesystem;

/// A private file that takes its name only once it is whole.
class ChunkWriter {
 public:
  explicit ChunkWriter(fs::path path) : path_(std::move(path)), draft_(path_.string() + ".XXXXXX") {
    std::error_code error;
    if (fs::exists(path_, error) && !fs::is_regular_file(path_, error)) {
      throw Error("cannot write {}: it exists, and is not a regular file", path_.string());
    }
    const int descriptor = mkstemp(draft_.data());
    if (descriptor < 0) fail();
    file_ = fdopen(descriptor, "wb");
  }

  ~ChunkWriter() {
    if (file_ != nullptr) static_cast<void>(std::fclose(file_));
    unlink(draft_.c_str());
  }

  ChunkWriter(const ChunkWriter&) = delete;
  ChunkWriter& operator=(const ChunkWriter&) = delete;

  void write(const Chunk& chunk) {
    const auto payload = reader_.packed(chunk);
    if (!payload) throw Error("{} changed while it was being read", chunk.file->string());
    write(std::as_bytes(std::span(&chunk.header, 1)));
    write(*payload);
  }

  void commit() {
    if (std::fclose(std::exchange(file_, nullptr)) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
  }

 private:
  void write(std::span<const std::byte> bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_) != 1) fail();
  }

  [[noreturn]] void fail() const { throw Error("cannot write {}: {}", path_.string(), describe_errno(errno)); }

  fs::path path_;
  std::string draft_;
  std::FILE* file_ = nullptr;
  PayloadReader reader_;
};

}  // namespace

void write_packed(const Inventory& inventory, const SymbolBundle& symbols, const fs::path& path,
                  const Progress& progress) {
  std::vector<const Chunk*> chunks;
  for (const Stream& stream : inventory.streams) {
    const std::size_t first = chunks.size();
    for (const auto& [lane, lane_chunks] : stream.lanes) {
      for (const Chunk& chunk : lane_chunks) chunks.push_back(&chunk);
    }
    // As they were written, so that the stream's ending is still its last chunk and a cut loses it.
    std::stable_sort(
        chunks.begin() + static_cast<std::ptrdiff_t>(first), chunks.end(), [](const Chunk* left, const Chunk* right) {
          return std::pair(!left->file, left->payload_offset) < std::pair(!right->file, right->payload_offset);
        });
  }
  for (const Chunk& chunk : inventory.unknown) chunks.push_back(&chunk);
  std::vector<Chunk> made = make_symbol_chunks(symbols);
  for (const Diagnostic& problem : inventory.problems) made.push_back(make_problem_chunk(problem));
  for (const Chunk& chunk : made) chunks.push_back(&chunk);

  Chunk manifest{{.type = schema::ChunkType::kManifest, .records = static_cast<std::uint32_t>(chunks.size())}};
  schema::seal(manifest.header);
  ChunkWriter writer(path);
  writer.write(manifest);
  for (std::size_t index = 0; index < chunks.size(); ++index) {
    progress("packing", static_cast<double>(index) / static_cast<double>(chunks.size()));
    writer.write(*chunks[index]);
  }
  writer.commit();
}

void embed_symbols(const SymbolBundle& symbols, const fs::path& directory) {
  const std::vector<Chunk> chunks = make_symbol_chunks(symbols);
  if (chunks.empty()) return;
  // Launchers that share a directory each write their own.
  ChunkWriter writer(directory / fmt::format("symbols-{}{}", getpid(), schema::kSymbolsSuffix));
  for (const Chunk& chunk : chunks) writer.write(chunk);
  writer.commit();
}

}  // namespace layertrace::capture
