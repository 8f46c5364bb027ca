#pragma once

// What CLI11's definitions have no place for, and the outline of the whole.
//
// An option's type name is its placeholder. FILE, PATH, CAPTURE, DIR and PROGRAM also tell a shell what to offer.

#include <CLI/CLI.hpp>

#include "analyzer/cli/outline.h"

namespace layertrace::cli {

/// Accepts only these words.
CLI::Option* one_of(CLI::Option* option, const Words& words);

/// Words for a shell to offer, in a list with commas between. They are not asked for when a command runs.
CLI::Option* some_of(CLI::Option* option, std::function<Words()> words);

/// Names the variable that does the same, which someone else reads.
CLI::Option* with_variable(CLI::Option* option, const char* variable);

/// The same, and the variable's value is taken and checked if the option is not given.
CLI::Option* or_from_variable(CLI::Option* option, const char* variable);

/// CLI11 would check the variables of every command, whichever one runs.
void read_variables_when_chosen(CLI::App& command);

std::string variable_of(const CLI::Option* option);

Outline outline_of(const CLI::App& command);

}  // namespace layertrace::cli
