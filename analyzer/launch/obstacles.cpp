#include "analyzer/launch/obstacles.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace layertrace::launch {
namespace {

namespace fs = std::filesystem;

bool can_run(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
}

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (can_run(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return {};
}

template <class T>
bool read_at(std::ifstream& file, std::uint64_t offset, T& out) {
  return file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&out), sizeof out).good();
}

/// The loader ignores LD_PRELOAD in a program that gains privileges.
std::string_view privilege_of(const fs::path& program) {
  struct stat status {};
  struct statvfs volume {};
  if (stat(program.c_str(), &status) != 0 || statvfs(program.c_str(), &volume) != 0 ||
      (volume.f_flag & ST_NOSUID) != 0 || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) {
    return {};
  }
  if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) return "is setuid";
  if ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) return "is setgid";
  return getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0 ? "has capabilities" : "";
}

/// The loader itself has no interpreter either, but unlike a static program it has a name as a library.
bool has_soname(std::ifstream& file, const Elf64_Phdr& dynamic) {
  Elf64_Dyn entry{};
  for (std::uint64_t at = 0; at < dynamic.p_filesz && read_at(file, dynamic.p_offset + at, entry); at += sizeof entry) {
    if (entry.d_tag == DT_SONAME) return true;
  }
  return false;
}

std::string_view linkage_of(std::ifstream& file) {
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
    return "is built for another architecture than x86-64";
  bool is_loader = false;
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!read_at(file, header.e_phoff + index * sizeof segment, segment)) return {};
    if (segment.p_type == PT_DYNAMIC) is_loader = has_soname(file, segment);
    if (segment.p_type != PT_INTERP) continue;
    std::string loader;
    std::getline(file.seekg(static_cast<std::streamoff>(segment.p_offset)), loader, '\0');
    return loader.find("ld-musl") != std::string::npos ? "is linked with musl rather than glibc" : "";
  }
  return is_loader ? "" : "is statically linked";
}

std::string obstacle_in(const fs::path& program, int scripts_left) {
  if (!can_run(program)) return {};
  std::ifstream file(program, std::ios::binary);
  if (std::array<char, 2> mark{}; read_at(file, 0, mark) && mark == std::array{'#', '!'}) {
    std::string interpreter;
    file.width(PATH_MAX);
    return file >> interpreter && scripts_left > 0 ? obstacle_in(interpreter, scripts_left - 1) : "";
  }
  std::string_view reason = privilege_of(program);
  if (reason.empty()) reason = linkage_of(file);
  return reason.empty() ? "" : fmt::format("{} {}", program.string(), reason);
}

}  // namespace

std::string obstacle_to_loading(const std::string& program) {
  constexpr int kDeepestScript = 4;  // as in the kernel
  return obstacle_in(find_program(program), kDeepestScript);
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
