// A line for each stack: its functions from the outermost, between semicolons, then a space and a number.

#include "analyzer/export/output_stream.h"
#include "analyzer/export/profile.h"
#include "analyzer/export/stack_tree.h"
#include "analyzer/render/printable.h"

namespace layertrace::exports {
namespace {

/// The format has no quoting, so what would be read as its syntax becomes \xNN, as control characters do.
std::string escaped(std::string_view name) {
  const std::string text = render::printable(name);
  // Two numbers at the end of a line make it a comparison of two profiles.
  const std::size_t before_number = text.find_last_not_of("0123456789.");
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_syntax =
        text[at] == ';' || (text[at] == ' ' && (at == 0 || at == before_number)) || (text[at] == '#' && at == 0);
    out += is_syntax ? fmt::format("\\x{:02x}", text[at]) : std::string(1, text[at]);
  }
  return out;
}

}  // namespace

void write_folded(const Profile& profile, const Destination& destination, const Progress& progress) {
  std::unordered_map<std::string, std::uint32_t> numbers;
  std::vector<std::string_view> labels;
  const auto number_of = [&](const Frame& frame) {
    const auto [entry, is_new] = numbers.try_emplace(escaped(label_of(frame)), labels.size());
    if (is_new) labels.emplace_back(entry->first);
    return entry->second;
  };
  StackTree tree;
  std::vector<std::int64_t> totals;
  for_each_sample(profile, progress, [&](const Profile::Sample& sample, std::vector<Frame> frames) {
    // Leaks are of several spaces and kinds, and there are no labels to tell them apart by.
    if (profile.kind == ProfileKind::kLeaks) frames.insert(frames.end(), {{sample.kind}, {sample.space}});
    const std::uint32_t node = tree.add(frames, number_of);
    totals.resize(tree.nodes().size());
    totals[node] += profile.kind == ProfileKind::kCpu ? sample.count : sample.amount;
  });

  OutputStream out(destination);
  std::vector<std::string_view> names;
  for (std::uint32_t leaf = 0; leaf < totals.size(); ++leaf) {
    if (totals[leaf] == 0) continue;
    progress("writing stacks", ratio(leaf, totals.size()).number());
    names.clear();
    for (std::uint32_t node = leaf; node != 0; node = tree.nodes()[node].caller)
      names.push_back(labels[tree.nodes()[node].label]);
    for (; !names.empty(); names.pop_back()) {
      out.write(names.back());
      out.write(names.size() > 1 ? ";" : fmt::format(" {}\n", totals[leaf]));
    }
  }
  out.close();
}

}  // namespace layertrace::exports
