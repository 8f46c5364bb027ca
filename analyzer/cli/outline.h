#pragma once

// The command line as plain data, read from its definitions. Help, completion and the manual are all made of it.

#include <string>
#include <vector>

namespace layertrace::cli {

using Words = std::vector<std::string>;

struct Outline {
  /// What a shell can offer for it.
  enum class Value { kNone, kText, kWord, kWordList, kFile, kDirectory, kCommandLine };

  struct Option {
    bool operator==(const Option&) const = default;

    Words names;  // with their dashes; none for an argument
    std::string placeholder;
    std::string description;
    std::string group;
    std::string variable;
    Value value = Value::kNone;
    Words words;
    bool is_required = false;
    bool repeats = false;
  };

  std::string name;
  std::string usage;  // what follows the name
  std::string description;
  std::string group;
  std::string footer;  // prose, and examples that are indented
  std::vector<Option> arguments;
  std::vector<Option> options;
  std::vector<Outline> commands;
};

std::string help_text(const Outline& command);
std::string manual_page(const Outline& program);
std::string bash_completion(const Outline& program);
std::string zsh_completion(const Outline& program);
std::string fish_completion(const Outline& program);

}  // namespace layertrace::cli
