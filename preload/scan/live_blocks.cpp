#include "preload/scan/live_blocks.h"

#include <sys/auxv.h>

#include <linux/futex.h>

#include <climits>

#include "preload/runtime/environment.h"
#include "preload/runtime/session.h"
#include "preload/scan/allocator.h"
#include "preload/sys/address_table.h"

namespace layertrace::scan {

constinit std::atomic<bool> is_known_off = false;

namespace {

// A block owns one cell for each eight of its bytes. The first has its holder and size; a size that does not fit is
// in the next four.
using Cell = std::uint16_t;
using Cells = sys::AddressTable<Cell, 3>;
constexpr Cell kStarts = 0x8000;
constexpr unsigned kHolderShift = 13;
constexpr Cell kLarge = (1U << kHolderShift) - 1;
constexpr unsigned kSizeCells = 4;
constexpr unsigned kSizeCellBits = 15;

constexpr std::size_t kMostClearedBytes = 64U << 10U;

constexpr const char* kNoMemory = "there was no memory for its table of blocks";

constinit std::atomic<bool> is_started = false;
constinit std::atomic<const char*> first_doubt = nullptr;
constinit Cells cells;

Holder holder_in(Cell cell) { return static_cast<Holder>((cell & ~kStarts) >> kHolderShift); }

Block block_at(std::uintptr_t address, Cell cell) {
  if ((cell & kStarts) == 0 || address % Cells::kStep != 0) return {};
  std::size_t size = cell & kLarge;
  if (size == kLarge) {
    size = 0;
    for (unsigned part = kSizeCells; part > 0; --part)
      size = size << kSizeCellBits | cells[address + part * Cells::kStep];
  }
  return {address, size, holder_in(cell)};
}

/// Only words that hold something are written, so that pages which were never touched stay free.
void clear(void* block, std::size_t size) {
  for (std::uintptr_t& word : std::span(static_cast<std::uintptr_t*>(block), std::min(size, kMostClearedBytes) / 8)) {
    if (word != 0) word = 0;
  }
}

/// The allocator and the shim leave copies of an address below the stack pointer, where a later frame may not cover
/// them all.
[[gnu::noinline]] void clear_stack_below() {
  std::array<std::uintptr_t, 128> words;
  for (volatile std::uintptr_t& word : words) word = 0;
}

}  // namespace

bool start_watching() {
  if (is_started.load(std::memory_order_acquire)) return true;
  // This is the process's first allocation, or the shim's constructor: there is one thread.
  if (!runtime::environment_ready()) {
    raise_doubt("it allocated before the C library had started");
    return false;
  }
  if (runtime::flag(runtime::kLeakCheckVariable) && !runtime::flag(runtime::kDisableVariable) &&
      getauxval(AT_SECURE) == 0) {
    is_started = cells.create() && watch_allocator();
    if (!is_started) raise_doubt(kNoMemory);
  }
  is_known_off = !is_started;
  return is_started;
}

void restore_block(const Block& block) {
  if (block.address == 0) return;
  bool is_stored = true;
  for (unsigned part = 0; block.size >= kLarge && part < kSizeCells; ++part) {
    is_stored &=
        cells.set(block.address + (part + 1) * Cells::kStep, block.size >> part * kSizeCellBits & (kStarts - 1U));
  }
  const Cell first =
      kStarts | static_cast<unsigned>(block.holder) << kHolderShift | std::min<std::size_t>(block.size, kLarge);
  is_stored = is_stored && cells.cover(block.address, block.size);
  if (!is_stored || !cells.set(block.address, first)) raise_doubt(kNoMemory);
}

void add_block(void* block, std::size_t size, const void* hook_frame, bool is_blank) {
  if (block == nullptr) return;
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  // One allocator function may have got it from another.
  if (const Cell old = cells[address]; (old & kStarts) != 0 && holder_in(old) != Holder::kUnrecorded)
    raise_doubt("a block was freed by a call that the shim cannot see");
  if (address % Cells::kStep != 0) return raise_doubt("its allocator gave a block that is not aligned");
  if (is_blank) clear(block, size);
  restore_block({address, size, hook_frame == nullptr ? Holder::kUnrecorded : holder_of_call(hook_frame)});
  clear_stack_below();
}

Block remove_block(const void* block, bool by_program) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const Block known = block_at(address, cells[address]);
  if (known.address != 0) {
    cells.set(address, 0);
  } else if (by_program) {
    raise_doubt("it freed a block that came from a call that the shim cannot see, or freed one twice");
  }
  return known;
}

void widen_block(const void* block, std::size_t size) {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const Block known = block_at(address, cells[address]);
  if (size > known.size) restore_block({known.address, size, known.holder});
}

// A forked child has none of the other threads, and so must not have their count.
Moving::Moving() {
  auto& page = runtime::fork_page;
  for (++page.blocks_moving; page.moves_held != 0; ++page.blocks_moving) {
    --page.blocks_moving;
    sys::call(SYS_futex, &page.moves_held, FUTEX_WAIT_PRIVATE, 1, nullptr);
  }
}

Moving::~Moving() { --runtime::fork_page.blocks_moving; }

bool hold_moves() {
  constexpr int kPatienceMs = 5000;
  constexpr timespec kMillisecond{0, 1'000'000};
  runtime::fork_page.moves_held = 1;
  for (int waited = 0; waited < kPatienceMs; ++waited) {
    if (runtime::fork_page.blocks_moving <= 0) return true;
    sys::call(SYS_nanosleep, &kMillisecond, nullptr);
  }
  return false;
}

void allow_moves() {
  runtime::fork_page.moves_held = 0;
  sys::call(SYS_futex, &runtime::fork_page.moves_held, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool is_near_heap(std::uintptr_t address) { return cells.is_near_any(address); }

void raise_doubt(const char* reason) {
  const char* none = nullptr;
  first_doubt.compare_exchange_strong(none, reason);
}

const char* doubt() { return first_doubt; }

void for_each_block(void* context, void (*visit)(void* context, const Block& block)) {
  cells.for_each([&](std::uintptr_t address, Cell cell) {
    if ((cell & kStarts) != 0) visit(context, block_at(address, cell));
  });
}

}  // namespace layertrace::scan
