// The raw events of `layertrace query`, written as they come. A stack's text in every row would be most of the export,
// so rows have only its number, in a table of frames that share their callers.

#include <deque>

#include "analyzer/export/stack_tree.h"
#include "analyzer/export/table_writer.h"
#include "analyzer/export/text.h"
#include "analyzer/query/descriptions.h"
#include "analyzer/query/event_log.h"

namespace layertrace::exports {
namespace {

class EventTables final : public query::TableSink {
 public:
  explicit EventTables(TableWriter& writer) : writer_(writer) {}

  query::RowWriter& add_table(std::string_view name, std::span<const query::StoredColumn> columns) override {
    return tables_.emplace_back(*this, name, columns);
  }

  /// Returns its description.
  Table write_frames() {
    Table table{kFramesTable,
                "Each frame of the raw events' stacks. A stack is one of these, and its callers.",
                {{kStackId, Unit::kId, "The stack whose innermost frame it is."},
                 {"caller_id", Unit::kId, "The stack of its caller. Null for the outermost."},
                 {"frame", Unit::kText, "Its function, line and module."}}};
    std::vector<Field> fields;
    std::ranges::transform(table.columns, std::back_inserter(fields), field_of);
    fields.back().type = Field::Type::kSharedText;
    const TableWriter::Rows add = writer_.add_table(table.name, std::move(fields));
    for (std::int64_t id = 1; id < std::ssize(stacks_.nodes()); ++id) {
      const StackTree::Node& node = stacks_.nodes()[id];
      add(std::array{Value{false, id}, Value{node.caller == 0, node.caller}, share(frames_[node.label])});
    }
    return table;
  }

 private:
  class Rows final : public query::RowWriter {
   public:
    Rows(EventTables& owner, std::string_view name, std::span<const query::StoredColumn> columns) : owner_(owner) {
      std::vector<Field> fields;
      for (const query::StoredColumn& stored : columns) {
        if (!stored.is_kept) continue;
        Field& field = fields.emplace_back(field_of(stored.column));
        if (stored.lookup) field.type = Field::Type::kSharedText;
        if (field.unit == Unit::kStack) field = {kStackId, Field::Type::kInteger, Unit::kStack};
        columns_.push_back({stored.lookup});
      }
      values_.resize(fields.size());
      add_ = owner.writer_.add_table(name, std::move(fields));
    }

    void end_row() override {
      for (std::size_t index = 0; index < values_.size(); ++index) {
        Translation& column = columns_[index];
        Value& value = values_[index] = value_of(cells()[index], column.text);
        if (!column.lookup || value.is_null) continue;
        const auto [known, is_new] = column.known.try_emplace(value.integer);
        if (is_new) known.value() = owner_.resolve(column.lookup(value.integer));
        value = known->second;
      }
      add_(values_);
      cells().clear();
    }

   private:
    struct Translation {
      query::Lookup lookup;
      HashMap<std::int64_t, Value> known;
      std::string text;
    };

    EventTables& owner_;
    std::vector<Translation> columns_;
    std::vector<Value> values_;
    TableWriter::Rows add_;
  };

  Value resolve(const Cell& cell) {
    if (cell.is_null()) return {};
    if (!cell.is_stack()) return share(as_text(cell.text()));
    const std::uint32_t id = stacks_.add(cell.frames(), [&](const Frame& frame) {
      frames_.push_back(line_of(frame));
      return frames_.size() - 1;
    });
    return {id == 0, id};
  }

  Value share(const std::string& text) {
    const auto entry = shared_.try_emplace(text, shared_.size() + 1).first;
    return {.is_null = false, .integer = entry->second, .text = entry->first};
  }

  TableWriter& writer_;
  std::deque<Rows> tables_;
  std::unordered_map<std::string, std::int64_t> shared_;
  StackTree stacks_;
  std::vector<std::string> frames_;
};

}  // namespace

Tables write_events(const Survey& survey, TableWriter& writer) {
  Tables described = query::describe_events();
  query::Wanted wanted;
  for (Table& table : described) {
    for (const Column& column : table.columns) {
      if (column.name != kStackId) wanted[table.name].insert(column.name);
    }
    std::erase_if(table.columns, [](const Column& column) { return column.unit == Unit::kStack; });
    for (Column& column : table.columns) {
      if (column.name == kStackId) column.description = "Its stack, in frames.";
    }
  }
  EventTables tables(writer);
  std::optional<query::EventLog> log;
  survey.replay([&](const analysis::Context& context) {
    const auto path = [&survey, tree = &context.ranges](std::int64_t node) {
      return null_if_empty(survey.path_of(static_cast<derive::RangeNodeId>(node), *tree));
    };
    context.bus.on<ProcessBegan>([&](const ProcessBegan& event) { writer.begin_process(event.process); });
    log.emplace(context, query::EventLog::Target{&tables, wanted, &survey.input().symbolizer, path});
  });
  described.push_back(tables.write_frames());
  writer.close_tables();
  return described;
}

}  // namespace layertrace::exports
