#include "analyzer/capture/read_ahead.h"

namespace layertrace::capture {

std::future<ReadAhead::Loaded> ReadAhead::load(const Chunk& chunk, std::vector<schema::Word> room) {
  std::packaged_task<Loaded()> task([this, &chunk, rows = std::move(room)]() mutable {
    const bool is_intact = reader_.load(
        chunk, rows, [](const Chunk& /*chunk*/) {}, kinds_);
    return Loaded{std::move(rows), is_intact};
  });
  std::future<Loaded> result = task.get_future();
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
  }
  has_task_.notify_one();
  return result;
}

void ReadAhead::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_task_.wait(lock, stop, [this] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    std::packaged_task<Loaded()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

}  // namespace layertrace::capture
