#include "schema/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace layertrace::schema {

std::uint64_t hash_bytes(const void* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace layertrace::schema
