#include "analyzer/capture/symbol_chunks.h"

#include <fmt/format.h>
#include <symbols_generated.h>

#include "analyzer/model/input_limits.h"

namespace layertrace::capture {
namespace {

/// Frames share their strings, so this may be far more than the payload.
std::uint64_t bytes_when_read(const fb::Symbols& symbols, std::string_view file_name) {
  std::uint64_t bytes = 0;
  for (const fb::Address* address : *symbols.addresses()) {
    if (address->frames() == nullptr) continue;
    kInlinedCalls.enforce(address->frames()->size(), file_name);
    for (const fb::SourceFrame* frame : *address->frames()) {
      bytes += sizeof(SourceLine);
      for (const flatbuffers::String* text : {frame->function(), frame->file()}) {
        if (text == nullptr) continue;
        kNameBytes.enforce(text->size(), file_name);
        bytes += text->size();
      }
    }
  }
  return bytes;
}

bool read_chunk(const Chunk& chunk, PayloadReader& reader, SymbolBundle& bundle) {
  const auto payload = reader.unpacked(chunk).value_or(std::span<const std::uint8_t>());
  flatbuffers::Verifier verifier(payload.data(), payload.size());
  if (!fb::VerifySizePrefixedSymbolsBuffer(verifier)) return false;
  const fb::Symbols& symbols = *fb::GetSizePrefixedSymbols(payload.data());
  if (symbols.identity() == nullptr || symbols.addresses() == nullptr) return false;
  reader.admit(chunk, bytes_when_read(symbols, chunk.file->native()));
  auto& addresses = bundle[symbols.identity()->str()];
  for (const fb::Address* address : *symbols.addresses()) {
    std::vector<SourceLine>& lines = addresses[address->offset()];
    if (address->frames() == nullptr || address->frames()->size() == 0) continue;
    lines.clear();
    for (const fb::SourceFrame* frame : *address->frames()) {
      lines.push_back(
          {flatbuffers::GetString(frame->function()), flatbuffers::GetString(frame->file()), frame->line()});
    }
  }
  return true;
}

}  // namespace

std::vector<Chunk> make_symbol_chunks(const SymbolBundle& symbols) {
  constexpr std::size_t kChunkBytes = 4U << 20U;
  std::vector<Chunk> chunks;
  for (const auto& [identity, addresses] : symbols) {
    for (auto address = addresses.begin(); address != addresses.end();) {
      flatbuffers::FlatBufferBuilder builder;
      std::vector<flatbuffers::Offset<fb::Address>> written;
      for (; address != addresses.end() && builder.GetSize() < kChunkBytes; ++address) {
        std::vector<flatbuffers::Offset<fb::SourceFrame>> frames;
        for (const SourceLine& line : address->second) {
          const auto function = builder.CreateSharedString(line.function);
          frames.push_back(fb::CreateSourceFrame(builder, function, builder.CreateSharedString(line.file), line.line));
        }
        written.push_back(fb::CreateAddressDirect(builder, address->first, &frames));
      }
      fb::FinishSizePrefixedSymbolsBuffer(builder, fb::CreateSymbolsDirect(builder, identity.c_str(), &written));
      chunks.push_back(make_chunk(schema::ChunkType::kSymbols,
                                  std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()))));
    }
  }
  return chunks;
}

SymbolBundle read_symbol_chunks(std::span<const Chunk> chunks, Diagnostics& diagnostics) {
  SymbolBundle bundle;
  PayloadReader reader;
  for (const Chunk& chunk : chunks) {
    if (read_chunk(chunk, reader, bundle)) continue;
    diagnostics.add(Severity::kError, "damaged",
                    fmt::format("{}: some embedded symbols are damaged, and were skipped.", chunk.file->string()));
  }
  return bundle;
}

}  // namespace layertrace::capture
