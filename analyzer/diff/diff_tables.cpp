#include "analyzer/diff/diff_tables.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace layertrace::diff {
namespace {

Cell number(std::optional<double> value) {
  return value && *value == std::round(*value) ? large_count(value) : Cell(value);
}

Cell whole(std::optional<double> value) { return value ? large_count(std::round(*value)) : Cell(); }

Cell group_name(const GroupChange& group) { return null_if_empty(group.name); }

/// A table whose rows begin with cells of their own, and go on with a Change.
class ChangeTable {
 public:
  ChangeTable(std::string_view name, std::string_view description, std::vector<Column> leading, Unit unit,
              const std::vector<Column>& trailing = {})
      : table{name, description, std::move(leading)}, unit_(unit) {
    const bool are_times = unit == Unit::kNanos;
    const bool are_sizes = unit == Unit::kBytes;
    table.columns.insert(
        table.columns.end(),
        {{are_times   ? "base_ns"
          : are_sizes ? "base_bytes"
                      : "base",
          unit, "In the base run."},
         {are_times   ? "new_ns"
          : are_sizes ? "new_bytes"
                      : "new",
          unit, "In the new one."},
         {"change", Unit::kShare, "The difference, over the base."},
         {"gain", Unit::kShare, "The same, above zero where it is for the better."},
         {"noise", Unit::kShare, "The largest change that would not count. Null where there is no spread to tell by."},
         {"verdict", Unit::kText, "same, better, worse, drift, unknown, added, removed or unrecorded."}});
    table.columns.insert(table.columns.end(), trailing.begin(), trailing.end());
  }

  void add(std::vector<Cell> cells, const Change& change, const std::vector<Cell>& trailing = {}) {
    const auto cell = unit_ == Unit::kRatio ? number : whole;
    cells.insert(cells.end(), {cell(change.base), cell(change.now), change.relative(), change.gain(), change.noise,
                               name_of(change.verdict)});
    cells.insert(cells.end(), trailing.begin(), trailing.end());
    table.rows.push_back(cells);
  }

  Table table;

