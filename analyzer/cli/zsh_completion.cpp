#include <fmt/ranges.h>

#include "analyzer/cli/outline.h"

namespace layertrace::cli {
namespace {

using Option = Outline::Option;

constexpr const char* kScript = R"zsh(#compdef layertrace
# Made by `layertrace completion zsh`.

_layertrace() {{
  local curcontext=$curcontext state state_descr line
  local -A opt_args
  local -a subcommands=(
{}  )
  _arguments -C{} \
    '1:command:{{_describe command subcommands}}' \
    '*:: :->arguments' && return
  [[ $state == arguments ]] || return
  curcontext=${{curcontext%:*:*}}:layertrace-$words[1]:
  case $words[1] in
{}  esac
}}

# It is either loaded from $fpath, to complete at once, or sourced.
if [[ $funcstack[1] == _layertrace ]]; then _layertrace "$@"; else compdef _layertrace layertrace; fi
)zsh";

/// For a place between single quotes, in one of _arguments's specifications.
std::string escaped(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    if (std::string_view("[]:\\`$").find(letter) != std::string_view::npos) out += '\\';
    out += letter == '\'' ? "'\\''" : std::string(1, letter);
  }
  return out;
}

std::string action_for(const Option& option) {
  switch (option.value) {
    using enum Outline::Value;
    case kWord: return fmt::format("({})", fmt::join(option.words, " "));
    case kWordList: return fmt::format("_sequence compadd - {}", fmt::join(option.words, " "));
    case kFile: return "_files";
    case kDirectory: return "_files -/";
    default: return " ";
  }
}

std::string specifications_of(const Outline& command, std::string_view indent) {
  std::string out;
  const auto add = [&](const std::string& specification) { out += fmt::format(" \\\n{}'{}'", indent, specification); };
  for (const Option& option : command.options) {
    const bool has_value = option.value != Outline::Value::kNone;
    for (const std::string& name : option.names) {
      const char* joiner = name.starts_with("--") ? "=" : "+";
      add(fmt::format("{}{}{}[{}]{}", option.repeats ? "*" : fmt::format("({})", fmt::join(option.names, " ")), name,
                      has_value ? joiner : "", escaped(option.description),
                      has_value ? fmt::format(":{}:{}", option.placeholder, action_for(option)) : ""));
    }
  }
  for (const Option& argument : command.arguments) {
    if (argument.value == Outline::Value::kCommandLine) {
      add(fmt::format("(-)*:::{}: _normal", argument.placeholder));
    } else {
      add(fmt::format("{}:{}:{}", argument.repeats ? "*" : "", argument.placeholder, action_for(argument)));
    }
  }
  return out;
}

}  // namespace

std::string zsh_completion(const Outline& program) {
  std::string commands;
  std::string cases;
  for (const Outline& command : program.commands) {
    commands += fmt::format("    '{}:{}'\n", command.name, escaped(command.description));
    cases += fmt::format("    {}) _arguments -S{} ;;\n", command.name, specifications_of(command, "      "));
  }
  return fmt::format(kScript, commands, specifications_of(program, "    "), cases);
}

}  // namespace layertrace::cli
