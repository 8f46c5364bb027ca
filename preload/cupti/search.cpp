#include "preload/cupti/search.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include "preload/runtime/environment.h"
#include "preload/stack/loaded_elf.h"
#include "preload/sys/memory.h"

namespace layertrace::cupti {
namespace {

constexpr int kOldestMajor = 11;
constexpr int kNewestMajor = 13;

/// Where the loaded modules lie. Copied, since dlopen may not be called while they are being listed.
struct Surroundings {
  void note(std::string_view path) {
    const std::string_view file = sys::base_name(path);
    if (file.starts_with("libcupti") && cupti.empty()) cupti << path;
    if (file.starts_with("libcuda.so")) driver_folder.clear() << folder_of(path);
    if ((file.starts_with("libcudart") || file.starts_with("libcublas")) && runtime_folder.empty()) {
      runtime_folder << folder_of(path);
      const std::string_view major = sys::from(file, file.rfind(".so.") + 4);
      if (major.size() >= 2 && major[0] == '1') runtime_major = 10 + (major[1] - '0');
    }
    const std::size_t packages = path.find("-packages/");
    if (packages == std::string_view::npos) return;
    const std::string_view folder = sys::before(path, packages + std::string_view("-packages").size());
    for (sys::Text& known : packages_folders) {
      if (known.empty()) known << folder;
      if (known.view() == folder) return;
    }
  }

  static std::string_view folder_of(std::string_view path) { return sys::before(path, path.rfind('/')); }

  sys::Text cupti;
  sys::Text runtime_folder;
  std::array<sys::Text, 4> packages_folders;  // Python's
  sys::Text driver_folder;
  int runtime_major = 0;
};

/// The loader takes a loaded file for any later need of its soname, so the program could be given our copy in place
/// of a newer one of its own, and fail to load. Without the name's first letter, it searches as it would untraced.
void give_up_soname(void* handle) {
  link_map* map = nullptr;
  if (dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return;
  Elf64_Dyn* entry = map->l_ld;
  while (entry->d_tag != DT_NULL && entry->d_tag != DT_SONAME) ++entry;
  if (entry->d_tag == DT_NULL) return;

  stack::LoadedElf(*map).overwrite(entry->d_un.d_val, entry->d_un.d_val + 1);
}

class Search {
 public:
  explicit Search(int driver_major) : driver_major_(driver_major == 0 ? kNewestMajor : driver_major) {
    dl_iterate_phdr(
        [](dl_phdr_info* module, std::size_t /*size*/, void* around) {
          static_cast<Surroundings*>(around)->note(module->dlpi_name);
          return 0;
        },
        &around_);
  }

  void* run(sys::Text& path) {
    const std::string_view chosen = runtime::variable(runtime::kCuptiVariable);
    if (!around_.cupti.empty()) {
      open(candidate_.clear() << around_.cupti.view());
    } else if (!chosen.empty()) {
      // The user's choice is not second-guessed.
      in_folder(chosen, "");
      if (handle_ == nullptr && complaint_.empty()) open(candidate_.clear() << chosen);
    } else {
      in_usual_places();
    }
    if (handle_ != nullptr && around_.cupti.empty()) give_up_soname(handle_);
    path.clear() << (handle_ != nullptr ? candidate_ : complaint_).view();
    return handle_;
  }

 private:
  void in_usual_places() {
    in_folder(around_.runtime_folder.view(), "");
    in_folder(around_.runtime_folder.view(), "/../../cuda_cupti/lib");
    in_folder(around_.runtime_folder.view(), "/../extras/CUPTI/lib64");
    for (const sys::Text& packages : around_.packages_folders) {
      in_folder(packages.view(), "/nvidia/cu13/lib");
      in_folder(packages.view(), "/nvidia/cuda_cupti/lib");
    }
    in_folder(runtime::variable("CONDA_PREFIX"), "/lib");
    in_folder(around_.driver_folder.view(), "");
    for (const std::string_view toolkit :
         {runtime::variable("CUDA_HOME"), runtime::variable("CUDA_PATH"), std::string_view("/usr/local/cuda")}) {
      in_folder(toolkit, "/lib64");
      in_folder(toolkit, "/extras/CUPTI/lib64");
    }
    for_each_major(
        [&](int major) { handle_ = dlopen(add_soname(candidate_.clear(), major).c_str(), RTLD_LAZY | RTLD_LOCAL); });
  }

  void in_folder(std::string_view folder, std::string_view below) {
    if (folder.empty()) return;
    for_each_major([&](int major) {
      struct stat status {};
      add_soname(candidate_.clear() << folder << below << "/", major);
      if (sys::status_of(candidate_.c_str(), status)) open(candidate_);
    });
  }

  /// The program's own first, since a newer CUPTI may have dropped its GPU. Stops once one is open.
  template <class Attempt>
  void for_each_major(Attempt attempt) {
    if (handle_ == nullptr && around_.runtime_major != 0 && around_.runtime_major <= driver_major_)
      attempt(around_.runtime_major);
    for (int major = driver_major_; handle_ == nullptr && major >= kOldestMajor; --major) attempt(major);
  }

  static sys::Text& add_soname(sys::Text& text, int major) {
    return text << "libcupti.so." << major << (major == kOldestMajor ? ".8" : "");
  }

  void open(const sys::Text& file) {
    handle_ = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const char* error = handle_ == nullptr ? dlerror() : nullptr;
    if (error != nullptr && complaint_.empty()) complaint_ << error;
  }

  int driver_major_;
  Surroundings around_;
  sys::Text candidate_;
  sys::Text complaint_;
  void* handle_ = nullptr;
};

}  // namespace

void* open_cupti(int driver_major, sys::Text& path) {
  auto* search = sys::create<Search>(driver_major);
  if (search == nullptr) return nullptr;
  void* handle = search->run(path);
  sys::unmap_memory(search, sizeof *search);
  return handle;
}

}  // namespace layertrace::cupti
