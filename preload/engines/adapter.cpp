#include "preload/engines/adapter.h"

#include "preload/runtime/environment.h"
#include "preload/runtime/settings.h"

namespace layertrace::engines {

[[gnu::hot]] Detail detail() {
  // Read once: a scope that was begun must be ended, whatever the program does to its environment.
  static constinit std::atomic<int> known = -1;
  if (const int value = known.load(std::memory_order_relaxed); value >= 0) return static_cast<Detail>(value);
  if (!runtime::environment_ready()) return Detail::kOff;
  const std::string_view setting = runtime::variable(kEnginesVariable);
  runtime::current_thread();  // the first call reads the settings
  const bool is_off = setting == "off" || setting == "0" || runtime::is_left_out(schema::kRanges);
  const Detail wanted = is_off ? Detail::kOff : setting == "operators" ? Detail::kOperators : Detail::kLayers;
  known.store(static_cast<int>(wanted), std::memory_order_relaxed);
  return wanted;
}

void note(Gravity gravity, std::string_view code, std::string_view message) {
  const runtime::Recording recording(runtime::Recording::IfRefused::kIgnore);
  if (!recording) return;
  record::Dictionary::Writer writer(recording.session().dictionary);
  writer.define(
      schema::EngineNote{gravity == Gravity::kWarning ? 1U : 0U, writer.intern(code), writer.intern(message)});
}

}  // namespace layertrace::engines
