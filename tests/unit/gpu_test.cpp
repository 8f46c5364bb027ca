#include <gtest/gtest.h>

#include "analyzer/capture/cupti_clock.h"
#include "analyzer/model/cuda_names.h"
#include "analyzer/model/engine_events.h"
#include "analyzer/model/library_events.h"
#include "analyzer/render/kernel_name.h"
#include "script.h"

namespace layertrace {
namespace {

constexpr Nanos kSecond = 1'000'000'000;

TEST(GpuLayers, WorkBelongsToItsLaunchAndOverlapsCountOnce) {
  GpuScript script;
  for (const char* name : {"enc.0", "enc.1", "dec.0", "dec.1"}) {
    script.begin(name);
    script.submit();
    script.submit();
    script.end();
  }
  script.pass(100 * kSecond);
  // Each runs for 10 ns, and starts 4 ns after the last.
  for (Correlation launch = 1; launch <= 8; ++launch, script.pass(4)) script.run(launch, 10);
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "kernel_ns", "gpu_ns"}),
            (Lines{"enc.* 40 22", "enc.*/enc.0 20 14", "enc.*/enc.1 20 14", "dec.* 40 22", "dec.*/dec.0 20 14",
                   "dec.*/dec.1 20 14"}));
  EXPECT_EQ(lines_of(script.table("devices"), {"busy_ns", "span_ns", "kernel_ns"}), Lines{"38 38 80"});
}

/// Three passes of four blocks, the third of them slow. The engine names `named` blocks, and times none.
Table layers_of_an_untimed_graph(int named) {
  GpuScript script;
  const auto scope = [&](std::string_view domain, const std::string& name, Timing timing, auto inside) {
    script.add(RangeBegin{script.now(), script.names().add(domain), script.names().add(name), 0});
    script.add(ScopeBegan{script.now(), NameId{}, timing});
    inside();
    script.add(RangeEnd{script.now(), script.names().add(domain), 0});
  };
  const auto launch = [&](std::string_view name, Nanos duration) {
    script.pass(100);
    script.run(script.submit(), duration, name);
    script.pass(100);
  };
  for (int pass = 0; pass < 3; ++pass) {
    scope(kPassDomain, "graph", Timing::kTimed, [&] {
      for (int block = 0; block < 4; ++block) {
        for (const char* name : {"rms_norm", "mul_mat_a", "flash_attn", "mul_mat_b", "silu", "mul_mat_c", "op_add"})
          launch(name, block == 2 ? 30 : 10);
      }
      script.add(LibraryBegin{script.now(), script.names().add("cublasGemmEx")});
      script.add(Computation{script.now(), Operation::kGemm, "m=1 n=5 k=10", "f32", 100});
      launch("mul_mat_d", 1);
      script.add(LibraryEnd{script.now(), 0});
      for (int block = 0; block < named; ++block) {
        scope(kModuleDomain, "blk." + std::to_string(block), Timing::kUntimed, [&] {
          for (const char* name : {"Qcur", "Kcur", "Vcur"})
            scope(kOperatorDomain, name, Timing::kUntimed, [&] { script.add(ScopeWork{script.now(), 50, 0}); });
        });
      }
    });
  }
  return script.table("layers");
}

Lines blocks_in(const Table& layers) {
  Lines lines = lines_of(layers, {"kind", "name", "source", "calls", "kernel_ns"});
  std::erase_if(lines, [](const std::string& line) { return !line.starts_with("block "); });
  return lines;
}

TEST(GpuLayers, AnEnginesUntimedBlocksTakeTheirTimesFromTheKernels) {
  const Table layers = layers_of_an_untimed_graph(4);
  EXPECT_EQ(lines_of(layers, {"name", "flops"}).front(), "graph 3600");  // the graph's own, without cuBLAS's again
  EXPECT_EQ(blocks_in(layers), (Lines{"block blk.0 engine 3 210", "block blk.1 engine 3 210",
                                      "block blk.2 engine 3 630", "block blk.3 engine 3 210"}));
}

TEST(GpuLayers, ButNotIfOnlySomeOfThemRanThere) {
  const Lines blocks = blocks_in(layers_of_an_untimed_graph(6));
  EXPECT_EQ(blocks.size(), 10);
  EXPECT_EQ(std::ranges::count(blocks, "block block.2 inferred 3 630"), 1);
  EXPECT_EQ(std::ranges::count(blocks, "block blk.2 engine 3 null"), 1) << testing::PrintToString(blocks);
}

TEST(GpuLayers, WorkMaySeemToStartBeforeItsLaunch) {
  GpuScript script;
  script.run(1, 7);
  script.pass(kSecond / 100);
  script.begin("layer");
  script.submit();
  script.end();
  EXPECT_EQ(lines_of(script.table("layers"), {"kernel_ns"}), Lines{"7"});
}

