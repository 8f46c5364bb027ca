#pragma once

#include "analyzer/export/arrow/module.h"
#include "analyzer/export/table_writer.h"

namespace layertrace::exports {

/// Throws Error, which says how to get it.
OpenParquet& load_parquet_module();

}  // namespace layertrace::exports
