#pragma once

// From a source to tables in a Store. It knows nothing of queries.

#include "analyzer/query/descriptions.h"
#include "analyzer/query/store.h"
#include "analyzer/query/wanted.h"
#include "analyzer/report/report.h"

namespace layertrace::query {

/// Plays the source once, and adds the wanted tables to the store, apart from listings. The source and the symbolizer
/// must outlast the store. Returns the report, which may have just its diagnostics.
std::shared_ptr<const Tables> load(Store& store, const Wanted& wanted, Source& source, symbols::Symbolizer& symbolizer,
                                   const report::Scope& scope, const Progress& progress);

/// Adds the wanted listings, which are among `described`.
void load_listings(Store& store, const Wanted& wanted, const std::shared_ptr<const Tables>& described);

}  // namespace layertrace::query
