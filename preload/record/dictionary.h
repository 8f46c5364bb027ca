#pragma once

#include <string_view>

#include "preload/record/recorder.h"
#include "preload/sys/word_map.h"

namespace layertrace::record {

/// The writer of the definition lane, which gives ids to strings, stacks, modules and files.
class Dictionary {
 public:
  /// The right to define things, held by one thread at a time. It also guards every table of ids.
  class Writer {
   public:
    explicit Writer(Dictionary& dictionary)
        : dictionary_(dictionary), lock_(dictionary.recorder_.definitions_mutex(), blocked_) {}

    template <class Record>
    void define(const Record& record, std::string_view text = {}) {
      dictionary_.recorder_.append(dictionary_.recorder_.definitions(), now_, record, text);
    }

    schema::StringId intern(std::string_view text);

    const sys::SignalsBlocked& signals_blocked() const { return blocked_; }

   private:
    Dictionary& dictionary_;
    sys::SignalsBlocked blocked_;
    sys::Lock lock_;
    schema::Ticks now_ = sys::Clock::now();  // once, since a new stack defines many frames
  };

  explicit Dictionary(Recorder& recorder) : recorder_(recorder) {}

  /// Takes no lock for a string that it has seen. The empty string has no id.
  schema::StringId intern(std::string_view text);

 private:
  Recorder& recorder_;
  sys::WordMap strings_{18};  // by hash
  schema::Word last_string_ = 0;
};

}  // namespace layertrace::record
