#pragma once

#include <string_view>

namespace layertrace::cuda {

/// A handle for a copy of the text, the same for the same text. It stays valid across fork, as string ids do not.
/// Null if there is no memory.
const void* register_text(std::string_view text);

/// Empty for a null handle.
std::string_view registered_text(const void* handle);

}  // namespace layertrace::cuda