TEST(GpuLayers, ALaunchWaitsOutAnyNumberOfPolls) {
  GpuScript script;
  script.begin("layer");
  script.submit();
  script.end();
  for (Correlation poll = 2; poll < 700'000; ++poll) script.add(ApiCallBegan{script.now(2), poll, 1});
  script.run(1, 7);
  EXPECT_EQ(lines_of(script.table("layers"), {"kernel_ns"}), Lines{"7"});
}

TEST(GpuLayers, NcclsOwnRangesAreNotLayers) {
  GpuScript script;
  const NameId domain = script.names().add("NCCL");
  script.begin("layer");
  script.add(RangeBegin{script.now(), domain, script.names().add("ncclAllReduce"), 0});
  script.run(script.submit(), 7);
  script.add(RangeEnd{script.now(), domain, 0});
  script.end();
  EXPECT_EQ(lines_of(script.table("layers"), {"path", "kernel_ns"}), Lines{"layer 7"});
  EXPECT_EQ(lines_of(script.table("library_calls"), {"function", "kernel_ns"}), Lines{"ncclAllReduce 7"});
}

TEST(GpuLayers, CountTheSameCollectivesAsTheGpusTimeDoes) {
  GpuScript script;
  script.begin("layer");
  for (const char* name : {"ncclKernel_AllGather", "vllm::cross_device_reduce_1stage", "rcclGenericKernel", "gemm"}) {
    script.run(script.submit(), 10, name);
    script.pass(10);
  }
  script.end();
  EXPECT_EQ(lines_of(script.table("layers"), {"collective_ns"}), Lines{"30"});
  EXPECT_EQ(lines_of(script.table("device_time"), {"collective_ns"}), Lines{"30"});
}

TEST(DeviceMemory, PhysicalMemoryLastsWhileHeldOrMappedThoughItsHandleIsReused) {
  GpuScript script;
  for (const std::uint64_t address : {0x1000, 0x2000, 0x3000}) {
    script.add(PhysicalAllocation{script.now(), Space::kDevice, 5, address});
    script.add(PhysicalMapping{script.now(), 5, address});
    script.add(PhysicalHold{script.now(), 5, true});
  }
  script.add(PhysicalUnmapping{script.now(), 0x1000, 0x2000});
  const Table memory = script.table("memory");
  const Table::Row device = memory.where("space", "device").front();
  EXPECT_EQ(device["peak_bytes"].number(), 0x6000);
  EXPECT_EQ(device["live_bytes"].number(), 0x3000);
}

TEST(CuptiClock, TellsTheSameReadingBeforeAndAfterAStepBack) {
  constexpr std::uint64_t kEpoch = 1'700'000'000ULL * kSecond;
  capture::CuptiClock clock;
  for (Nanos second = 0; second < 20; ++second) {
    const Nanos noise = second % 3 * 40;
    clock.add_reading(kEpoch + (second < 10 ? second : second - 5) * kSecond, second * kSecond + noise);
  }
  EXPECT_TRUE(clock.was_set());
  EXPECT_EQ(clock.place({kEpoch + 7 * kSecond, 100}, 8 * kSecond).start, 7 * kSecond);
  EXPECT_EQ(clock.place({kEpoch + 7 * kSecond, 100}, 13 * kSecond).start, 12 * kSecond + 40);
  EXPECT_EQ(clock.place({kEpoch + kSecond, 100}, 13 * kSecond).duration, 100);
  for (const schema::CuptiSpan untimed :
       {schema::CuptiSpan{0, 0}, {kEpoch + 5, -5}, {12345, 10}, {kEpoch, 99 * kSecond}})
    EXPECT_FALSE(clock.place(untimed, 3 * kSecond).duration);
}

TEST(CudaNames, AreShortenedForPeople) {
  EXPECT_EQ(plain_function_name("cudaStreamGetCaptureInfo_v2_ptsz_v11030"), "cudaStreamGetCaptureInfo");
  EXPECT_EQ(plain_function_name("__cudaLaunchKernel_ptsz_v13000"), "cudaLaunchKernel");
  EXPECT_EQ(plain_function_name("cuMemcpyHtoD_v2_ptds"), "cuMemcpyHtoD");
  EXPECT_EQ(render::short_kernel_name("void at::(anonymous namespace)::add<c10::Half, f(int)::g>(at::Tensor (*)(int))"),
            "add<Half, f(int)::g>");
  EXPECT_EQ(render::short_kernel_name("ampere_sgemm_32x32"), "ampere_sgemm_32x32");
}

}  // namespace
}  // namespace layertrace
