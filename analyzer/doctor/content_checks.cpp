#include "analyzer/doctor/content_checks.h"

#include "analyzer/doctor/child.h"
#include "analyzer/model/environment.h"
#include "analyzer/symbols/file_finder.h"

namespace layertrace::doctor {
namespace {

namespace fs = std::filesystem;
using enum Verdict;

struct Make {
  const char* name;
  const char* library;
  const char* function;  // that only it has
  const char* constant;  // for a build that is stripped

  bool is_in(const Binary& binary) const {
    return binary.defines(function) || (constant != nullptr && binary.has_constant(constant));
  }
};

constexpr std::array kAllocators{Make{"jemalloc", "libjemalloc", "mallctl", "<jemalloc>: "},
                                 Make{"tcmalloc", "libtcmalloc", "tc_malloc", "tcmalloc: "},
                                 Make{"mimalloc", "libmimalloc", "mi_malloc", "mimalloc: "}};
constexpr std::array kSanitizers{Make{"AddressSanitizer", "libasan", "__asan_init"},
                                 Make{"ThreadSanitizer", "libtsan", "__tsan_init"},
                                 Make{"LeakSanitizer", "liblsan", "__lsan_init"}};
constexpr std::array kEngines{Make{"ggml", "libggml", "ggml_graph_compute", "GGML_ASSERT"},
                              Make{"ONNX Runtime", "libonnxruntime", "OrtGetApiBase"},
                              Make{"BLAS", "libopenblas", "cblas_sgemm"}};
constexpr std::array kOtherLibraries{"libblas.",   "libcblas.",    "libblis",   "libmkl_rt", "libmkl_intel",
                                     "libcublas.", "libcublasLt.", "libcudnn.", "libnccl.",  "libcufile."};

bool is_python(const Binary& binary, const Libraries& libraries) {
  return binary.exports("Py_Initialize") || !libraries.find("libpython").empty();
}

Check check_heap(const Binary& binary, const Libraries& libraries) {
  const bool has_own_malloc = binary.exports("malloc");
  for (const Make& make : kSanitizers) {
    if (has_own_malloc ? !make.is_in(binary) : libraries.find(make.library).empty()) continue;
    return {"heap", kWarning,
            fmt::format("It is built with {}, {}.", make.name,
                        has_own_malloc ? "whose malloc comes before the shim's, so its heap is not recorded"
                                       : "so its times and its use of memory are not those of a release"),
            "Record a build without the sanitizer."};
  }
  for (const Make& make : kAllocators) {
    if (!has_own_malloc && !libraries.find(make.library).empty())
      return {"heap", kOk, fmt::format("Its heap is recorded: it links {} as a shared library.", make.name)};
    if (!make.is_in(binary)) continue;
    return {
        "heap", kWarning,
        fmt::format("It has {} built in, so {} not recorded.", make.name,
                    has_own_malloc ? "its heap is" : "the blocks from that are"),
        "Use a build that links it as a shared library, or has glibc's malloc. Mappings and RSS still show growth."};
  }
  if (has_own_malloc) {
    return {"heap", kWarning, "It has a malloc of its own, so its heap is not recorded, unless that passes calls on.",
            "Use a build with glibc's malloc. Mappings and RSS still show growth."};
  }
  if (is_python(binary, libraries) && !variable("PYTHONMALLOC").starts_with("malloc")) {
    return {"heap", kNote, "Its heap is recorded, but Python keeps small objects in arenas of its own.",
            "To see each object, set PYTHONMALLOC=malloc."};
  }
  return {"heap", kOk, "Its heap is recorded: no allocator was found built into it."};
}

void check_cuda(const Binary& binary, const Libraries& libraries, Checks& checks) {
  if (const std::string runtime = libraries.find("libcudart"); !runtime.empty()) {
    checks.push_back(
        {"cuda_runtime", kOk,
         fmt::format(
             "It links {}, whose calls are recorded even without CUPTI. The shim looks for CUPTI beside that first.",
             runtime)});
  } else if (binary.defines("cudaMalloc") || binary.defines("__cudaRegisterFatBinary") ||
             binary.has_constant("cudaErrorInsufficientDriver") ||
             (libraries.unknown_because.empty() && binary.has_section(".nv_fatbin"))) {
    checks.push_back(
        {"cuda_runtime", kNote, "It has the CUDA runtime built in, so its calls are recorded only if CUPTI works."});
  }
  if (const std::string cupti = libraries.find("libcupti"); !cupti.empty()) {
    checks.push_back(
        {"own_cupti", kNote,
         fmt::format("It links {}, which the shim will use. If it starts a profiler of its own, GPU times end there.",
                     cupti)});
  }
}

void check_engines(const Binary& binary, const Libraries& libraries, Checks& checks) {
  const std::size_t before = checks.size();
  std::vector<std::string> linked;
  for (const Make& make : kEngines) {
    if (const std::string library = libraries.find(make.library); !library.empty()) {
      linked.push_back(library);
    } else if (make.is_in(binary) && libraries.unknown_because.empty()) {
      checks.push_back({"engines", kWarning,
                        fmt::format("It seems to have {} built in, where the shim cannot see its calls.", make.name),
                        "For layers from it, use a build that links it as a shared library."});
    }
  }
  for (const char* prefix : kOtherLibraries) {
    if (const std::string library = libraries.find(prefix); !library.empty()) linked.push_back(library);
  }
  if (!linked.empty())
    checks.push_back(
        {"engines", kOk, fmt::format("It links libraries whose calls the shim knows: {}.", fmt::join(linked, ", "))});
  if (checks.size() != before) return;
  checks.push_back({"engines", kUnknown,
                    is_python(binary, libraries)
                        ? "It is Python, so its engines are known only when it imports them. PyTorch, ONNX Runtime and "
                          "ggml give layers."
                        : "No known engine was found in it, but it may load one later. Otherwise layers come from NVTX "
                          "ranges, or are inferred from kernels."});
}

Check check_names(const symbols::ElfFile& file) {
  if (file.has_debug_information())
    return {"symbols", kOk, "It has debug information, so stacks give lines for the code that this covers."};
  std::error_code error;
  if (const fs::path debug = symbols::installed_debug_path(file.build_id()); fs::exists(debug, error))
    return {"symbols", kOk, fmt::format("Its debug file is {}.", debug.string())};
  if (file.has_symbol_table()) return {"symbols", kOk, "It has symbols, so stacks name its functions, without lines."};
  return {"symbols", kNote,
          "It is stripped. Without a debug file, stacks show what it does not export as module+0xoffset.",
          "If you can get an unstripped copy or its debug file, give its folder to --symbols, even after recording."};
}

}  // namespace

void check_contents(const Binary& binary, const Libraries& libraries, Checks& checks) {
  if (binary.has_section(".go.buildinfo") || binary.has_section(".note.go.buildid")) {
    checks.push_back(
        {"go", kWarning,
         "It is written in Go, whose own heap, reads and exit pass no hook. What its C libraries do is recorded.",
         "For the Go side, use Go's pprof."});
  } else {
    checks.push_back(check_heap(binary, libraries));
  }
  check_cuda(binary, libraries, checks);
  check_engines(binary, libraries, checks);
  checks.push_back(check_names(binary.file()));
}

}  // namespace layertrace::doctor
