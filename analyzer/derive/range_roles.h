#pragma once

// What a range's name says of its place in serving a model, by conventions that programs share.

#include <cstdint>
#include <optional>
#include <string_view>

#include "analyzer/derive/steps.h"

namespace layertrace::derive {

enum class Role : std::uint8_t { kNone, kInput, kOutput, kCompile, kQueue, kRequest };

/// A model's own parts have none, whatever they are called.
Role role_of(std::string_view domain, std::string_view name);

/// The first number in a name, if it is no size: 17 in "request 17", and none in "request bs=4".
std::optional<std::uint64_t> id_in(std::string_view name);

struct BatchLabel {
  std::optional<std::uint64_t> size;
  std::optional<std::uint64_t> padded_size;
  std::optional<std::uint64_t> tokens;
  Phase phase = Phase::kUnknown;
  bool is_servers = false;  // one turn of a scheduler, which mixes requests
};

/// Reads "infer bs=5 padded=8", "prefill", SGLang's "step[EXTEND bs=2 toks=90]" and vLLM's
/// "execute_context_2(90)_generation_3(3)".
BatchLabel batch_label_of(std::string_view name);

}  // namespace layertrace::derive
