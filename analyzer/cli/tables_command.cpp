#include "analyzer/cli/output.h"
#include "analyzer/query/loader.h"

namespace layertrace::cli {

std::vector<std::string> query_table_names() { return names_of(query::describe_tables()); }

void run_tables(const std::vector<std::string>& names) {
  const Tables tables = query::describe_tables();
  const std::vector<const Table*> chosen = select(tables, names);
  write_output({}, [&](std::ostream& /*out*/, render::Page& page) { render::show_columns(page, chosen); });
}

}  // namespace layertrace::cli
