#include "analyzer/capture/translate.h"
#include "analyzer/model/cpu_events.h"
#include "schema/cpu_records.h"

namespace layertrace::capture {
namespace {

void publish(const schema::CpuSample& sample, const Translation& to) {
  static_assert(index_of(schema::CpuPlace::kShim) == index_of(CpuPlace::kShim));
  const auto place = sample.place > schema::CpuPlace::kShim ? CpuPlace::kProgram : static_cast<CpuPlace>(sample.place);
  to.bus.publish(CpuSample{to.moment.time, static_cast<std::int64_t>(sample.tid), to.ids.stacks[sample.stack], place});
}

void publish(const schema::CpuSampling& state, const Translation& to) {
  constexpr schema::Word kLongestPeriod = 1'000'000'000;
  to.bus.publish(CpuSamplingState{to.moment.time, static_cast<Nanos>(std::min(state.period_ns, kLongestPeriod)),
                                  state.with_kernel != 0, state.earlier_threads, state.newly_lost,
                                  state.used_ns == 0 ? std::nullopt : std::optional<Nanos>(state.used_ns)});
}

}  // namespace

void announce_cpu_sampling(const Definitions& definitions, const EventBus& bus) {
  if (!definitions.notices.contains(schema::NoticeCode::kCpuWanted)) return;
  const auto refusal = definitions.notices.find(schema::NoticeCode::kCpuRefused);
  bus.publish(CpuSamplingWanted{refusal == definitions.notices.end() ? "" : refusal->second});
}

void add_cpu_records(Translators& translators) {
  translators.add<schema::CpuSample, schema::CpuSampling>(
      [](const auto& record, const Translation& to) { publish(record, to); });
}

}  // namespace layertrace::capture
