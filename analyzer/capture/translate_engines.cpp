#include <charconv>

#include "analyzer/capture/translate.h"
#include "analyzer/model/engine_events.h"
#include "schema/engine_records.h"

namespace layertrace::capture {
namespace {

/// A kind of scope from a newer writer is taken for a module.
NameId domain_of(schema::Scope scope, const Translation& to) {
  if (scope == schema::Scope::kPass) return to.ids.pass_domain;
  return scope == schema::Scope::kOperator ? to.ids.operator_domain : to.ids.module_domain;
}

std::optional<std::uint64_t> unless_unknown(std::int64_t value) {
  return value < 0 ? std::nullopt : std::optional<std::uint64_t>(value);
}

void publish(const schema::ScopeBegin& record, const Translation& to) {
  const auto timing = record.timing <= schema::Timing::kGathers ? static_cast<Timing>(record.timing) : Timing::kUntimed;
  to.bus.publish(RangeBegin{to.moment, domain_of(record.scope, to), to.ids.names[record.name], 0});
  to.bus.publish(ScopeBegan{to.moment, to.ids.names[record.type], timing});
}

void publish(const schema::ScopeEnd& record, const Translation& to) {
  to.bus.publish(RangeEnd{to.moment, domain_of(record.scope, to), 0});
}

void publish(const schema::ScopeTensors& record, const Translation& to) {
  to.bus.publish(ScopeTensors{to.moment, to.ids.names[record.inputs], to.ids.names[record.outputs]});
}

void publish(const schema::ScopeWork& record, const Translation& to) {
  to.bus.publish(ScopeWork{to.moment, unless_unknown(record.macs), unless_unknown(record.bytes)});
}

void publish(const schema::ScopeWeight& record, const Translation& to) {
  to.bus.publish(
      ScopeWeight{to.moment, to.ids.names[record.name], to.ids.names[record.tensor], record.elements, record.bytes});
}

void publish(const schema::PassTokens& record, const Translation& to) {
  to.bus.publish(
      PassTokens{to.moment, record.tokens, record.sequences == 0 ? std::nullopt : std::optional(record.sequences)});
}

/// Returns whether all of it was understood.
bool play(const schema::ScopeScript& record, const Translation& to) {
  const std::string_view text = (*to.ids.catalog)[to.ids.names[record.script]];
  const char* const end = text.data() + text.size();
  bool is_known = true;
  for (const char* at = text.data(); at != end;) {
    // The kind goes where a row has its time, just before the fields.
    std::array<schema::Word, schema::kRowPrefixWords + schema::ScopeScript::kMostFields> row{};
    std::size_t filled = 1;
    do {
      if (filled == row.size()) return false;
      const auto [stop, error] = std::from_chars(at, end, row[filled++], 16);
      if (error != std::errc() || stop == end) return false;
      at = stop + 1;
    } while (at[-1] != '\n');
    const auto kind = static_cast<schema::Kind>(row[1]);
    row[0] = schema::row_header(kind, filled - schema::kRowPrefixWords, 0);
    is_known &= kind != schema::ScopeScript::kKind && translate_engine_record(schema::Row(row.data()), to);
  }
  return is_known;
}

}  // namespace

bool translate_engine_record(schema::Row row, const Translation& to) {
  if (row.kind() == schema::Kind::kEngineProfile) return true;  // it was read ahead
  if (row.kind() == schema::Kind::kScopeScript) return play(row.as<schema::ScopeScript>(), to);
  const auto publish_any_of = [&]<class... Records> {
    return ((row.kind() == Records::kKind && (publish(row.as<Records>(), to), true)) || ...);
  };
  return publish_any_of.operator()<schema::ScopeBegin, schema::ScopeEnd, schema::ScopeTensors, schema::ScopeWork,
                                   schema::ScopeWeight, schema::PassTokens>();
}

}  // namespace layertrace::capture
