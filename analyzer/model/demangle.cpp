#include "analyzer/model/demangle.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <ctime>

// The demangler behind __cxa_demangle, in libsupc++. It allocates nothing, so it can be left at any moment.
extern "C" int __gcclibcxx_demangle_callback(const char* name, void (*take)(const char*, std::size_t, void*),
                                             void* context);

namespace layertrace {
namespace {

// A mangled name refers back to its own parts, so every few letters can double the work, with or without any output.
constexpr std::size_t kLongestName = 64U << 10U;
constexpr long kLongestCpuNs = 100'000'000;
constexpr int kMostTimeouts = 8;
constexpr std::ptrdiff_t kHarmlessReferences = 12;

struct Attempt {
  sigjmp_buf exit;
  std::array<char, kLongestName> text;
  std::size_t size = 0;
  int timeouts = 0;
};
thread_local Attempt attempt;

/// Abandons the attempt once this thread has computed for too long.
class Deadline {
 public:
  Deadline() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) {
      ++attempt.timeouts;
      siglongjmp(attempt.exit, 1);
    };
    action.sa_flags = SA_NODEFER;
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGVTALRM;
    event._sigev_un._tid = gettid();
    exists_ =
        sigaction(SIGVTALRM, &action, nullptr) == 0 && timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  }
  ~Deadline() {
    if (exists_) timer_delete(timer_);
  }
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

  /// Zero is never.
  void set(long cpu_ns) const {
    const itimerspec when{.it_value = {.tv_nsec = cpu_ns}};
    if (exists_) timer_settime(timer_, 0, &when, nullptr);
  }

 private:
  timer_t timer_{};
  bool exists_ = false;
};

void take_piece(const char* piece, std::size_t size, void* /*context*/) {
  if (size > kLongestName - attempt.size) siglongjmp(attempt.exit, 1);
  std::copy_n(piece, size, attempt.text.data() + attempt.size);
  attempt.size += size;
}

bool expand_before(const Deadline* deadline, const char* name) {
  attempt.size = 0;
  if (sigsetjmp(attempt.exit, 0) != 0) {
    if (deadline != nullptr) deadline->set(0);
    return false;
  }
  if (deadline != nullptr) deadline->set(kLongestCpuNs);
  const int status = __gcclibcxx_demangle_callback(name, take_piece, nullptr);
  if (deadline != nullptr) deadline->set(0);
  return status == 0;
}

/// Into `attempt`.
bool expand(const std::string& name) {
  // Every reference ends with an underscore.
  if (std::ranges::count(name, '_') <= kHarmlessReferences) return expand_before(nullptr, name.c_str());
  thread_local const Deadline deadline;
  return attempt.timeouts < kMostTimeouts && expand_before(&deadline, name.c_str());
}

}  // namespace

std::string demangle(std::string_view symbol) {
  // Go and other languages have dots in their names, so only the known suffixes go.
  for (const std::string_view suffix :
       {".cold", ".isra.", ".constprop.", ".part.", ".lto_priv.", ".localalias", ".llvm."}) {
    const std::size_t at = symbol.find(suffix);
    if (at == std::string_view::npos) continue;
    const std::string_view rest = symbol.substr(at + suffix.size());
    if (suffix.ends_with('.') || rest.empty() || rest.starts_with('.')) symbol = symbol.substr(0, at);
  }
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;  // or a C function called `f` would come out as the type `float`
  return expand(name) ? std::string(attempt.text.data(), attempt.size) : name;
}

}  // namespace layertrace
