#include "analyzer/analysis/files_subject.h"

namespace layertrace::analysis {

void IoSubject::add_member(const IoSubject& member) {
  if (member.traffic.moved_bytes() + member.traffic.pages.touched + member.fetched.inherited + member.fetched.astride ==
      0)
    return;
  device_class = files == 0 || device_class == member.device_class ? member.device_class : DeviceClass::kUnknown;
  ++files;
  was_placed |= member.was_placed;
  needed_bytes += member.needed_bytes;
  fetched.add(member.fetched);
}

std::optional<std::uint64_t> IoSubject::touched_bytes() const {
  if (fetched.inherited + fetched.astride > traffic.pages.touched / 20) return {};
  return fetched.unwatched > traffic.mapped_bytes / 100 ? std::nullopt : std::optional(traffic.pages.touched);
}

std::optional<std::uint64_t> IoSubject::storage_bytes() const {
  const std::uint64_t used = traffic.reads.bytes + traffic.pages.touched;
  if (!was_placed || device_class == DeviceClass::kPseudo || fetched.in_doubt + fetched.inherited > used / 20)
    return {};
  // What was opened and never seen to be read may have been read unseen.
  return used + traffic.mapped_bytes + fetched.bytes == 0 ? std::nullopt : std::optional(fetched.bytes);
}

std::string_view IoSubject::cache() const {
  const std::optional<std::uint64_t> from_storage = storage_bytes();
  if (!from_storage || !touched_bytes() || needed_bytes == 0) return {};
  if (*from_storage != 0 && traffic.reads.direct_bytes > (traffic.reads.bytes + traffic.pages.touched) / 2)
    return "bypassed";
  if (*from_storage >= needed_bytes - needed_bytes / 10) return "cold";
  // Another process was filling the cache, or the pages are new ones.
  if (fetched.foreign > needed_bytes / 10) return {};
  return *from_storage <= needed_bytes / 10 ? "warm" : "partial";
}

}  // namespace layertrace::analysis
