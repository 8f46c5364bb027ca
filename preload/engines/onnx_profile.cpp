#include "preload/engines/onnx_profile.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/engines/adapter.h"
#include "preload/engines/onnx_output.h"
#include "preload/runtime/tool_work.h"

namespace layertrace::engines::onnx {
namespace {

constexpr std::uint64_t kSecond = 1'000'000'000;

// The runtime keeps about 2 KB for each run of each node, until the session is released.
constexpr std::uint64_t kMostNodeRuns = 200'000;
constexpr std::uint64_t kNodesIfUnknown = 1000;

// The time limit is for models with loops, whose nodes run more often than the outline says, and for servers that
// will be killed before they have had many requests.
struct Budget {
  std::uint64_t runs;
  std::uint64_t ns;
};
constexpr Budget kForLayers{32, 2 * kSecond};
constexpr Budget kForOperators{10'000, 30 * kSecond};
constexpr std::uint64_t kFewestRuns = 4;

// A run in progress may itself be waiting for the one that we hold back.
constexpr std::uint64_t kLeastPatience = 2 * kSecond;
constexpr int kMostVainWaits = 3;

/// Beyond the limit, a write would raise SIGXFSZ.
bool may_write_large_files() {
  rlimit limit{};
  return sys::call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &limit) == 0 && limit.rlim_cur >= 1ULL << 32U;
}

}  // namespace

Profile::Admission Profile::admit(std::uint64_t waited_ns, bool is_async) {
  if (is_over()) return Admission::kNotProfiled;
  follow_fork();
  const bool has_waited_enough = waited_ns > std::max(kLeastPatience, 2 * longest_run_ns_);
  const bool may_wait = !has_waited_enough && vain_waits_ < kMostVainWaits;
  for (std::uint32_t gate = gate_;;) {
    if ((gate & kOver) != 0) return Admission::kNotProfiled;
    if ((gate & kEnding) != 0) return Admission::kWait;
    // Once runs are queued behind one another, holding one back could stop the thread that the others need.
    const bool is_due = (gate & kDue) != 0 || (is_async && gate != 0);
    const bool waits = is_due && may_wait;
    if (!gate_.compare_exchange_weak(gate, (gate | (is_due ? kDue : 0)) + (waits ? 0 : 1))) continue;
    if (has_waited_enough) ++vain_waits_;
    return waits ? Admission::kWait : Admission::kProfiled;
  }
}

bool Profile::release(std::uint64_t began_ns, std::uint64_t now_ns) {
  // Threads may come here in any order, and long after they read the clock.
  if (runs_ == 0) first_run_ns_ = began_ns;
  ++runs_;
  if (now_ns - began_ns > longest_run_ns_) longest_run_ns_ = now_ns - began_ns;
  const std::uint32_t due = is_spent(now_ns) ? kDue : 0;
  for (std::uint32_t gate = gate_;;) {
    if (gate % kDue == 0) return false;  // it was abandoned, or the run began before a fork
    const std::uint32_t rest = (gate - 1) | due;
    if (gate_.compare_exchange_weak(gate, rest == kDue ? kEnding : rest)) return rest == kDue;
  }
}

bool Profile::claim() {
  follow_fork();
  std::uint32_t idle = gate_ & kDue;
  return gate_.compare_exchange_strong(idle, kEnding);
}

bool Profile::has_runs() {
  follow_fork();
  return runs_ != 0;
}

bool Profile::is_spent(std::uint64_t now_ns) const {
  const Budget budget = detail() == Detail::kOperators ? kForOperators : kForLayers;
  const std::uint64_t nodes = outline.nodes() != 0 ? outline.nodes() : kNodesIfUnknown;
  return runs_ >= budget.runs || runs_ * nodes >= kMostNodeRuns ||
         (runs_ >= kFewestRuns && now_ns >= first_run_ns_ + budget.ns);
}

/// A child has none of its parent's other threads, and gets a budget of its own.
void Profile::follow_fork() {
  const void* stream = runtime::current_session();
  if (stream == nullptr || owner_ == stream) return;
  const sys::SignalsBlocked blocked;
  const sys::Lock lock(runtime::fork_page.tables_mutex, blocked);
  if (owner_ == stream) return;
  gate_ = gate_ >= kEnding ? kOver : 0U;
  runs_ = 0;
  owner_ = stream;
}

std::FILE* Profile::open_stream() {
  const long descriptor = sys::call(SYS_memfd_create, "layertrace", MFD_CLOEXEC);
  if (descriptor < 0) return nullptr;
  const runtime::ToolWork work;
  stream_ = fdopen(static_cast<int>(descriptor), "w");
  if (stream_ != nullptr) stream_->_fileno = -1;
  sys::call(SYS_close, descriptor);
  return stream_;
}

void Profile::prepare_end() {
  if (stream_ == nullptr || !has_runs() || !may_write_large_files()) return;
  text_descriptor_ = sys::call(SYS_memfd_create, "layertrace", MFD_CLOEXEC);
  if (text_descriptor_ < 0) return;
  // The runtime closes this one.
  stream_->_fileno = static_cast<int>(std::max(sys::call(SYS_fcntl, text_descriptor_, F_DUPFD_CLOEXEC, 3), -1L));
}

void Profile::record_end(std::uint64_t start_unix_ns) {
  if (text_descriptor_ >= 0) {
    const long size = sys::call(SYS_lseek, text_descriptor_, 0, SEEK_END);
    const long text = sys::call(SYS_mmap, nullptr, size, PROT_READ, MAP_PRIVATE, text_descriptor_, 0);
    sys::call(SYS_close, text_descriptor_);
    if (text > 0) {
      record_pieces(schema::ProfileEvent::kProfile, session_id,
                    {reinterpret_cast<const char*>(text), static_cast<std::size_t>(size)});
      record({schema::ProfileEvent::kProfileEnd, session_id, start_unix_ns});
      sys::call(SYS_munmap, text, size);
    }
  }
  gate_ = kOver;
}

}  // namespace layertrace::engines::onnx
