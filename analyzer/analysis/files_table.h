#pragma once

#include "analyzer/analysis/files_subject.h"

namespace layertrace::analysis {

using IoSubjects = std::vector<const IoSubject*>;

Table make_files_table(const IoSubjects& files, const Catalog& catalog);
Table make_file_sets_table(const IoSubjects& sets);
Table make_device_classes_table(const IoSubjects& classes);
Table make_io_sizes_table(const IoSubjects& subjects);
Table make_io_timeline_table(const IoSubjects& subjects);

}  // namespace layertrace::analysis
