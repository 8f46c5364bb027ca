#pragma once

// The words that tables, queries and timelines use for these, in the order of their enumerations.

#include <array>

namespace layertrace {

inline constexpr std::array kFileActionNames{"open", "close", "duplicate", "sync", "read", "write", "flush", "map"};
inline constexpr std::array kCopyDirectionNames{"host_to_host",     "host_to_device", "device_to_host",
                                                "device_to_device", "unspecified",    "peer_to_peer"};

}  // namespace layertrace
