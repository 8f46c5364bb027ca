#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "analyzer/cli/outline.h"
#include "analyzer/cli/wrap.h"

namespace layertrace::cli {
namespace {

constexpr std::size_t kWidth = 100;

struct Entry {
  std::string group;
  std::string term;
  std::string meaning;
};

/// For text that begins at column `indent`.
std::string wrapped(const std::string& text, std::size_t indent) {
  return fmt::format("{}\n", fmt::join(wrap(text, kWidth - indent), '\n' + std::string(indent, ' ')));
}

std::vector<Entry> entries_of(const Outline& command) {
  std::vector<Entry> entries;
  entries.reserve(command.commands.size() + command.arguments.size() + command.options.size());
  for (const Outline& child : command.commands) entries.push_back({child.group, child.name, child.description});
  for (const Outline::Option& argument : command.arguments)
    entries.push_back({"Arguments", argument.placeholder, argument.description});
  for (const Outline::Option& option : command.options) {
    std::string term = fmt::format("{}", fmt::join(option.names, ", "));
    if (!option.placeholder.empty()) term += ' ' + option.placeholder;
    entries.push_back(
        {option.group, term,
         option.variable.empty() ? option.description : fmt::format("{} [{}]", option.description, option.variable)});
  }
  return entries;
}

}  // namespace

std::string help_text(const Outline& command) {
  std::string text = fmt::format("{}\nUsage: {}{}{}{}\n", wrapped(command.description, 0),
                                 command.commands.empty() ? "layertrace " : "", command.name,
                                 command.usage.empty() ? "" : " ", command.usage);
  const std::vector<Entry> entries = entries_of(command);
  Words groups;
  std::size_t widest = 0;
  for (const Entry& entry : entries) {
    widest = std::max(widest, entry.term.size());
    if (std::ranges::find(groups, entry.group) == groups.end()) groups.push_back(entry.group);
  }
  for (const std::string& group : groups) {
    text += fmt::format("\n{}:\n", group);
    for (const Entry& entry : entries) {
      if (entry.group == group)
        text += fmt::format("  {:{}}  {}", entry.term, widest, wrapped(entry.meaning, widest + 4));
    }
  }
  if (!command.footer.empty()) text += '\n';
  std::istringstream footer(command.footer);
  for (std::string line; std::getline(footer, line);) text += line.starts_with(' ') ? line + '\n' : wrapped(line, 0);
  return text;
}

}  // namespace layertrace::cli
