#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/model/catalog.h"
#include "analyzer/model/diagnostics.h"
#include "analyzer/model/event_bus.h"
#include "analyzer/model/process.h"

namespace layertrace {

/// Told of long work: what is being done, and the fraction of it that is.
using Progress = std::function<void(std::string_view stage, double fraction)>;

/// The part of a capture that a report covers.
struct Window {
  // Of the part of a process that lies in it.
  Nanos start_of(const Process& process) const { return std::max(process.start, from); }
  Nanos end_of(const Process& process) const { return std::min(process.end, to); }

  Nanos from = 0;
  Nanos to = std::numeric_limits<Nanos>::max();
};

struct SourceLine {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

/// What addresses mean, by module identity and offset: innermost first, and all but the last inlined.
using SymbolBundle = std::map<std::string, std::map<std::uint64_t, std::vector<SourceLine>>>;

/// Anything that can be reported on.
class Source {
 public:
  Source() = default;
  virtual ~Source() = default;

  /// In order of starting.
  virtual std::span<const Process> processes() const = 0;

  /// Publishes one process's events up to `until`, calling `advance` now and then with the number just played.
  virtual void play(std::size_t process, Nanos until, const EventBus& bus,
                    const std::function<void(std::uint64_t)>& advance) = 0;

  /// Publishes at least the process's ranges and lost events, for a look ahead.
  virtual void preview_ranges(std::size_t process, Nanos until, const EventBus& bus) {
    play(process, until, bus, [](std::uint64_t /*events*/) {});
  }

  /// Takes a clock for each process, and moves the process back by its correction. False if this source cannot.
  /// The processes keep their order.
  virtual bool correct_clocks(std::span<const WallClock> /*clocks*/) { return false; }

  /// Lets later plays pass over what lies more than `lead_in` before a window, or after it. A process that loses its
  /// start then seems to have been recorded from later on. With no `lead_in`, only one that is slow to read does.
  virtual void skip_to(Window /*window*/, std::optional<Nanos> /*lead_in*/) {}

  const Catalog& catalog() const { return catalog_; }
  const SymbolBundle& symbols() const { return symbols_; }

  /// Grows as damage is met in playing.
  const Diagnostics& diagnostics() const { return diagnostics_; }

 protected:
  struct Shared {
    Catalog catalog;
    SymbolBundle symbols;
    Diagnostics diagnostics;
  };

  /// For a source that plays `inner`, if there is one, among its own processes: ids then mean the same in both.
  explicit Source(const Source* inner) : shared_(inner != nullptr ? inner->shared_ : std::make_shared<Shared>()) {}

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  Catalog& catalog_ = shared_->catalog;
  SymbolBundle& symbols_ = shared_->symbols;
  Diagnostics& diagnostics_ = shared_->diagnostics;
};

}  // namespace layertrace
