#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analyzer/capture/id_table.h"
#include "analyzer/capture/storage_class.h"
#include "analyzer/model/catalog.h"
#include "analyzer/model/diagnostics.h"
#include "analyzer/model/process.h"
#include "schema/engine_records.h"
#include "schema/gpu_records.h"
#include "schema/io_records.h"
#include "schema/row.h"
#include "schema/unfinished_records.h"

namespace layertrace::capture {

/// What a stream's definition lane says.
struct Definitions {
  struct Child {
    std::int64_t pid;
    std::string path;
  };

  struct GpuNote {
    schema::GpuTracingEvent event;
    schema::Ticks time;
    std::string text;
    std::uint64_t driver_version;
  };

  const Catalog* catalog = nullptr;
  IdTable<schema::StringId, NameId> names;
  IdTable<schema::FrameId, StackId> stacks;
  IdTable<schema::FrameId, StackId> callers_of_cuda;  // the same, less the innermost frames that are CUDA's
  IdTable<schema::FrameId, bool> through_cupti;       // false unless the shim started it
  IdTable<schema::FileId, FileId> files;
  std::map<schema::VolumeId, Storage> storages;
  std::vector<std::pair<FileId, schema::VolumeId>> kept_files;
  NameId pass_domain{}, module_domain{}, operator_domain{};

  std::map<schema::Word, std::uint64_t> losses;  // by counter
  std::map<schema::NoticeCode, std::string> notices;
  std::vector<Diagnostic> engine_notes;
  bool offers_cuda_injection = true;
  std::vector<GpuNote> gpu_notes;
  std::vector<Child> children;
  std::string exec_path;
  std::map<schema::Word, schema::UnfinishedCall> unfinished_calls;  // by lane
  std::set<schema::Kind> unknown_kinds;
};

/// Reads definition rows into the catalog, the process and the Definitions.
class DefinitionReader {
 public:
  DefinitionReader(Catalog& catalog, Process& process, Definitions& out)
      : catalog_(catalog), process_(process), out_(out) {
    out.catalog = &catalog;
  }

  void read(schema::Row row);
  void finish();

 private:
  struct PendingModule {
    Module module;
    ModuleId id{};  // given late, since its identity may follow its definition
  };

  const std::string& text(schema::StringId id) const { return catalog_[out_.names[id]]; }
  ModuleId id_of(PendingModule& pending);

  void read(const schema::Process& record);
  void read(const schema::Thread& record);
  void read(const schema::ThreadName& record);
  void read(const schema::Module& record);
  void read(const schema::ModuleContent& record);
  void read(const schema::Location& record);
  void read(const schema::Frame& record);
  void read(const schema::File& record);
  void read(const schema::Volume& record);
  void read(const schema::Disk& record);
  void read(const schema::Loss& record);
  void read(const schema::Notice& record);
  void read(const schema::Exit& record);
  void read(const schema::Exec& record);
  void read(const schema::ExecFailed& record);
  void read(const schema::Spawn& record);
  void read(const schema::UnfinishedCall& record);
  void read(const schema::GpuTracing& record);
  void read(const schema::Device& record);
  void read(const schema::DeviceUse& record);
  void read(const schema::EngineNote& record);

  template <class... Records>
  bool read_one_of(schema::Row row) {
    return ((row.kind() == Records::kKind && (read(row.as<Records>()), true)) || ...);
  }

  Catalog& catalog_;
  Process& process_;
  Definitions& out_;
  schema::Ticks time_ = 0;  // of the row being read
  std::map<std::uint32_t, Device> hidden_devices_;
  std::map<schema::VolumeId, Volume> volumes_;
  std::map<schema::ModuleId, PendingModule> modules_;
  IdTable<schema::LocationId, LocationId> locations_;
  std::map<schema::Word, ThreadId> threads_by_tid_;
  std::map<schema::Word, std::string> early_names_;  // by tid, for threads that were named before their first call
};

}  // namespace layertrace::capture
