#pragma once

#include <filesystem>
#include <optional>

namespace layertrace::exports {

/// An export is written beside its place and moved there once it is whole, so one that fails destroys nothing.
class Destination {
 public:
  enum class Shape {
    kStream,  // a file, or else a pipe or a device, which is written directly
    kFile,
    kFolder,  // new or empty
    kSharedFolder,
  };

  /// These throw Error.
  static void check(const std::filesystem::path& output, Shape shape);
  Destination(std::filesystem::path output, Shape shape);

  ~Destination();
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;

  /// Where to write. Empty for standard output.
  const std::filesystem::path& draft() const { return draft_; }

  /// As the user gave it.
  const std::filesystem::path& name() const { return name_; }

  bool is_folder() const { return shape_ >= Shape::kFolder; }

  [[noreturn]] void fail(std::string_view cause) const;

  /// Returns the size of what was written, unless that went to a pipe or a device.
  std::optional<std::uint64_t> commit();

 private:
  std::uint64_t move_files() const;

  std::filesystem::path name_;
  Shape shape_;
  std::filesystem::path place_;  // with links followed
  std::filesystem::path draft_;
  bool is_direct_ = false;
};

}  // namespace layertrace::exports
