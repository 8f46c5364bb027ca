// The shim's unwinder against libunwind, through frames of every shape.

#define UNW_LOCAL_ONLY
#include <alloca.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <libunwind.h>
#include <sys/mman.h>
#include <sys/time.h>

#include <csignal>
#include <regex>
#include <thread>

#include "preload/stack/cursor.h"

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

UnwindRule rule_at(std::uintptr_t address) {
  dl_find_object found;
  return _dl_find_object(reinterpret_cast<void*>(address), &found) == 0 ? find_unwind_rule(found.dlfo_eh_frame, address)
                                                                        : UnwindRule{};
}

[[gnu::noinline]] void take_both() {
  ours = theirs = {};
  ReadableStack stack;
  Cursor cursor = Cursor::caller_of(__builtin_frame_address(0));
  stack.enter(cursor.sp);
  UnwindRule rule{};
  do {
    // libunwind gives return addresses, and the exact address only where a signal interrupted.
    ours.add(cursor.address + (rule.kind == UnwindRule::kSignal ? 0 : 1));
    rule = rule_at(cursor.address);
  } while (cursor.step(rule, stack));
  ours.complete = rule.kind == UnwindRule::kOutermost;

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
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) {
    take_both();
    ++samples;
    complete += ours.complete ? 1 : 0;
    // In a PLT stub ours stops short, which is allowed. A frame that differs is not.
    const std::size_t shared = ours.complete ? std::max(ours.size, theirs.size) : ours.size;
    wrong += std::equal(ours.addresses.begin(), ours.addresses.begin() + shared, theirs.addresses.begin()) ? 0 : 1;
  };
  take_both();  // libunwind sets itself up outside the handler
  itimerval timer{{0, 1000}, {0, 1000}};
  ASSERT_TRUE(sigaction(SIGALRM, &action, nullptr) == 0 && setitimer(ITIMER_REAL, &timer, nullptr) == 0);
  while (samples < kSamples) {
    std::ostringstream text;
    text << samples * 0.37 << "e" << samples;
    ASSERT_TRUE(std::regex_match(text.str(), std::regex("[0-9.]+e[0-9]+")));
  }
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  EXPECT_EQ(wrong, 0);
  EXPECT_GT(complete, kSamples / 2);
}

TEST(Unwind, StopsAtAGuardPageInsteadOfFaulting) {
  constexpr std::size_t kPage = 4096;
  auto* pages = static_cast<char*>(mmap(nullptr, 2 * kPage, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ASSERT_EQ(mprotect(pages + kPage, kPage, PROT_NONE), 0);
  const auto start = reinterpret_cast<std::uintptr_t>(pages);
  const auto can_step = [&](std::uintptr_t fp, UnwindRule rule) {
    ReadableStack stack;
    stack.enter(start);
    return Cursor{0, start, fp}.step(rule, stack);
  };
  EXPECT_TRUE(can_step(0, {UnwindRule::kFromSp, 0, kPage / 8}));
  EXPECT_FALSE(can_step(0, {UnwindRule::kFromSp, 0, kPage / 8 + 1}));
  for (const std::uintptr_t wild : {std::uintptr_t{0}, start + kPage - 12, ~std::uintptr_t{0} - 20}) {
    EXPECT_FALSE(can_step(wild, {UnwindRule::kFromFp, 2, 2})) << wild;
  }
}

}  // namespace
}  // namespace layertrace::stack
