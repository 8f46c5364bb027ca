#include "analyzer/model/collective_events.h"

#include <string>
#include <utility>

#include "analyzer/model/words.h"

namespace layertrace {

CollectiveType collective_named(std::string_view name) {
  using enum CollectiveType;
  // A word comes before those that it contains.
  constexpr auto kWords = std::to_array<std::pair<std::string_view, CollectiveType>>({
      {"allreduce", kAllReduce},
      {"crossdevicereduce", kAllReduce},
      {"allgather", kAllGather},
      {"reducescatter", kReduceScatter},
      {"alltoall", kAllToAll},
      {"broadcast", kBroadcast},
      {"bcast", kBroadcast},
      {"reduce", kReduce},
      {"gather", kGather},
      {"scatter", kScatter},
      {"send", kSendRecv},
      {"recv", kSendRecv},
  });
  std::string letters = lower_case(name);
  std::erase(letters, '_');
  for (const auto& [word, type] : kWords) {
    if (letters.find(word) != std::string::npos) return type;
  }
  return kUnknown;
}

}  // namespace layertrace