 private:
  Unit unit_;
};

constexpr Column kGroup{"steps", Unit::kText, "The kind of step, as in diff_steps. Null for a total over the run."};
constexpr Column kUnit{"unit", Unit::kText, "That of base and new."};

Table summary_table(const Comparison& comparison, const Conclusions& conclusions) {
  Table table{"diff_summary",
              "The comparison, in one row.",
              {{"verdict", Unit::kText, "same, drift, unknown, better, worse or mixed."},
               {"message", Unit::kText, "The same in a sentence."},
               {"base", Unit::kText, "The base run's path."},
               {"new", Unit::kText, "The new run's."},
               {"base_command", Unit::kText, "The base run's first process."},
               {"new_command", Unit::kText, "The new run's."},
               {"complete", Unit::kFlag, "Whether nothing is lost or damaged in either."}}};
  const Table::Row base = comparison.base.summary();
  const Table::Row now = comparison.now.summary();
  table.rows.push_back({conclusions.verdict, conclusions.headline, comparison.base.path, comparison.now.path,
                        base["command"], now["command"], base["complete"].flag() && now["complete"].flag()});
  return table;
}

Table conclusions_table(const Conclusions& conclusions) {
  Table table{"diff_conclusions",
              "What the steps did, and each thing that changed.",
              {{"verdict", Unit::kText, "As in the other tables."},
               {"subject", Unit::kText, "steps, layer, kernel or figure."},
               {"name", Unit::kText, "The kind of step, the layer's path, or the name of the kernel or figure."},
               {"message", Unit::kText, "What happened to it, with the figures."}}};
  for (const Conclusion& each : conclusions.list)
    table.rows.push_back({name_of(each.verdict), each.subject, each.name, each.message});
  return table;
}

Table caveats_table(const Comparison& comparison) {
  Table table{"diagnostics",
              "Each limit of this comparison.",
              {{"run", Unit::kText, "base or new. Null if it is of both."},
               {"severity", Unit::kText, "info, warning, or error where a capture is incomplete."},
               {"code", Unit::kText, "A name for the kind of limit."},
               {"message", Unit::kText, "What is missing, and why."}}};
  for (const Caveat& each : comparison.caveats)
    table.rows.push_back({null_if_empty(each.run), each.severity, each.code, each.message});
  return table;
}

Table figures_table(const Comparison& comparison) {
  ChangeTable figures("diff_figures", "Each figure of the whole run that either has.",
                      {{"figure", Unit::kText, "Its name, as --fail-on takes it."}, kUnit}, Unit::kRatio);
  for (const Figure& figure : comparison.figures) {
    if (figure.change.base || figure.change.now)
      figures.add({figure.name, std::string(name_of(figure.unit))}, figure.change);
  }
  return std::move(figures.table);
}

Table steps_table(const Comparison& comparison) {
  ChangeTable steps("diff_steps", "The median step of each kind, and its kernels' time.",
                    {{"steps", Unit::kText, "The phase, after the model's name if there are several; or all."},
                     {"clock", Unit::kText, "host for its duration, gpu for the sum of its kernels."},
                     {"base_steps", Unit::kCount, "Whole steps of that kind in the base run."},
                     {"new_steps", Unit::kCount, "Those in the new one."}},
                    Unit::kNanos, {{"pace", Unit::kShare, "The change that most layers, or kernels, have in common."}});
  const auto pace = [](const PartChanges& parts) { return parts.pace ? Cell(std::expm1(*parts.pace)) : Cell(); };
  for (const GroupChange& group : comparison.groups) {
    if (group.name.empty()) continue;
    steps.add({group.name, kHost.name, group.base_steps, group.new_steps}, group.duration, {pace(group.host)});
    if (group.kernel_time.base || group.kernel_time.now)
      steps.add({group.name, kGpu.name, group.base_steps, group.new_steps}, group.kernel_time, {pace(group.kernels)});
  }
  return std::move(steps.table);
}

struct PartRow {
  const GroupChange* group;
  Subject subject;
  const PartChange* part;
};

/// Those of steps before those of the whole run; then causes, other changes, guesses and the rest, each by size.
std::vector<PartRow> ranked(const Comparison& comparison, std::initializer_list<PartChanges GroupChange::*> members) {
  std::vector<PartRow> rows;
  for (const GroupChange& group : comparison.groups) {
    for (const auto member : members) {
      for (const PartChange& part : (group.*member).parts) rows.push_back({&group, (group.*member).subject, &part});
    }
  }
  std::ranges::stable_sort(rows, std::greater(), [](const PartRow& row) {
    const PartChange& part = *row.part;
    const bool is_sure = part.stands_out && part.change.verdict != Verdict::kUnknown;
    return std::tuple(!row.group->name.empty(), is_sure, part.is_cause, part.stands_out,
                      part.stands_out ? std::abs(part.added_time) : std::max(part.usual_time, part.added_time));
  });
  return rows;
}

void add_part_tables(const Comparison& comparison, Tables& tables) {
  const std::vector<Column> trailing{
      {"net_change", Unit::kShare,
       "The change of its lower quartile, less what the machine's speed did. This is what is judged."},
      {"added_ns", Unit::kNanos, "What that adds to a step. Below zero for a saving."},
      {"cause", Unit::kFlag, "Whether it is the best name for a change, of those around and inside it."}};
  const auto rest_of = [](const PartChange& part) {
    return std::vector<Cell>{part.net_change, whole(part.added_time), part.is_cause};
  };
  ChangeTable layers("diff_layers", "Each layer's median time in a step, changes first.",
                     {{"path", Unit::kText, "As in layers."},
                      kGroup,
                      {"clock", Unit::kText, "host, or gpu for the sum of its kernels."}},
                     Unit::kNanos, trailing);
  for (const auto& [group, subject, part] : ranked(comparison, {&GroupChange::gpu, &GroupChange::host}))
    layers.add({part->key, group_name(*group), clock_of(subject).name}, part->change, rest_of(*part));
  tables.push_back(std::move(layers.table));

  ChangeTable kernels("diff_kernels", "The median time in a step of each kernel and launch shape, changes first.",
                      {{"name", Unit::kText, "As in kernels."},
                       {"grid", Unit::kText, "Blocks, as XxYxZ."},
                       {"block", Unit::kText, "Threads in a block."},
                       kGroup},
                      Unit::kNanos, trailing);
  const auto shape = [](const std::string& text) { return null_unless(text != "0x0x0", text); };
  for (const auto& [group, subject, part] : ranked(comparison, {&GroupChange::kernels})) {
    const auto [name, grid, block] = split_kernel_key(part->key);
    kernels.add({null_if_empty(name), shape(grid), shape(block), group_name(*group)}, part->change, rest_of(*part));
  }
  tables.push_back(std::move(kernels.table));
}

void add_amount_tables(const Comparison& comparison, Tables& tables) {
  ChangeTable memory("diff_memory", "Each stack that leaks, or that held much at a peak, matched by its functions.",
                     {{"space", Unit::kText, "As in memory."},
                      {"figure", Unit::kText, "leak_bytes_per_step, unreachable_bytes, or peak_bytes for its part."}},
                     Unit::kBytes, {{"stack", Unit::kStack, "In the new run, or else in the base."}});
  for (const StackChange& stack : comparison.stacks)
    memory.add({stack.space, stack.figure}, stack.change, {stack.stack});
  tables.push_back(std::move(memory.table));

  ChangeTable files("diff_files", "Each file, and each of its figures that is not zero in both runs.",
                    {{"path", Unit::kText, "As in files."}, {"figure", Unit::kText, "A column of files."}, kUnit},
                    Unit::kRatio);
  for (const FileChange& file : comparison.files)
    files.add({null_if_empty(file.path), file.figure, std::string(name_of(file.unit))}, file.change);
  tables.push_back(std::move(files.table));
}

}  // namespace

Tables make_tables(const Comparison& comparison, const Conclusions& conclusions) {
  Tables tables{summary_table(comparison, conclusions), conclusions_table(conclusions), caveats_table(comparison),
                figures_table(comparison), steps_table(comparison)};
  add_part_tables(comparison, tables);
  add_amount_tables(comparison, tables);
  return tables;
}

}  // namespace layertrace::diff
