#include "analyzer/capture/translate.h"

namespace layertrace::capture {

Translators make_translators() {
  Translators translators;
  for (const auto add :
       {add_cpu_records, add_cuda_records, add_engine_records, add_file_records, add_io_records, add_library_records,
        add_memory_records, add_range_records, add_scan_records, add_system_records})
    add(translators);
  return translators;
}

}  // namespace layertrace::capture
