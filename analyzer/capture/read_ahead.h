#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>

#include "analyzer/capture/row_reader.h"

namespace layertrace::capture {

/// Decodes chunks on a second core, in the order in which they are asked for.
class ReadAhead {
 public:
  struct Loaded {
    std::vector<schema::Word> rows;
    bool is_intact;
  };

  /// `kinds` is as for ChunkDecoder.
  explicit ReadAhead(std::uint64_t kinds) : kinds_(kinds) {}

  /// `room` is only to save allocating. The chunk must outlast this object, and the result throws what reading did.
  std::future<Loaded> load(const Chunk& chunk, std::vector<schema::Word> room);

 private:
  void work(const std::stop_token& stop);

  std::uint64_t kinds_;
  RowReader reader_;
  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<std::packaged_task<Loaded()>> tasks_;
  std::jthread worker_{[this](const std::stop_token& stop) { work(stop); }};  // last, so that it ends first
};

}  // namespace layertrace::capture
