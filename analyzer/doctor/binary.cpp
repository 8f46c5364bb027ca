#include "analyzer/doctor/binary.h"

#include <sstream>

#include "analyzer/doctor/child.h"

namespace layertrace::doctor {
namespace {

namespace fs = std::filesystem;

#if defined(__aarch64__)
constexpr const char* kSystemLoader = "/lib/ld-linux-aarch64.so.1";
#else
constexpr const char* kSystemLoader = "/lib64/ld-linux-x86-64.so.2";
#endif

std::string_view bytes_of(const Elf_Data* data) {
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

/// By segment, since a program needs no sections.
Elf_Data* segment_of(Elf* elf, GElf_Word type, Elf_Type content) {
  GElf_Phdr segment{};
  for (int index = 0; gelf_getphdr(elf, index, &segment) != nullptr; ++index) {
    if (segment.p_type == type)
      return elf_getdata_rawchunk(elf, static_cast<std::int64_t>(segment.p_offset), segment.p_filesz, content);
  }
  return nullptr;
}

void read_listing(const Ending& listing, Libraries& libraries) {
  for (const std::vector<std::string>* lines : {&listing.output, &listing.errors}) {
    for (const std::string& line : *lines) {
      std::string name;
      std::istringstream(line) >> name;
      if (line.starts_with('\t')) {
        libraries.names.push_back(fs::path(name).filename());
        if (line.ends_with("=> not found")) libraries.missing.push_back(name);
      } else if (line.find(": version `") != std::string::npos) {
        libraries.too_old.push_back(line.substr(line.find(": ") + 2));
      }
    }
  }
}

}  // namespace

std::string Binary::loader() const {
  const std::string_view bytes = bytes_of(segment_of(file_->handle(), PT_INTERP, ELF_T_BYTE));
  return std::string(bytes.substr(0, bytes.find('\0')));
}

bool Binary::has_constant(std::string_view text) const {
  return bytes_of(elf_getdata(section(".rodata"), nullptr)).find(text) != std::string_view::npos;
}

bool Binary::has_auditors() const {
  Elf_Data* entries = segment_of(file_->handle(), PT_DYNAMIC, ELF_T_DYN);
  GElf_Dyn entry{};
  for (int index = 0; gelf_getdyn(entries, index, &entry) != nullptr; ++index) {
    if (entry.d_tag == DT_AUDIT || entry.d_tag == DT_DEPAUDIT) return true;
  }
  return false;
}

Elf_Scn* Binary::section(std::string_view name) const {
  std::size_t names = 0;
  if (elf_getshdrstrndx(file_->handle(), &names) != 0) return nullptr;
  for (Elf_Scn* next = nullptr; (next = elf_nextscn(file_->handle(), next)) != nullptr;) {
    const Elf64_Shdr* header = elf64_getshdr(next);
    const char* found = header == nullptr ? nullptr : elf_strptr(file_->handle(), names, header->sh_name);
    if (found != nullptr && found == name) return next;
  }
  return nullptr;
}

bool Binary::defines_in(std::string_view table, std::string_view symbol) const {
  Elf_Scn* found = section(table);
  const Elf64_Shdr* header = elf64_getshdr(found);
  Elf_Data* entries = elf_getdata(found, nullptr);
  GElf_Sym entry{};
  for (int index = 0; header != nullptr && gelf_getsym(entries, index, &entry) != nullptr; ++index) {
    const char* name = elf_strptr(file_->handle(), header->sh_link, entry.st_name);
    if (entry.st_shndx != SHN_UNDEF && name != nullptr && name == symbol) return true;
  }
  return false;
}

std::string Libraries::find(std::string_view prefix) const {
  const auto found = std::ranges::find_if(names, [&](const std::string& name) { return name.starts_with(prefix); });
  return found == names.end() ? "" : *found;
}

Libraries libraries_of(const Binary& binary) {
  std::error_code error;
  if (!fs::equivalent(binary.loader(), kSystemLoader, error))
    return {.unknown_because = fmt::format("it has a loader of its own, {}", binary.loader())};
  if (binary.has_auditors()) return {.unknown_because = "listing them would run its audit library"};
  // $ORIGIN is the folder of the file itself, not of a link to it.
  const Ending listing = run_child(
      {kSystemLoader, fs::canonical(binary.file().path(), error)},
      {{"LD_TRACE_LOADED_OBJECTS", "1"}, {"LD_PRELOAD", ""}, {"LD_AUDIT", ""}, {"LD_WARN", ""}, {"LD_VERBOSE", ""}});
  Libraries libraries;
  read_listing(listing, libraries);
  if (!listing.failure.empty() && libraries.names.empty())
    libraries.unknown_because = listing.errors.empty() ? "the loader " + listing.failure : listing.errors.front();
  return libraries;
}

}  // namespace layertrace::doctor
