#include "analyzer/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fmt/ranges.h>
#include <gelf.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "analyzer/model/error.h"
#include "analyzer/model/input_file.h"
#include "schema/fingerprint.h"

namespace layertrace::symbols {
namespace {

/// Such files look regular, but a read may take something from the kernel or reach a device.
bool is_view_of_kernel(const std::filesystem::path& path) {
  struct statfs volume {};
  if (statfs(path.c_str(), &volume) != 0) return false;
  return volume.f_type == PROC_SUPER_MAGIC || volume.f_type == SYSFS_MAGIC || volume.f_type == DEBUGFS_MAGIC ||
         volume.f_type == TRACEFS_MAGIC;
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::filesystem::path& path) {
  if (is_view_of_kernel(path)) return nullptr;
  elf_version(EV_CURRENT);
  try {
    const InputFile input(path);
    // Private, because libelf writes to its image when it decompresses a section.
    std::unique_ptr<ElfFile> file(new ElfFile(path, elf_begin(input.descriptor(), ELF_C_READ_MMAP_PRIVATE, nullptr)));
    if (elf64_getehdr(file->elf_) == nullptr || elf_cntl(file->elf_, ELF_C_FDREAD) != 0) return nullptr;
    return file;
  } catch (const Error&) {
    return nullptr;
  }
}

ElfFile::~ElfFile() { elf_end(elf_); }

std::string ElfFile::build_id() const {
  const void* bytes = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &bytes);
  if (size <= 0) return "";
  return fmt::format("{:02x}", fmt::join(std::span(static_cast<const std::uint8_t*>(bytes), size), ""));
}

std::uint64_t ElfFile::code_hash() const {
  std::size_t count = 0;
  const Elf64_Phdr* segments = elf64_getphdr(elf_);
  if (segments == nullptr || elf_getphdrnum(elf_, &count) != 0) return 0;
  return schema::code_hash({segments, count},
                           [&](const Elf64_Phdr& segment, std::uint64_t offset, std::uint64_t length) {
                             return bytes_at(segment.p_offset + offset, length);
                           });
}

std::uint64_t ElfFile::file_hash() const {
  std::size_t size = 0;
  elf_rawfile(elf_, &size);
  return schema::sampled_hash(size, 0,
                              [&](std::uint64_t offset, std::uint64_t length) { return bytes_at(offset, length); });
}

const void* ElfFile::bytes_at(std::uint64_t offset, std::uint64_t length) const {
  std::size_t size = 0;
  const char* image = elf_rawfile(elf_, &size);
  return image != nullptr && offset <= size && length <= size - offset ? image + offset : nullptr;
}

bool ElfFile::has_section(std::string_view name) const {
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf_, &names) != 0) return false;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(section);
    const char* found = header == nullptr ? nullptr : elf_strptr(elf_, names, header->sh_name);
    if (found != nullptr && found == name && header->sh_type != SHT_NOBITS) return true;
  }
  return false;
}

}  // namespace layertrace::symbols
