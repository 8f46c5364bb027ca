#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "analyzer/cli/outline.h"

namespace layertrace::cli {
namespace {

using Option = Outline::Option;

constexpr const char* kDescription = R"(.SH DESCRIPTION
Layertrace profiles a program that cannot be rebuilt.
A library, the shim, is preloaded into the program and its children, and writes their allocations, file reads,
NVTX ranges, CUDA calls, GPU work and the layers of known engines to a
.IR capture .
.B layertrace
reports on that capture, on any machine: it needs no GPU, no CUDA and no traced binary.
.PP
A capture is a directory, or one
.I .ltcap
file.
PyTorch (Kineto) traces and Nsight Systems exports serve as well, and several of any kind make one report.
Progress and messages go to standard error.
)";

constexpr const char* kStatusAndFiles = R"(.SH EXIT STATUS
.TP
.B 0
Done.
A damaged or truncated capture is reported as far as it is intact, and marked as incomplete.
.TP
.B 1
A
.B \-\-fail\-on
condition held.
.TP
.B 2
Bad usage, unreadable input, or a condition that cannot be decided.
.PP
Once its program has started,
.B record
ends with the program's own status or signal.
It gives 127 for a program that is not found, and 126 for one that cannot be run.
.SH FILES
.TP
.I libtrace.so
The shim.
.B layertrace shim
prints its path.
.TP
.I ./layertrace\-PROGRAM\-PID/
A capture that was given no other name, with one stream for each process.
.TP
.I /usr/lib/debug
Searched for debug files.
Nothing is fetched from the network.
)";

constexpr const char* kSeeAlso = R"(.SH SEE ALSO
.BR ld.so (8),
.BR perf (1),
.BR heaptrack (1),
.BR nvidia\-smi (1)
.PP
The pages in Layertrace's
.I docs
folder define each figure, and give the limits of what is recorded.
)";

/// Those that no option stands for.
constexpr auto kOtherVariables = std::to_array<std::pair<const char*, const char*>>({
    {"LAYERTRACE_DISABLE", "If 1, the shim records nothing in this process and its children"},
    {"LAYERTRACE_INPUT_LIMITS", "If off, the limits that guard against a hostile capture or trace are lifted"},
    {"LAYERTRACE_SORT_BYTES", "The memory, in bytes, for sorting a foreign trace; the rest goes to TMPDIR"},
    {"NO_COLOR", "If set, no colour is used"},
    {"TMPDIR", "Where scratch files go"},
});

std::string roff(std::string_view text) {
  const std::map<char, const char*> escapes{
      {'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'"', "\\(dq"}, {'`', "\\(ga"}};
  std::string out = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) out += escapes.contains(letter) ? escapes.at(letter) : std::string(1, letter);
  return out;
}

/// What is between backquotes becomes bold.
std::string prose(std::string_view text) {
  constexpr std::string_view kQuote = "\\(ga";
  std::string out = roff(text);
  bool opens = true;
  for (std::size_t at = out.find(kQuote); at != std::string::npos; at = out.find(kQuote), opens = !opens)
    out.replace(at, kQuote.size(), opens ? "\\fB" : "\\fR");
  return out;
}

std::string item(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n{}\n{}.\n", term, prose(meaning));
}

std::string item(const Option& option) {
  Words names;
  for (const std::string& name : option.names) names.push_back(fmt::format("\\fB{}\\fR", roff(name)));
  std::string term = fmt::format("{}", fmt::join(names, ", "));
  if (!option.placeholder.empty()) term += fmt::format("{}\\fI{}\\fR", names.empty() ? "" : " ", option.placeholder);
  return item(term, option.description);
}

/// The remark that follows an example goes above it, where a narrow page has room for it.
std::string footer_of(const Outline& command) {
  std::string out;
  std::istringstream lines(command.footer);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  ")) {
      const std::size_t gap = line.find("  ", 2);
      out += ".IP\n";
      if (gap != std::string::npos)
        out += fmt::format("# {}\n.br\n", roff(line.substr(line.find_first_not_of(' ', gap))));
      out += fmt::format("\\fB{}\\fR\n", roff(line.substr(0, gap).substr(2)));
    } else if (!line.empty() && command.commands.empty()) {
      out += fmt::format(".PP\n{}\n", prose(line));
    }
  }
  return out;
}

bool is_shared(const Outline& program, const Option& option) {
  constexpr int kFewestSharers = 5;
  const auto has_it = [&](const Outline& command) { return std::ranges::count(command.options, option) != 0; };
  return std::ranges::count_if(program.commands, has_it) >= kFewestSharers;
}

std::string commands_of(const Outline& program) {
  std::string out = ".SH COMMANDS\n";
  std::vector<Option> shared;
  for (const Outline& command : program.commands) {
    out +=
        fmt::format(".SS \"layertrace {} {}\"\n{}.\n", command.name, roff(command.usage), prose(command.description));
    for (const Option& argument : command.arguments) out += item(argument);
    Words also;
    for (const Option& option : command.options) {
      if (!is_shared(program, option)) {
        out += item(option);
        continue;
      }
      if (option.names.back() != "--help") also.push_back(fmt::format("`{}`", option.names.back()));
      if (std::ranges::count(shared, option) == 0) shared.push_back(option);
    }
    if (!also.empty()) out += fmt::format(".PP\nCommon options: {}.\n", prose(fmt::to_string(fmt::join(also, ", "))));
    out += footer_of(command);
  }
  out += ".SH COMMON OPTIONS\n";
  for (const Option& option : shared) out += item(option);
  for (const Option& option : program.options) out += is_shared(program, option) ? "" : item(option);
  return out;
}

std::string environment_of(const Outline& program) {
  std::map<std::string, std::string> meanings(kOtherVariables.begin(), kOtherVariables.end());
  for (const Outline& command : program.commands) {
    for (const Option& option : command.options) {
      if (option.variable.empty()) continue;
      meanings.emplace(option.variable, fmt::format("{} `{}`. {}", option.placeholder.empty() ? "If 1, as" : "As",
                                                    option.names.back(), option.description));
    }
  }
  std::string out =
      ".SH ENVIRONMENT\nThe shim takes its settings from these, so the bare preload records all that\n.B record\n"
      "can.\nAn option overrides its variable.\n";
  for (const auto& [name, meaning] : meanings) out += item(".B " + name, meaning);
  return out;
}

}  // namespace

std::string manual_page(const Outline& program) {
  // No date, so that a build can be reproduced; and no hyphens added to the names of options.
  return fmt::format(
      ".TH LAYERTRACE 1 \"\" \"layertrace {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\nlayertrace \\- find an inference program's slow layers, leaks and slow reads\n"
      ".SH SYNOPSIS\n.B layertrace\n{}\n.br\n.B LD_PRELOAD=$(layertrace shim)\nPROGRAM [ARGUMENT...]\n"
      "{}{}{}{}.SH EXAMPLES\n{}{}",
      LAYERTRACE_VERSION, program.usage, kDescription, commands_of(program), environment_of(program), kStatusAndFiles,
      footer_of(program), kSeeAlso);
}

}  // namespace layertrace::cli
