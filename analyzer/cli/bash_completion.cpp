#include <fmt/ranges.h>

#include <map>

#include "analyzer/cli/outline.h"

namespace layertrace::cli {
namespace {

constexpr const char* kCompleter = R"bash(
_layertrace() {
  local current=$2 command='' option='' latest='' ended='' at word kind words
  for ((at = 1; at < COMP_CWORD; at++)); do
    word=${COMP_WORDS[at]}
    if [[ -z $command ]]; then
      command=$word
    elif [[ $word == [=:] ]]; then  # bash splits a word at these
      option=$latest
    elif [[ -n $option ]]; then
      option=
    elif [[ $word == -- ]]; then
      ended=1
    elif [[ $word == -?* && -z $ended ]]; then
      latest=$word
      [[ -z $(_layertrace_value "$command" "$word") ]] || option=$word
    elif [[ $(_layertrace_value "$command" '') == command_line ]]; then
      if declare -F _command_offset >/dev/null; then _command_offset "$at"; else compopt -o default; fi
      return
    fi
  done

  if [[ -z $option && -z $ended && $current == -* ]]; then
    kind=word words=$(_layertrace_options "$command")
  else
    read -r kind words <<<"$(_layertrace_value "$command" "$option")"
  fi
  COMPREPLY=()
  case $kind in
    word) mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current") ;;
    list) mapfile -t COMPREPLY < <(compgen -P "${current%"${current##*,}"}" -W "$words" -- "${current##*,}") ;;
    file) compopt -o default ;;
    directory) compopt -o dirnames ;;
    command_line)
      compopt -o filenames
      mapfile -t COMPREPLY < <(compgen -c -- "$current")
      ;;
  esac
}

complete -F _layertrace layertrace
)bash";

std::string offer_for(const Outline::Option& option) {
  switch (option.value) {
    using enum Outline::Value;
    case kWord: return fmt::format("word {}", fmt::join(option.words, " "));
    case kWordList: return fmt::format("list {}", fmt::join(option.words, " "));
    case kFile: return "file";
    case kDirectory: return "directory";
    case kCommandLine: return "command_line";
    default: return "text";
  }
}

/// A function that prints the answer whose patterns match its arguments.
std::string lookup(std::string_view name, const std::map<std::string, Words>& patterns_by_answer) {
  std::string out = fmt::format("\n{}() {{\n  case \"$1 ${{2-}}\" in\n", name);
  for (const auto& [answer, patterns] : patterns_by_answer)
    out += fmt::format("    '{}') echo '{}' ;;\n", fmt::join(patterns, "' | '"), answer);
  return out + "  esac\n}\n";
}

}  // namespace

std::string bash_completion(const Outline& program) {
  std::map<std::string, Words> options;
  std::map<std::string, Words> values;
  const auto add = [&](const std::string& name, const Outline& command) {
    Words names;
    for (const Outline::Option& option : command.options) {
      for (const std::string& spelling : option.names) {
        names.push_back(spelling);
        if (option.value != Outline::Value::kNone)
          values[offer_for(option)].push_back(fmt::format("{} {}", name, spelling));
      }
    }
    options[fmt::to_string(fmt::join(names, " "))].push_back(name + " ");
    if (!command.arguments.empty()) values[offer_for(command.arguments.front())].push_back(name + " ");
  };
  add("", program);
  Outline::Option commands{.value = Outline::Value::kWord};
  for (const Outline& command : program.commands) {
    add(command.name, command);
    commands.words.push_back(command.name);
  }
  values[offer_for(commands)].emplace_back(" ");
  return "# Made by `layertrace completion bash`.\n" + lookup("_layertrace_options", options) +
         lookup("_layertrace_value", values) + kCompleter;
}

}  // namespace layertrace::cli
