// The shim's unwinder against libunwind, through frames of every shape.

#define UNW_LOCAL_ONLY
#include <alloca.h>
#include <gtest/gtest.h>
#include <libunwind.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <random>
#include <regex>
#include <thread>

#include "preload/stack/module_finder.h"
#include "preload/stack/route_cache.h"
#include "preload/stack/trail.h"

namespace layertrace::stack {
namespace {

/// Not on the heap, since some are taken in signal handlers.
struct Trace {
  void add(std::uintptr_t address) {
    if (size < addresses.size()) addresses[size++] = address;
  }
  std::vector<std::uintptr_t> list() const { return {addresses.begin(), addresses.begin() + size}; }

  std::array<std::uintptr_t, 256> addresses{};
  std::size_t size = 0;
  bool complete = false;
};

Trace ours;
Trace theirs;

UnwindRule rule_at(std::uintptr_t address) { return find_unwind_rule(find_module(address).eh_frame_header, address); }

Trail trail;
Trail::Walk last_walk;

/// Every walk begins with what the last one left, whichever test made it.
[[gnu::noinline]] void take_both(void (*with_frame)(const void*) = nullptr) {
  static thread_local ReadableStack stack;
  ours = theirs = {};
  const void* frame = HOOK_FRAME;
  last_walk = trail.walk(Cursor::caller_of(frame), stack, [](std::uintptr_t address) {
    return Site{1, rule_at(address)};
  });
  trail.keep(last_walk);
  UnwindRule rule{};
  for (std::size_t index = last_walk.frames.size(); index-- > 0;) {
    // libunwind gives return addresses, and the exact address only where a signal interrupted.
    ours.add(last_walk.frames[index].cursor.address + (rule.kind == UnwindRule::kSignal ? 0 : 1));
    rule = last_walk.frames[index].site.rule;
  }
  ours.complete = rule.kind == UnwindRule::kOutermost;
  if (with_frame != nullptr) with_frame(frame);

  unw_context_t context;
  unw_cursor_t reference;
  unw_getcontext(&context);
  unw_init_local(&reference, &context);
  for (unw_word_t address = 0; unw_step(&reference) > 0 && unw_get_reg(&reference, UNW_REG_IP, &address) == 0;) {
    if (address != 0) theirs.add(address);
  }
}

void expect_agreement() {
  EXPECT_TRUE(ours.complete);
  EXPECT_GE(ours.size, 3);
  EXPECT_EQ(ours.list(), theirs.list());
}

void keep(void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

[[gnu::noinline]] void with_large_frame() {
  std::array<char, 300'000> buffer;
  take_both();
  keep(&buffer);
}

[[gnu::noinline]] void with_alloca(std::size_t size) {
  void* memory = alloca(size);
  with_large_frame();
  keep(memory);
}

/// Over-aligned locals, alloca and arguments on the stack together make GCC keep the CFA in memory.
[[gnu::noinline]] void with_realigned_stack(std::size_t size, std::array<char, 64> on_stack) {
  alignas(128) std::array<char, 128> aligned;
  void* memory = alloca(size);
  with_alloca(size);
  keep(memory);
  keep(&aligned);
  keep(&on_stack);
}

TEST(Unwind, ThroughLargeDynamicAndRealignedFrames) {
  volatile std::size_t size = 1000;
  with_realigned_stack(size, {});
  expect_agreement();
}

/// A way down through frames of each kind. Many ways reach one instruction at one depth, over stale return addresses.
struct Way {
  void descend();

  std::vector<std::size_t> steps;
  std::size_t taken = 0;
  void (*at_end)() = nullptr;
};

template <int kCopy>
[[gnu::noipa]] void fixed_frame(Way& way, std::size_t /*size*/, std::array<char, 64> /*on_stack*/) {
  way.descend();
  keep(&way);
}

template <int kCopy>
[[gnu::noipa]] void dynamic_frame(Way& way, std::size_t size, std::array<char, 64> /*on_stack*/) {
  void* memory = alloca(size);
  way.descend();
  keep(memory);
}

[[gnu::noipa]] void realigned_frame(Way& way, std::size_t size, std::array<char, 64> on_stack) {
  alignas(128) std::array<char, 128> aligned;
  void* memory = alloca(size);
  way.descend();
  keep(memory);
  keep(&aligned);
  keep(&on_stack);
}

[[gnu::noipa]] void Way::descend() {
  constexpr std::array kKinds{fixed_frame<0>, fixed_frame<1>, dynamic_frame<0>, dynamic_frame<1>, realigned_frame};
  if (taken == steps.size()) {
    at_end();
  } else {
    const std::size_t step = steps[taken++];
    kKinds[step % kKinds.size()](*this, step / kKinds.size() * 128, {});
  }
  keep(this);
}

/// Each way is the last with a step changed, its end cut or extended, or two steps or their sizes swapped.
void wander(void (*at_end)()) {
  std::mt19937 random(1);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  Way way{{0, 0}, 0, at_end};
  for (int round = 0; round < 3000 && !testing::Test::HasFailure(); ++round) {
    auto& steps = way.steps;
    const auto any_step = [&]() -> std::size_t& { return steps[random() % steps.size()]; };
    const auto change = random() % 6;
    if (change == 0) any_step() = random() % 15;
    if (change == 1 && steps.size() < 5) steps.push_back(random() % 15);
    if (change == 2 && steps.size() > 2) steps.pop_back();
    if (change == 3) std::swap(any_step(), any_step());
    if (change >= 4) {
      std::size_t& one = any_step();
      std::size_t& other = any_step();
      const std::size_t sizes = one / 5 * 5;
      one = other / 5 * 5 + random() % 5;
      other = sizes + other % 5;
    }
    way.taken = 0;
    way.descend();
  }
}

TEST(Unwind, KeepsOnlyTheUnchangedPartOfTheLastStack) {
  static int kept_whole;
  static int kept_part;
  wander([] {
    take_both();
    expect_agreement();
    kept_whole += last_walk.kept == last_walk.frames.size() ? 1 : 0;
    kept_part += last_walk.kept > 0 && last_walk.kept < last_walk.frames.size() ? 1 : 0;
  });
  EXPECT_GT(kept_whole, 100);
  EXPECT_GT(kept_part, 1000);
}

TEST(Unwind, ARememberedRouteNamesOnlyItsOwnStack) {
  static RouteCache routes;
  static std::map<std::vector<std::uintptr_t>, std::uint64_t> names;
  static int recalled;
  wander([] {
    take_both([](const void* frame) {
      const std::uint64_t name = names.emplace(ours.list(), names.size() + 1).first->second;
      const std::uint64_t origin = reinterpret_cast<std::uintptr_t>(frame) / 16 + ours.addresses[0];
      if (const std::uint64_t found = routes.find(frame, origin); found != 0) {
        EXPECT_EQ(found, name);
        ++recalled;
        return;
      }
      const Trail::Frame& innermost = last_walk.frames.back();
      routes.store(frame, innermost.needs_fp, trail.words_between(innermost, last_walk.frames[0]), origin, name);
    });
    expect_agreement();
  });
  EXPECT_GT(recalled, 500);
}

#if defined(__aarch64__)
constexpr std::size_t kInstructionBytes = 4;
UnwindRule saving_both(UnwindRule::Kind kind, std::uint32_t words) {
  return {kind, UnwindRule::kBelowCfa, 1, UnwindRule::kFpBelowReturn, words};
}
#else
constexpr std::size_t kInstructionBytes = 1;
UnwindRule saving_both(UnwindRule::Kind kind, std::uint32_t words) { return {kind, 2, words}; }
#endif

// A long table, in which the rule changes at every instruction. It is never run.
asm(R"(
  .pushsection .text
  .balign 4
  .globl many_pushes
many_pushes:
  .cfi_startproc
  .cfi_def_cfa_offset 8
  .rept 400
  nop
  .cfi_adjust_cfa_offset 8
  .endr
  nop
  .cfi_endproc
  .popsection
)");
extern "C" void many_pushes();

TEST(Unwind, ABookmarkGivesTheSameRulesInAnyOrder) {
  const auto start = reinterpret_cast<std::uintptr_t>(&many_pushes);
  const void* table = find_module(start).eh_frame_header;
  UnwindBookmark bookmark;
  for (const std::uint32_t pushes : {0, 1, 1, 7, 300, 299, 400, 3, 4}) {
    const UnwindRule rule = find_unwind_rule(table, start + pushes * kInstructionBytes, &bookmark);
    EXPECT_EQ(rule.kind, UnwindRule::kFromSp);
    EXPECT_EQ(rule.offset_words, pushes + 1);
    EXPECT_NE(bookmark.entry, nullptr);
  }
}

TEST(Unwind, ThroughLibcAndOnAnotherThread) {
  std::thread([] {
    std::array<int, 50> values{};
    qsort(values.data(), values.size(), sizeof(int), [](const void* /*left*/, const void* /*right*/) {
      take_both();
      expect_agreement();
      return 0;
    });
  }).join();
}

TEST(Unwind, OutOfAHandlerOnItsOwnStack) {
  std::vector<char> memory(1U << 18U);
  const stack_t signal_stack{.ss_sp = memory.data(), .ss_size = memory.size()};
  stack_t previous{};
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { take_both(); };
  action.sa_flags = SA_ONSTACK;
  ASSERT_TRUE(sigaltstack(&signal_stack, &previous) == 0 && sigaction(SIGUSR1, &action, nullptr) == 0);
  ASSERT_EQ(raise(SIGUSR1), 0);
  sigaltstack(&previous, nullptr);
  expect_agreement();
}

TEST(Unwind, FromAnyInstructionOfRealCode) {
  constexpr int kSamples = 1000;
  static std::atomic<int> samples;
  static std::atomic<int> complete;
  static std::atomic<int> wrong;
  // Set anew each time: under an emulator a sample outlasts any short period, and the code would never move on.
  static constexpr itimerval kSoon{{0, 0}, {0, 1000}};
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) {
    take_both();
    complete += ours.complete ? 1 : 0;
    // In a PLT stub ours stops short, which is allowed. A frame that differs is not.
    const std::size_t shared = ours.complete ? std::max(ours.size, theirs.size) : ours.size;
    wrong += std::equal(ours.addresses.begin(), ours.addresses.begin() + shared, theirs.addresses.begin()) ? 0 : 1;
    if (++samples < kSamples) setitimer(ITIMER_REAL, &kSoon, nullptr);
  };
  take_both();  // libunwind sets itself up outside the handler
  ASSERT_TRUE(sigaction(SIGALRM, &action, nullptr) == 0 && setitimer(ITIMER_REAL, &kSoon, nullptr) == 0);
  while (samples < kSamples) {
    std::ostringstream text;
    text << samples * 0.37 << "e" << samples;
    ASSERT_TRUE(std::regex_match(text.str(), std::regex("[0-9.]+e[0-9]+")));
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(complete, kSamples / 2);
}

TEST(Unwind, StopsAtAGuardPageInsteadOfFaulting) {
  const std::uint32_t page = getpagesize();
  auto* pages = static_cast<char*>(mmap(nullptr, std::size_t{2} * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
  const auto start = reinterpret_cast<std::uintptr_t>(pages);
  const auto can_step = [&](std::uintptr_t fp, UnwindRule rule) {
    ReadableStack stack;
    stack.enter(start);
    return Cursor{0, start, fp}.step(rule, stack);
  };
  EXPECT_TRUE(can_step(0, saving_both(UnwindRule::kFromSp, page / 8)));
  EXPECT_FALSE(can_step(0, saving_both(UnwindRule::kFromSp, page / 8 + 1)));
  for (const std::uintptr_t wild : {std::uintptr_t{0}, start + page - 12, ~std::uintptr_t{0} - 20}) {
    EXPECT_FALSE(can_step(wild, saving_both(UnwindRule::kFromFp, 2))) << wild;
  }
}

}  // namespace
}  // namespace layertrace::stack
