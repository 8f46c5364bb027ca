#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "analyzer/derive/leak_scan.h"
#include "analyzer/render/sections.h"
#include "analyzer/report/leak_gate.h"
#include "analyzer/report/suppressions.h"
#include "engine_script.h"

namespace layertrace {

/// A program that exits, with a heap and named stacks.
class Program final : public Script {
 public:
  using Blocks = std::deque<std::uint64_t>;

  Program() { process_.ending = Process::Ending::kExit; }

  Process& process() { return process_; }

  /// Innermost first.
  StackId stack(const std::vector<std::string>& functions) {
    const ModuleId server = catalog_.add(Module{.path = "/opt/server"});
    StackId stack{};
    for (std::size_t index = functions.size(); index-- > 0;) {
      const NameId name = catalog_.add(functions[index]);
      const ModuleId module = functions[index] == "eval" ? catalog_.add(Module{.path = "/bin/python3"}) : server;
      stack = catalog_.add(StackFrame{stack, catalog_.add(Location{module, index_of(name), name})});
    }
    return stack;
  }

  std::uint64_t allocate(std::uint64_t size, const std::vector<std::string>& functions = {"site"}) {
    pass(10);
    add(Allocation{now(thread), Space::kHost, ++addresses_, size, stack(functions)});
    return addresses_;
  }

  void release(std::uint64_t address) {
    pass(10);
    add(HostRelease{now(thread), address});
  }

  void release_all(Blocks& blocks) {
    for (; !blocks.empty(); blocks.pop_back()) release(blocks.back());
  }

  void steps(int count, const std::function<void(int)>& body) {
    for (int step = 0; step < count; ++step) {
      begin("request");
      body(step);
      pass(100);
      end();
      pass(100);
    }
  }

  /// A pass of an engine.
  void run(std::uint64_t tokens, const std::function<void()>& body, std::uint64_t sequences = 1) {
    add(RangeBegin{now(), catalog_.add(kPassDomain), catalog_.add("model"), 0});
    add(ScopeBegan{now(), {}, Timing::kTimed});
    add(PassTokens{now(), tokens, sequences});
    body();
    pass(1000);
    add(RangeEnd{now(), catalog_.add(kPassDomain), 0});
    pass(100);
  }

  /// A prompt and its tokens, with a cache that lasts as long as they do.
  void generate(
      int tokens, const std::function<void()>& each_token = [] {}) {
    Blocks cache;
    for (int token = 0; token < tokens; ++token) {
      run(token == 0 ? 12 : 1, [&] {
        cache.push_back(allocate(4096, {"kv"}));
        each_token();
      });
    }
    release_all(cache);
  }

  void lose(std::uint64_t size, bool directly, const std::vector<std::string>& functions = {"site"}) {
    found(derive::BlockUnreachable{Space::kHost, stack(functions), size, now().time, directly});
  }

  template <class Fact>
  void found(const Fact& fact) {
    facts_.emplace_back([fact](const EventBus& bus) { bus.publish(fact); });
  }

  void play(std::size_t process, Nanos until, const EventBus& bus,
            const std::function<void(std::uint64_t)>& advance) override {
    Script::play(process, until, bus, advance);
    for (const auto& publish : facts_) publish(bus);
  }

  Tables report(const std::vector<std::string>& patterns = {}) {
    report::Scope scope;
    for (const std::string& pattern : patterns) scope.suppressions.push_back({pattern, "file:1"});
    return report::build_report(*this, symbolizer_.emplace(*this, std::vector<std::filesystem::path>()), scope,
                                [](auto...) {});
  }

  Lines lines(std::string_view table, std::initializer_list<std::string_view> columns) {
    return lines_of(table_named(report(), table), columns);
  }

  Lines growing(std::initializer_list<std::string_view> columns) {
    Table leaks = table_named(report(), "leaks");
    leaks.keep_if([](const Table::Row& row) { return row["kind"].text() == "growing"; });
    return lines_of(leaks, columns);
  }

  /// With runs of blanks as one.
  std::string page(const render::ViewOptions& options = {}) {
    std::ostringstream out;
    render::Page page(out, {});
    render::show_leaks(page, report(), options);
    std::istringstream words(out.str());
    std::string text;
    for (std::string word; words >> word;) text += word + ' ';
    return text;
  }

  std::string gate(const std::string& conditions, const std::vector<std::string>& patterns = {}) {
    const report::LeakGate::Outcome outcome = report::LeakGate({conditions}).check(report(patterns));
    if (outcome.held || outcome.undecided) return outcome.held ? "fails" : "undecided";
    return outcome.messages.empty() ? "passes" : "warns";
  }

  unsigned thread = 1;  // that allocates and frees

 private:
  std::uint64_t addresses_ = 0;
  std::vector<std::function<void(const EventBus&)>> facts_;
  std::optional<symbols::Symbolizer> symbolizer_;
};

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

}  // namespace layertrace
