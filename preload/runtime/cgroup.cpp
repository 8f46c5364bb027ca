#include "preload/runtime/cgroup.h"

#include <sys/stat.h>

#include "preload/sys/kernel_text.h"

namespace layertrace::runtime {
namespace {

constexpr MemoryCgroup::Names kVersion1{"/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes",
                                        "total_active_file ", "total_inactive_file "};
constexpr MemoryCgroup::Names kVersion2{"", "/memory.max", "/memory.current", "active_file ", "inactive_file "};

}  // namespace

void MemoryCgroup::find(std::string_view root, std::string_view membership, std::int64_t machine_bytes) {
  std::string_view path;
  while (!membership.empty()) {
    const std::string_view line = sys::take_line(membership);
    const std::string_view rest = sys::from(line, line.find(':') + 1);
    const std::string_view controllers = sys::before(rest, rest.find(':'));
    if (controllers != "memory" && !controllers.empty()) continue;
    path = sys::from(rest, controllers.size() + 1);
    names_ = controllers.empty() ? kVersion2 : kVersion1;
    if (!controllers.empty()) break;  // where both are mounted, version 1 has the controller
  }
  // One that lies outside the process's cgroup namespace cannot be seen.
  if (!path.starts_with('/') || path.starts_with("/..")) return;
  if (path == "/") path = {};

  // A container with no cgroup namespace is told the whole path, but has only its end mounted.
  const auto exists = [&] {
    struct stat status {};
    return sys::status_of((file_.clear() << root << names_.mount << path).c_str(), status);
  };
  while (!path.empty() && !exists()) path = sys::from(path, path.find('/', 1));

  limit_ = machine_bytes;
  for (;; path = sys::before(path, path.rfind('/'))) {
    consider(root, path);
    if (path.empty()) return;
  }
}

void MemoryCgroup::consider(std::string_view root, std::string_view path) {
  std::array<char, 32> text{};
  file_.clear() << root << names_.mount << path << names_.limit;
  const auto limit = sys::leading_number({text.data(), sys::read_file(file_.c_str(), text.data(), text.size())});
  // Of equal limits the outer is met first, since it counts more processes.
  if (!limit || *limit > limit_ || (*limit == limit_ && folder_.empty())) return;
  limit_ = *limit;
  folder_.clear() << root << names_.mount << path;
}

}  // namespace layertrace::runtime
