#include "analyzer/model/installation.h"

#include <sys/auxv.h>

namespace layertrace {

std::filesystem::path parts_directory() {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path program = fs::read_symlink("/proc/self/exe", error);
  if (error) program = fs::canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), error);  // a bare chroot
  fs::path above = program.parent_path().parent_path();
  if (program.parent_path().filename() == "runtime") return above;  // with its own libraries: see packaging/
  // An installed program must not take another project's lib/libtrace.so.
  return fs::is_directory(above / "lib/layertrace", error) ? above / "lib/layertrace" : above / "lib";
}

}  // namespace layertrace
