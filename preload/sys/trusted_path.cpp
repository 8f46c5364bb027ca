#include "preload/sys/trusted_path.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "preload/sys/text.h"

namespace layertrace::sys {
namespace {

using Name = std::array<char, NAME_MAX + 1>;

/// Empty if the part is too long.
Name terminated(std::string_view part) {
  Name name{};
  if (part.size() < name.size()) std::ranges::copy(part, name.data());
  return name;
}

/// Each directory is held open while the next is found in it, so none can be swapped for a link after its check.
long enter(long parent, const Name& name) {
  constexpr int kFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;
  const long plain = call(SYS_openat, parent, name.data(), kFlags | O_NOFOLLOW);
  if (plain != -ENOTDIR) return plain;
  struct stat link {};
  struct stat holder {};
  call(SYS_newfstatat, parent, name.data(), &link, AT_SYMLINK_NOFOLLOW);
  call(SYS_newfstatat, parent, "", &holder, AT_EMPTY_PATH);
  if (!S_ISLNK(link.st_mode)) return plain;
  const bool is_trusted = link.st_uid == 0 || link.st_uid == holder.st_uid || link.st_uid == call(SYS_geteuid);
  return is_trusted ? call(SYS_openat, parent, name.data(), kFlags) : -kPlantedLink;
}

long open_directory(std::string_view path) {
  long directory = call(SYS_openat, AT_FDCWD, path.starts_with('/') ? "/" : ".", O_PATH | O_CLOEXEC);
  while (directory >= 0 && !path.empty()) {
    const std::string_view part = before(path, path.find('/'));
    path = from(path, part.size() + 1);
    if (part.empty()) continue;
    const long next = part.size() > NAME_MAX ? -ENAMETOOLONG : enter(directory, terminated(part));
    call(SYS_close, std::exchange(directory, next));
  }
  return directory;
}

}  // namespace

long open_by_trusted_path(std::string_view path, int flags, unsigned mode) {
  const std::string_view name = base_name(path);
  if (name.size() > NAME_MAX) return -ENAMETOOLONG;
  const long directory = open_directory(before(path, path.size() - name.size()));
  if (directory < 0) return directory;
  const long descriptor = call(SYS_openat, directory, terminated(name).data(), flags | O_NOFOLLOW, mode);
  call(SYS_close, directory);
  return descriptor;
}

bool leads_through_planted_link(std::string_view directory) {
  const long descriptor = open_directory(directory);
  if (descriptor >= 0) call(SYS_close, descriptor);
  return descriptor == -kPlantedLink;
}

}  // namespace layertrace::sys
