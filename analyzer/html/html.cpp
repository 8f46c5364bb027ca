#include "analyzer/html/html.h"

#include <fmt/format.h>
#include <zlib.h>

#include <new>
#include <sstream>

#include "analyzer/html/assets.h"
#include "analyzer/html/notes.h"
#include "analyzer/html/page_data.h"
#include "analyzer/render/printable.h"
#include "analyzer/render/views.h"

namespace layertrace::html {
namespace {

// With base64 and the page itself, the file stays under 5 MB. The second keeps it quick to open.
constexpr std::size_t kMostPackedBytes = 3'200'000;
constexpr std::size_t kMostDataBytes = 20'000'000;

// Nothing can be fetched, even by a fault in the page.
constexpr std::string_view kPolicy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

std::string deflated(std::string_view data) {
  uLongf size = compressBound(data.size());
  std::string packed(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(data.data()),
               data.size()) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  constexpr std::size_t kLineBytes = 720;  // mail may break longer lines
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(3, bytes.size() - at);
    std::uint32_t group = 0;
    for (std::size_t index = 0; index < 3; ++index)
      group = group << 8U | (index < count ? static_cast<unsigned char>(bytes[at + index]) : 0U);
    if (at % kLineBytes == 0) text += '\n';
    for (std::size_t index = 0; index < 4; ++index)
      text += index <= count ? kDigits[group >> (18 - 6 * index) & 63U] : '=';
  }
  return text;
}

/// Gives up rows, and then the middles of long names, until it fits. The page says what it lacks.
std::string pack(std::span<const Table* const> tables, Room room) {
  while (true) {
    const std::string data = make_page_data(tables, room);
    const bool is_least = room.rows <= 8 && room.letters <= 200;
    if (data.size() <= kMostDataBytes || is_least) {
      if (std::string packed = deflated(data); packed.size() <= kMostPackedBytes || is_least) return packed;
    }
    room.rows = std::max<std::size_t>(room.rows * 2 / 3, 8);
    room.letters = std::max<std::size_t>(room.letters * 2 / 3, 200);
    room.frames = std::max<std::size_t>(room.frames * 2 / 3, 32);
  }
}

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    safe += letter == '<' ? "&lt;" : letter == '&' ? "&amp;" : std::string_view(&letter, 1);
  }
  return safe;
}

void add_all(const Tables& tables, std::vector<const Table*>& all) {
  for (const Table& table : tables) all.push_back(&table);
}

/// The text is for a mail program's preview, which runs no script.
void write_page(std::ostream& out, std::string_view title, std::span<const Table* const> tables, const Options& options,
                const std::function<void(render::Page&)>& show_text) {
  constexpr std::size_t kTitleWidth = 80;
  constexpr std::size_t kMostTextBytes = 40'000;
  std::ostringstream stream;
  render::Page page(stream, {});
  show_text(page);
  std::string text = stream.str();
  if (text.size() > kMostTextBytes) text.resize(text.rfind('\n', kMostTextBytes) + 1);
  Room room{.sort = options.sort};
  room.listed = options.top.value_or(room.listed);
  out << fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{} - Layertrace</title>
<style>{}</style>
<body data-subject="{}" data-sort="{}">
<pre id="plain">{}</pre>
<script id="data" type="application/octet-stream">{}</script>
<script>{}</script>
<script>{}</script>
</body>
</html>
)",
                     kPolicy, escaped(render::fit(render::printable(title), kTitleWidth)), kStyle, options.subject,
                     options.sort, escaped(text), base64(pack(tables, room)), kChartLibrary, kScript);
}

}  // namespace

void write_report(std::ostream& out, const Tables& tables, const Tables& closeups, const Options& options) {
  const Table notes = make_notes(tables);
  std::vector<const Table*> all{&notes};
  add_all(tables, all);
  add_all(closeups, all);
  write_page(out, table_named(tables, "summary").all().front()["command"].text(), all, options,
             [&](render::Page& page) { render::show_first_screen(page, tables, {}); });
}

void write_tables(std::ostream& out, std::span<const Table* const> tables, const Options& options) {
  constexpr std::size_t kRowsInText = 10;
  Tables cut;
  for (const Table* table : tables) {
    const std::size_t top = options.top.value_or(table->rows.size());
    cut.push_back({table->name, table->description, table->columns, table->rows.first(top)});
  }
  std::vector<const Table*> all;
  add_all(cut, all);
  write_page(out, "Tables", all, options, [&](render::Page& page) { render::show_tables(page, all, kRowsInText); });
}

void write_diff(std::ostream& out, const Tables& tables, std::optional<std::size_t> top) {
  const Table::Row summary = table_named(tables, "diff_summary").all().front();
  std::vector<const Table*> all;
  add_all(tables, all);
  write_page(out, fmt::format("{} against {}", summary["new"].text(), summary["base"].text()), all, {"diff", "", top},
             [&](render::Page& page) { render::show_diff(page, tables, {}); });
}

}  // namespace layertrace::html
