#include <gtest/gtest.h>

#include "analyzer/model/demangle.h"
#include "analyzer/render/printable.h"
#include "analyzer/table/cell.h"
#include "analyzer/table/units.h"

namespace layertrace {
namespace {

TEST(Units, RoundWithoutSpillingIntoAFourthDigit) {
  EXPECT_EQ(humanize(999, Unit::kNanos), "999 ns");
  EXPECT_EQ(humanize(999'700, Unit::kNanos), "1.00 ms");
  EXPECT_EQ(humanize(9'996'000, Unit::kNanos), "10.0 ms");
  EXPECT_EQ(humanize(4096, Unit::kBytes), "4.00 KiB");
  EXPECT_EQ(humanize(0.5, Unit::kBytes), "0.50 B");
  EXPECT_EQ(humanize(3.0 * (1U << 30U), Unit::kBytesPerSecond), "3.00 GiB/s");
  EXPECT_EQ(humanize(1234567, Unit::kCount), "1,234,567");
}

TEST(Printable, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(render::printable("a\x1b[2Jb\n"), R"(a\x1b[2Jb\x0a)");
  EXPECT_EQ(render::printable("\xc2\x9b \xff \xc0\xaf \xed\xa0\x80 \xe4\xb8"),
            R"(\xc2\x9b \xff \xc0\xaf \xed\xa0\x80 \xe4\xb8)");
  EXPECT_EQ(render::printable("caf\u00e9 \u4e16"), "caf\u00e9 \u4e16");
}

TEST(Printable, FitsByColumnsAndKeepsTheEnd) {
  EXPECT_EQ(render::width_of("a\u4e16"), 3);
  EXPECT_EQ(render::fit("/a/very/long/path/model.gguf", 18), "/a/ve...model.gguf");
}

TEST(Demangle, DropsCloneSuffixesAndLeavesCNames) {
  EXPECT_EQ(demangle("_ZN2ns1fEi.isra.0.cold"), "ns::f(int)");
  EXPECT_EQ(demangle("load.constprop.3"), "load");
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("runtime.coldstart"), "runtime.coldstart");
}

TEST(Frames, TheSiteIsTheFirstOutsideTheStandardLibraries) {
  const std::vector<Frame> frames{
      {.function = "strdup", .module = "libc.so.6"},
      {.function = "void std::vector<int, std::allocator<int> >::_M_realloc_insert<int>(int&&)", .module = "server"},
      {"(anonymous namespace)::Cache<std::pair<int, int> >::add(int) const", "/src/cache.h", 12, "server"}};
  EXPECT_EQ(describe_site(frames), "Cache<...>::add at cache.h:12");
  EXPECT_EQ((Frame{.module = "libx.so", .offset = 0x1f0}).describe(), "libx.so+0x1f0");
}

}  // namespace
}  // namespace layertrace
