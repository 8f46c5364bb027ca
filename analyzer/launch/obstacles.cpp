#include "analyzer/launch/obstacles.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace layertrace::launch {
namespace {

namespace fs = std::filesystem;

#if defined(__aarch64__)
constexpr Elf64_Half kOwnMachine = EM_AARCH64;
#else
constexpr Elf64_Half kOwnMachine = EM_X86_64;
#endif

bool can_run(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && access(file.c_str(), X_OK) == 0;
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

/// Libraries, and the loader itself, have no interpreter either, but only a program is marked as one.
bool is_marked_as_program(std::ifstream& file, const Elf64_Phdr& dynamic) {
  Elf64_Dyn entry{};
  for (std::uint64_t at = 0; at < dynamic.p_filesz && read_at(file, dynamic.p_offset + at, entry); at += sizeof entry) {
    if (entry.d_tag == DT_FLAGS_1) return (entry.d_un.d_val & DF_1_PIE) != 0;
  }
  return false;
}

std::optional<Obstacle> linkage_of(std::ifstream& file) {
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kOwnMachine) {
    return Obstacle{
        fmt::format("is built for another architecture than {}", kOwnArchitecture),
        fmt::format("Use a build of the program for {}, or Layertrace on its own kind of machine.", kOwnArchitecture)};
  }
  constexpr const char* kRelink = "Use a build that is linked dynamically with glibc.";
  bool is_library = false;
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    if (!read_at(file, header.e_phoff + index * sizeof segment, segment)) return {};
    if (segment.p_type == PT_DYNAMIC) is_library = header.e_type == ET_DYN && !is_marked_as_program(file, segment);
    if (segment.p_type != PT_INTERP) continue;
    std::string loader;
    std::getline(file.seekg(static_cast<std::streamoff>(segment.p_offset)), loader, '\0');
    if (loader.find("ld-musl") == std::string::npos) return {};
    return Obstacle{"is linked with musl rather than glibc", kRelink};
  }
  if (is_library) return {};
  return Obstacle{"is statically linked", kRelink};
}

}  // namespace

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (can_run(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  return {};
}

std::vector<std::string> interpreter_of(const fs::path& script) {
  constexpr std::size_t kLongestLine = 256;  // as in the kernel
  std::array<char, kLongestLine> line{};
  std::ifstream(script, std::ios::binary).get(line.data(), line.size());
  if (line[0] != '#' || line[1] != '!') return {};
  // To the kernel, a carriage return is part of a word.
  std::ranges::replace(line, '\t', ' ');
  std::istringstream text(&line[2]);
  std::vector<std::string> words;
  for (std::string word; std::getline(text, word, ' ');) {
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

Obstacle missing_interpreter(std::string_view interpreter, std::string_view reason) {
  if (interpreter.ends_with('\r')) return {"has Windows line endings, which spoil its #! line", kMendLineEndings};
  return {fmt::format("is a script for {}: {}", interpreter, reason),
          "Install that, or correct the script's first line."};
}

std::optional<Obstacle> obstacle_in(const fs::path& binary) {
  if (const std::string_view privilege = privilege_of(binary); !privilege.empty())
    return Obstacle{std::string(privilege),
                    "Record a plain copy of it, as a user who has the privileges that it needs."};
  std::ifstream file(binary, std::ios::binary);
  return linkage_of(file);
}

std::string obstacle_to_loading(const std::string& program) {
  fs::path file = find_program(program);
  for (int depth = 0; depth <= kDeepestScript && can_run(file); ++depth) {
    if (const std::vector<std::string> interpreter = interpreter_of(file); !interpreter.empty()) {
      file = interpreter.front();
      continue;
    }
    const std::optional<Obstacle> obstacle = obstacle_in(file);
    return obstacle ? fmt::format("{} {}", file.string(), obstacle->reason) : "";
  }
  return {};
}

}  // namespace layertrace::launch
