#include "analyzer/cli/definitions.h"

namespace layertrace::cli {
namespace {

using Value = Outline::Value;

struct Notes {
  std::function<Words()> words;
  bool is_list = false;
  std::string variable;
  bool reads_variable = false;
};

Notes& notes_on(const CLI::Option* option) {
  static std::map<const CLI::Option*, Notes> notes;
  return notes[option];
}

Value value_of(const CLI::Option* option) {
  const Notes& notes = notes_on(option);
  const std::string type = option->get_type_name();
  if (option->get_items_expected_max() == 0) return Value::kNone;
  if (notes.words) return notes.is_list && !option->get_positional() ? Value::kWordList : Value::kWord;
  if (type == "PROGRAM") return Value::kCommandLine;
  if (type == "DIR") return Value::kDirectory;
  return type == "FILE" || type == "PATH" || type == "CAPTURE" ? Value::kFile : Value::kText;
}

Outline::Option outline_of_option(const CLI::Option* option) {
  Outline::Option outline{.description = option->get_description(),
                          .group = option->get_group(),
                          .variable = variable_of(option),
                          .value = value_of(option),
                          .is_required = option->get_required(),
                          .repeats = option->get_expected_max() > 1};
  for (const std::string& name : option->get_snames()) outline.names.push_back("-" + name);
  for (const std::string& name : option->get_lnames()) outline.names.push_back("--" + name);
  if (option->get_positional()) {
    outline.placeholder = option->get_option_text().empty() ? option->get_name(true) : option->get_option_text();
    for (char& letter : outline.placeholder) letter = static_cast<char>(std::toupper(letter));
  } else if (outline.value != Value::kNone) {
    outline.placeholder = option->get_type_name();
  }
  if (const Notes& notes = notes_on(option); notes.words) outline.words = notes.words();
  return outline;
}

std::string usage_of(const Outline& command) {
  if (!command.commands.empty()) return "COMMAND [OPTIONS] ...";
  Words parts;
  if (command.options.size() > 1) parts.emplace_back("[OPTIONS]");  // besides --help
  for (const Outline::Option& option : command.options) {
    if (option.is_required) parts.push_back(fmt::format("{} {}", option.names.front(), option.placeholder));
  }
  for (const Outline::Option& argument : command.arguments) {
    std::string part = argument.placeholder;
    if (argument.value == Value::kCommandLine) {
      part = fmt::format("[--] {} [ARGUMENT...]", part);
    } else if (argument.repeats && part.find("...") == std::string::npos) {
      part += "...";
    }
    parts.push_back(argument.is_required ? part : fmt::format("[{}]", part));
  }
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace

CLI::Option* one_of(CLI::Option* option, const Words& words) {
  notes_on(option).words = [words] { return words; };
  return option->check([words](const std::string& text) {
    const bool is_known = std::ranges::find(words, text) != words.end();
    return is_known ? "" : fmt::format("'{}' is not one of {}", text, fmt::join(words, ", "));
  });
}

CLI::Option* some_of(CLI::Option* option, std::function<Words()> words) {
  notes_on(option).words = std::move(words);
  notes_on(option).is_list = true;
  return option;
}

CLI::Option* with_variable(CLI::Option* option, const char* variable) {
  notes_on(option).variable = variable;
  return option;
}

CLI::Option* or_from_variable(CLI::Option* option, const char* variable) {
  notes_on(option).reads_variable = true;
  return with_variable(option, variable);
}

void read_variables_when_chosen(CLI::App& command) {
  command.preparse_callback([&command](std::size_t /*arguments*/) {
    for (CLI::Option* option : command.get_options()) {
      if (notes_on(option).reads_variable) option->envname(variable_of(option));
    }
  });
}

std::string variable_of(const CLI::Option* option) { return notes_on(option).variable; }

Outline outline_of(const CLI::App& command) {
  Outline outline{.name = command.get_name(),
                  .description = command.get_description(),
                  .group = command.get_group(),
                  .footer = command.get_footer()};
  while (outline.footer.starts_with('\n')) outline.footer.erase(0, 1);
  for (const CLI::Option* option : command.get_options())
    (option->get_positional() ? outline.arguments : outline.options).push_back(outline_of_option(option));
  for (const CLI::App* child : command.get_subcommands({})) outline.commands.push_back(outline_of(*child));
  outline.usage = usage_of(outline);
  return outline;
}

}  // namespace layertrace::cli
