// The commands that help to install and set up.

#include "analyzer/cli/options.h"
#include "analyzer/cli/output.h"
#include "analyzer/launch/launch.h"

namespace layertrace::cli {
namespace {

void print(const std::string& text) {
  write_output({}, [&](std::ostream& out, render::Page& /*page*/) { out << text; });
}

void add_completion(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("completion", "Print a script with which a shell completes these commands");
  one_of(command.add_option("shell", *shell, "bash, zsh or fish")->required(), {"bash", "zsh", "fish"});
  command.footer(
      "Examples:\n"
      "  source <(layertrace completion bash)   in ~/.bashrc\n"
      "  source <(layertrace completion zsh)    in ~/.zshrc, after compinit\n"
      "  layertrace completion fish | source    in ~/.config/fish/config.fish");
  command.callback([&app, shell] {
    const std::map<std::string, std::string (*)(const Outline&)> writers{
        {"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};
    print(writers.at(*shell)(outline_of(app)));
  });
}

}  // namespace

void add_setup(CLI::App& app) {
  app.add_subcommand("shim", "Print the path of libtrace.so, for LD_PRELOAD")
      ->footer("Example:\n  LD_PRELOAD=$(layertrace shim) ./inference")
      ->callback([] { print(launch::find_shim().string() + '\n'); });
  add_completion(app);
  app.add_subcommand("manual", "Print the manual page, in roff")
      ->footer("Example:\n  layertrace manual | man -l -")
      ->callback([&app] { print(manual_page(outline_of(app))); });
}

}  // namespace layertrace::cli
