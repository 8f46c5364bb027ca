#include "preload/runtime/settings.h"

#include <cerrno>
#include <utility>

#include "preload/runtime/environment.h"
#include "preload/runtime/heap_sampler.h"
#include "preload/sys/clock.h"
#include "preload/sys/text.h"
#include "preload/sys/warning.h"
#include "schema/settings.h"

namespace layertrace::runtime {
namespace {

constinit record::Settings chosen;
constinit sys::Text advice;

std::optional<std::uint64_t> parse_waiting(std::string_view text) {
  constexpr auto kAnswers = std::to_array<schema::NamedAmount>({{"pause", 0}, {"wait", 1}});
  return schema::amount_named(text, kAnswers);
}

/// By the name that it was started as. A name in the list that ends in * stands for all that begin so.
bool is_among(std::string_view programs) {
  const std::string_view own = program_invocation_short_name;
  while (!programs.empty()) {
    std::string_view name = sys::before(programs, programs.find(','));
    programs = sys::from(programs, name.size() + 1);
    name = sys::from(name, name.find_first_not_of(' '));
    name = sys::base_name(sys::before(name, name.find_last_not_of(" \r") + 1));
    if (name.ends_with('*') ? own.starts_with(sys::before(name, name.size() - 1)) : own == name) return true;
  }
  return false;
}

}  // namespace

bool read_settings(const sys::SignalsBlocked& blocked) {
  bool is_sound = true;
  const auto read = [&](std::string_view name, auto parse, std::string_view needs) -> std::uint64_t {
    const std::optional<std::uint64_t> value = variable(name).empty() ? 0 : parse(variable(name));
    if (!value && std::exchange(is_sound, false)) {
      advice << "It needs " << needs << ". The program runs untraced.";
      sys::warn(blocked, "cannot use", name, EINVAL, advice.view());
    }
    return value.value_or(0);
  };
  const schema::Word only = read("LAYERTRACE_ONLY", schema::parse_subjects, schema::kSubjectAdvice);
  chosen.choices = {read("LAYERTRACE_SKIP", schema::parse_subjects, schema::kSubjectAdvice) |
                        (only == 0 ? 0 : schema::kChoosableSubjects & ~only),
                    read("LAYERTRACE_MAX_SIZE", schema::parse_size, schema::kSizeAdvice),
                    read("LAYERTRACE_KEEP_LAST", schema::parse_size, schema::kSizeAdvice)};
  if (const std::string_view programs = variable("LAYERTRACE_PROGRAMS"); !programs.empty() && !is_among(programs))
    chosen.choices.left_out = schema::kChoosableSubjects;
  const std::uint64_t heap_sample =
      read("LAYERTRACE_HEAP_SAMPLE", schema::parse_heap_sample, schema::kHeapSampleAdvice);
  // The leak scan has to know every block, so sampling would save it little.
  if (heap_sample != 0 && !is_left_out(schema::kHeap) && !flag(kLeakCheckVariable) && HeapSampler::start(heap_sample))
    chosen.choices.heap_sample_bytes = heap_sample;
  chosen.duration_ns = read("LAYERTRACE_DURATION", schema::parse_time_ns, schema::kTimeAdvice);
  chosen.waits_for_output = read("LAYERTRACE_SLOW_OUTPUT", parse_waiting, "pause or wait") != 0;
  const std::uint64_t delay = read("LAYERTRACE_DELAY", schema::parse_time_ns, schema::kTimeAdvice);
  const bool is_paused = flag("LAYERTRACE_PAUSED");
  if (is_paused || delay != 0 || chosen.duration_ns != 0) {
    const std::uint64_t now = sys::Clock::unix_ns();
    chosen.schedule = {now, is_paused ? schema::SwitchRequest::kNever : now + delay};
  }
  return is_sound;
}

const record::Settings& settings() { return chosen; }

bool is_left_out(schema::Subject subject) { return (chosen.choices.left_out & subject) != 0; }

}  // namespace layertrace::runtime
