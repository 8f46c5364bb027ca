#include "analyzer/export/destination.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "analyzer/model/error.h"

namespace layertrace::exports {
namespace {

namespace fs = std::filesystem;

/// /dev/stdout may lead to a plain file, which the shell has open.
bool is_direct(const fs::path& output) {
  std::error_code error;
  return output == "-" || output == "/dev/stdout" || output.parent_path() == "/dev/fd" || fs::is_other(output, error);
}

fs::perms without_umask(mode_t mode) {
  const mode_t mask = umask(0);
  umask(mask);
  return static_cast<fs::perms>(mode & ~mask);
}

}  // namespace

void Destination::check(const fs::path& output, Shape shape) {
  const std::string name = output.string();
  std::error_code error;
  if (is_direct(output) && shape != Shape::kStream)
    throw Error("this format needs a {} of its own, and cannot go to {}", shape == Shape::kFile ? "file" : "folder",
                output == "-" ? "standard output" : name);
  if (is_direct(output)) return;
  const bool is_folder = fs::is_directory(output, error);
  if (shape <= Shape::kFile && (is_folder || !output.has_filename()))
    throw Error("-o {} names a folder, and this format is one file", name);
  if (!fs::exists(output, error)) return;
  if (shape >= Shape::kFolder && !is_folder) throw Error("-o {} is a file, and this export is a folder", name);
  if (shape == Shape::kFolder && !fs::is_empty(output, error))
    throw Error("the folder {} is not empty; name a new one, or for Parquet add to it with --append", name);
  if (access(name.c_str(), W_OK) != 0) throw Error("cannot write {}: {}", name, describe_errno(errno));
}

Destination::Destination(fs::path output, Shape shape)
    : name_(std::move(output)), shape_(shape), is_direct_(is_direct(name_)) {
  check(name_, shape);
  if (is_direct_) {
    if (name_ != "-") draft_ = name_;
    return;
  }
  std::error_code error;
  place_ = fs::weakly_canonical(fs::absolute(name_), error);
  if (error) fail(error.message());
  if (!place_.has_filename()) place_ = place_.parent_path();
  // A folder that exists may be another file system than its parent. Engines pass over names that begin with a dot.
  const bool exists = fs::exists(place_, error);
  std::string pattern = ((is_folder() && exists ? place_ : place_.parent_path()) / ".layertrace-XXXXXX").string();
  const bool is_made = is_folder() ? mkdtemp(pattern.data()) != nullptr : [&] {
    const int file = mkstemp(pattern.data());
    return file >= 0 && close(file) == 0;
  }();
  if (!is_made) fail(describe_errno(errno));
  draft_ = pattern;
  fs::permissions(draft_, exists ? fs::status(place_, error).permissions() : without_umask(is_folder() ? 0777 : 0666),
                  error);
}

Destination::~Destination() {
  std::error_code ignored;
  if (!is_direct_) fs::remove_all(draft_, ignored);
}

void Destination::fail(std::string_view cause) const {
  throw Error("cannot write {}: {}", name_ == "-" ? "to standard output" : name_.string(), cause);
}

std::optional<std::uint64_t> Destination::commit() try {
  if (is_direct_) return {};
  if (is_folder()) return move_files();
  // SQLite would play what it left of the old database's changes into the new one.
  for (const char* suffix : {"-journal", "-wal"}) {
    const fs::path log = fs::path(place_) += suffix;
    if (shape_ == Shape::kFile && fs::exists(log)) fail(fmt::format("{} shows that it is in use", log.string()));
  }
  const std::uint64_t bytes = fs::file_size(draft_);
  fs::rename(draft_, place_);
  return bytes;
} catch (const fs::filesystem_error& error) {
  fail(error.code().message());
}

/// One at a time, since other machines may be adding to the same folder.
std::uint64_t Destination::move_files() const {
  std::vector<fs::path> files;
  std::uint64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(draft_)) {
    if (entry.is_directory()) continue;
    bytes += entry.file_size();
    const fs::path& file = files.emplace_back(entry.path().lexically_relative(draft_));
    if (fs::exists(place_ / file)) fail(fmt::format("it already holds this run, in {}", file.string()));
  }
  fs::create_directory(place_);
  for (const fs::path& file : files) fs::create_directories((place_ / file).parent_path());
  for (const fs::path& file : files) fs::rename(draft_ / file, place_ / file);
  return bytes;
}

}  // namespace layertrace::exports
