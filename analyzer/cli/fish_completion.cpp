#include <fmt/ranges.h>

#include "analyzer/cli/outline.h"

namespace layertrace::cli {
namespace {

using Option = Outline::Option;
using Value = Outline::Value;

constexpr const char* kFunctions = R"fish(# Made by `layertrace completion fish`.

function __layertrace_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

# Prints the finished words from the program on, and fails if there are none. It is given the options with a value.
function __layertrace_program
    set -l words (commandline -opc)[3..]
    while string match -q -- '-*' $words[1]
        contains -- $words[1] $argv; and set -e words[1]
        set -e words[1]
    end
    set -q words[1]; and string escape -- $words
end

function __layertrace_command_line
    complete --do-complete=(string join -- ' ' (__layertrace_program $argv) (commandline -ct))
end

function __layertrace_list
    printf '%s\n' (commandline -ct | string replace -r -- '^-[^=]*=' '' | string replace -r '[^,]*$' '')$argv
end

complete -c layertrace -f
)fish";

std::string in_quotes(std::string_view text) {
  std::string out = "'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\') out += '\\';
    out += letter;
  }
  return out + "'";
}

std::string offer_for(const Option& option) {
  switch (option.value) {
    case Value::kWord: return fmt::format(" -f -a '{}'", fmt::join(option.words, " "));
    case Value::kWordList: return fmt::format(" -f -a '(__layertrace_list {})'", fmt::join(option.words, " "));
    case Value::kFile: return " -F";
    case Value::kDirectory: return " -f -a '(__fish_complete_directories)'";
    default: return " -f";
  }
}

std::string rules_for(const Outline& command, std::string_view name) {
  std::string out = "\n";
  std::string start = fmt::format("complete -c layertrace -n '__layertrace_in {}", name);
  if (!command.arguments.empty() && command.arguments.front().value == Value::kCommandLine) {
    std::string with_values;
    for (const Option& option : command.options) {
      if (option.value != Value::kNone) with_values += fmt::format(" {}", fmt::join(option.names, " "));
    }
    out += fmt::format("set -g __layertrace_with_values{}\n", with_values);
    out += start + "' -a '(__layertrace_command_line $__layertrace_with_values)'\n";
    start += "; and not __layertrace_program $__layertrace_with_values >/dev/null";
  } else if (!command.arguments.empty()) {
    out += fmt::format("{}'{}\n", start, offer_for(command.arguments.front()));
  }
  for (const Option& option : command.options) {
    out += start + "'";
    for (const std::string& spelling : option.names)
      out += spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
    if (option.value != Value::kNone) out += " -r" + offer_for(option);
    out += fmt::format(" -d {}\n", in_quotes(option.description));
  }
  return out;
}

}  // namespace

std::string fish_completion(const Outline& program) {
  std::string out = kFunctions + rules_for(program, "");
  for (const Outline& command : program.commands) {
    out += fmt::format("complete -c layertrace -n __layertrace_in -a {} -d {}\n", command.name,
                       in_quotes(command.description));
  }
  for (const Outline& command : program.commands) out += rules_for(command, command.name);
  return out;
}

}  // namespace layertrace::cli
