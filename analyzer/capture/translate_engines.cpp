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
  to.bus.publish(ScopeWork{to.moment, unless_negative(record.macs), unless_negative(record.bytes)});
}

void publish(const schema::ScopeWeight& record, const Translation& to) {
  to.bus.publish(
      ScopeWeight{to.moment, to.ids.names[record.name], to.ids.names[record.tensor], record.elements, record.bytes});
}

void publish(const schema::PassTokens& record, const Translation& to) {
  to.bus.publish(
      PassTokens{to.moment, record.tokens, record.sequences == 0 ? std::nullopt : std::optional(record.sequences)});
}

void add_scope_records(Translators& translators) {
  translators.add<schema::ScopeBegin, schema::ScopeEnd, schema::ScopeTensors, schema::ScopeWork, schema::ScopeWeight,
                  schema::PassTokens>([](const auto& record, const Translation& to) { publish(record, to); });
}

bool play_script(schema::Row script, const Translation& to) {
  static const Translators kInScripts = [] {
    Translators translators;
    add_scope_records(translators);
    return translators;
  }();
  const std::string_view text = (*to.ids.catalog)[to.ids.names[script.as<schema::ScopeScript>().script]];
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
    is_known &= kInScripts.translate(schema::Row(row.data()), to);
  }
  return is_known;
}

}  // namespace

void add_engine_records(Translators& translators) {
  add_scope_records(translators);
  translators.add(schema::Kind::kScopeScript, play_script);
  // It was read ahead.
  translators.add(schema::Kind::kEngineProfile, [](schema::Row /*row*/, const Translation& /*to*/) { return true; });
}

}  // namespace layertrace::capture
