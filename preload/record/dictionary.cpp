#include "preload/record/dictionary.h"

#include "schema/hash.h"

namespace layertrace::record {
namespace {

constexpr std::size_t kMaxStringBytes = 32U << 10U;

std::uint64_t key_of(std::string_view text) { return schema::hash_bytes(text.data(), text.size()) | 1U; }

}  // namespace

schema::StringId Dictionary::intern(std::string_view text) {
  if (text.empty()) return {};
  const std::uint64_t known = strings_.find(key_of(text));
  return known != 0 ? schema::StringId{known} : Writer(*this).intern(text);
}

schema::StringId Dictionary::Writer::intern(std::string_view text) {
  if (text.empty()) return {};
  const std::uint64_t key = key_of(text);
  if (const std::uint64_t known = dictionary_.strings_.find(key); known != 0) return schema::StringId{known};
  const schema::StringId id{++dictionary_.last_string_};
  define(schema::String{id}, sys::before(text, kMaxStringBytes));
  dictionary_.strings_.store(key, dictionary_.last_string_);
  return id;
}

}  // namespace layertrace::record
