#pragma once

#include <atomic>
#include <cstdio>
#include <string_view>

namespace layertrace::hooks {

/// Asked when fopen has failed with ENOTDIR. It may give a stream in place of a file that an adapter named itself.
inline constinit std::atomic<std::FILE* (*)(std::string_view path)> stand_in = nullptr;

/// Asked of what is about to go to stderr by fwrite. True drops it, as a complaint about an adapter's own doing.
inline constinit std::atomic<bool (*)(std::string_view text)> is_about_adapter = nullptr;

}  // namespace layertrace::hooks
