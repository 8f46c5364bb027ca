#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "analyzer/capture/definitions.h"
#include "analyzer/capture/inventory.h"
#include "analyzer/capture/row_reader.h"
#include "analyzer/capture/stretches.h"
#include "analyzer/capture/translate.h"
#include "analyzer/model/source.h"
#include "analyzer/onnx/timeline.h"

namespace layertrace::capture {

/// Layertrace's own captures as a source. Opening reads the chunk headers and the definitions; events are streamed.
class Capture final : public Source {
 public:
  /// Throws Error; see take_inventory.
  explicit Capture(std::span<const std::filesystem::path> paths);

  std::span<const Process> processes() const override { return processes_; }
  void play(std::size_t index, Nanos until, const EventBus& bus,
            const std::function<void(std::uint64_t)>& advance) override;

  void preview_ranges(std::size_t index, Nanos until, const EventBus& bus) override;

  bool correct_clocks(std::span<const WallClock> clocks) override;
  void skip_to(Window window, std::optional<Nanos> lead_in) override;

  const Inventory& inventory() const { return inventory_; }

 private:
  /// What one process is of its stream.
  struct Part {
    std::size_t stream;
    Span span;
    std::optional<Stream> chunks;                         // unless it is the whole
    std::optional<std::map<ThreadId, Nanos>> cut_ranges;  // see CutRanges; since the stream began
  };

  void find_processes();
  Process read_program(const Stream& stream, Nanos start);

  const Stream& chunks(std::size_t index) const {
    const Part& part = parts_[index];
    return part.chunks ? *part.chunks : inventory_.streams[part.stream];
  }

  void play_ranges(std::size_t index, Nanos until, const EventBus& bus);

  /// Whether a row is of a range that lies in one whose beginning was not recorded.
  bool is_in_cut_range(const Part& part, schema::Row row, const Moment& moment) const;
  void find_cut_ranges(std::size_t index);
  bool has_cut_range_after(std::size_t index, Nanos time);

  /// Does nothing unless `start` is after the process's.
  void narrow(std::size_t index, Nanos start, std::optional<Nanos> end);

  /// Reads ahead, since ONNX Runtime tells of its nodes only after they have run.
  const onnx::Timeline& onnx_timeline(std::size_t index);

  /// Keeps `translation` at the thread and the time of each of the process's rows up to `last_read`, and tells of gaps
  /// up to `until`.
  template <class OnThread, class OnRow>
  void read_threads(std::size_t index, std::uint64_t kinds, Nanos until, Nanos last_read, Translation& translation,
                    const RowReader::OnDamage& on_damage, OnThread on_thread, OnRow on_row);

  template <class OnThread, class OnRow>
  void read_rows(const Part& part, std::uint64_t kinds, Nanos until, Nanos last_read, Translation& translation,
                 const RowReader::OnDamage& on_damage, OnThread on_thread, OnRow on_row);

  Inventory inventory_;
  RowReader reader_;
  Translators translators_ = make_translators();
  // One of each for each stream.
  std::vector<Definitions> definitions_;
  std::vector<Circumstances> circumstances_;
  std::vector<StreamClock> clocks_;
  std::vector<Nanos> starts_;

  // One of each for each process.
  std::vector<Part> parts_;
  std::vector<Process> processes_;
  std::vector<Process> unplayed_;  // playing corrects the counts

  onnx::ModelNames onnx_names_;
  std::optional<std::pair<std::size_t, onnx::Timeline>> latest_onnx_timeline_;
};

}  // namespace layertrace::capture
