// Those that lie in the capture's place, not in the program.

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "analyzer/launch/obstacles.h"
#include "analyzer/model/error.h"

namespace layertrace::launch {

namespace fs = std::filesystem;

fs::path nearest_existing(const fs::path& directory) {
  std::error_code error;
  fs::path existing = fs::absolute(directory, error);
  while (!fs::exists(existing, error) && existing.has_relative_path()) existing = existing.parent_path();
  return existing;
}

std::string obstacle_to_writing(const fs::path& directory) {
  std::string trial = nearest_existing(directory) / ".layertrace-XXXXXX";
  return mkdtemp(trial.data()) != nullptr && rmdir(trial.c_str()) == 0 ? "" : describe_errno(errno);
}

bool leads_through_planted_link(const fs::path& directory) {
  std::error_code error;
  fs::path reached;
  for (const fs::path& part : fs::absolute(directory, error)) {
    struct stat holder {};
    struct stat link {};
    stat(reached.c_str(), &holder);
    reached /= part;
    if (lstat(reached.c_str(), &link) != 0) break;
    if (S_ISLNK(link.st_mode) && link.st_uid != 0 && link.st_uid != holder.st_uid && link.st_uid != geteuid())
      return true;
  }
  return false;
}

}  // namespace layertrace::launch
