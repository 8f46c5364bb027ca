#include "analyzer/capture/definitions.h"

#include <algorithm>

#include "analyzer/model/engine_events.h"

namespace layertrace::capture {

void DefinitionReader::read(schema::Row row) {
  if (row.kind() == schema::Kind::kString) return out_.names.set(row.as<schema::String>().id, catalog_.add(row.text()));
  time_ = row.time();
  const bool known =
      read_one_of<schema::Frame, schema::Location, schema::File, schema::Process, schema::Thread, schema::ThreadName,
                  schema::Module, schema::ModuleContent, schema::Loss, schema::Notice, schema::Exit, schema::Exec,
                  schema::ExecFailed, schema::Spawn, schema::GpuTracing, schema::Device, schema::DeviceUse,
                  schema::EngineNote, schema::Volume, schema::Disk, schema::UnfinishedCall>(row);
  if (!known) out_.unknown_kinds.insert(row.kind());
}

void DefinitionReader::finish() {
  out_.pass_domain = catalog_.add(kPassDomain);
  out_.module_domain = catalog_.add(kModuleDomain);
  out_.operator_domain = catalog_.add(kOperatorDomain);
  for (const auto& [id, volume] : volumes_) out_.storages[id] = classify(volume);
  for (auto& [id, pending] : modules_) process_.modules.push_back(id_of(pending));
  for (auto& [index, device] : process_.gpu.devices) {
    // It was used, so it cannot have been hidden.
    if (!device.name.empty() || !hidden_devices_.contains(index)) continue;
    device = hidden_devices_[index];
    device.used = true;
  }
  const auto starts = [](const Definitions::GpuNote& note) { return note.event == schema::GpuTracingEvent::kStarted; };
  if (std::ranges::none_of(out_.gpu_notes, starts)) out_.through_cupti = {};
}

ModuleId DefinitionReader::id_of(PendingModule& pending) {
  if (pending.id == ModuleId{}) pending.id = catalog_.add(pending.module);
  return pending.id;
}

void DefinitionReader::read(const schema::Process& record) {
  process_.pid = record.pid;
  process_.parent_pid = record.parent_pid;
  process_.forked = record.forked != 0;
  process_.host = text(record.host);
  process_.executable = text(record.executable);
  process_.command = text(record.command);
  if (record.page_bytes != 0) process_.page_bytes = record.page_bytes;
  const auto has = [&](schema::Subject subject) { return (record.subjects & subject) != 0; };
  process_.recorded = {has(schema::kHeap), has(schema::kMappings), has(schema::kFiles), has(schema::kRanges),
                       has(schema::kCudaRuntime)};
  out_.offers_cuda_injection = has(schema::kCudaInjection);
}

void DefinitionReader::read(const schema::EngineNote& record) {
  out_.engine_notes.push_back(
      {record.is_warning != 0 ? Severity::kWarning : Severity::kInfo, text(record.code), text(record.message)});
}

void DefinitionReader::read(const schema::Thread& record) {
  const auto id = static_cast<ThreadId>(record.lane);
  process_.threads[id].tid = record.tid;
  if (const auto early = early_names_.extract(record.tid)) process_.threads[id].name = early.mapped();
  threads_by_tid_[record.tid] = id;
}

void DefinitionReader::read(const schema::ThreadName& record) {
  const auto thread = threads_by_tid_.find(record.tid);
  (thread != threads_by_tid_.end() ? process_.threads[thread->second].name : early_names_[record.tid]) =
      text(record.name);
}

void DefinitionReader::read(const schema::Module& record) {
  modules_[record.id] = {{.path = text(record.path), .build_id = text(record.build_id)}};
}

void DefinitionReader::read(const schema::ModuleContent& record) {
  const auto found = modules_.find(record.module);
  if (found == modules_.end()) return;
  found->second.module.code_hash = record.code_hash;
  found->second.module.file_hash = record.file_hash;
  found->second.module.stripped = record.stripped != 0;
}

void DefinitionReader::read(const schema::Location& record) {
  const auto module = modules_.find(record.module);
  if (module == modules_.end()) return;
  locations_.set(record.id, catalog_.add(Location{id_of(module->second), record.offset, out_.names[record.symbol]}));
}

void DefinitionReader::read(const schema::Frame& record) {
  StackId caller = out_.stacks[record.caller];
  if (caller == StackId{} && record.caller != schema::FrameId{}) caller = catalog_.add(StackFrame{});  // it was lost
  const LocationId location = locations_[record.location];
  out_.stacks.set(record.id, catalog_.add(location == LocationId{} ? StackFrame{} : StackFrame{caller, location}));

  const std::string_view module = catalog_[catalog_[location].module].file_name();
  const bool is_cupti = module.starts_with("libcupti");
  const bool is_cuda = is_cupti || module.starts_with("libcuda.so") || module.starts_with("libcudart");
  const StackId outer = is_cuda ? out_.callers_of_cuda[record.caller] : StackId{};
  out_.callers_of_cuda.set(record.id, catalog_[outer].location != LocationId{} ? outer : out_.stacks[record.id]);
  out_.through_cupti.set(record.id, is_cupti || out_.through_cupti[record.caller]);
}

void DefinitionReader::read(const schema::File& record) {
  static_assert(static_cast<int>(schema::FileType::kOther) == static_cast<int>(FileType::kOther));
  const auto type = static_cast<FileType>(std::min(record.type, schema::FileType::kOther));
  out_.files.set(record.id,
                 catalog_.add(File{out_.names[record.path], out_.names[record.opened_as], type, record.size}));
  if (volumes_.contains(record.volume)) out_.kept_files.emplace_back(out_.files[record.id], record.volume);
}

void DefinitionReader::read(const schema::Volume& record) {
  volumes_[record.id] = {text(record.file_system), text(record.device), record.is_on_block_device != 0,
                         record.counts_fetches != 0};
}

void DefinitionReader::read(const schema::Disk& record) {
  const auto volume = volumes_.find(record.volume);
  if (volume == volumes_.end()) return;
  volume->second.disks.push_back({text(record.name), text(record.place), text(record.vendor), text(record.model),
                                  text(record.transport),
                                  record.rotational < 0 ? std::nullopt : std::optional(record.rotational != 0)});
}

void DefinitionReader::read(const schema::Loss& record) {
  out_.losses[record.counter] = std::max(out_.losses[record.counter], record.total);
}

void DefinitionReader::read(const schema::Notice& record) { out_.notices[record.code] = text(record.text); }

void DefinitionReader::read(const schema::Exit& record) {
  process_.ending = Process::Ending::kExit;
  process_.exit_status = record.status == schema::kUnknown ? std::nullopt : std::optional(record.status);
}

void DefinitionReader::read(const schema::Exec& record) {
  process_.ending = Process::Ending::kExec;
  out_.exec_path = text(record.path);
}

void DefinitionReader::read(const schema::ExecFailed& /*record*/) {
  if (process_.ending == Process::Ending::kExec) process_.ending = Process::Ending::kUnknown;
  out_.unfinished_calls.clear();
}

void DefinitionReader::read(const schema::UnfinishedCall& record) { out_.unfinished_calls[record.lane] = record; }

void DefinitionReader::read(const schema::Spawn& record) {
  process_.programs_started += record.path != schema::StringId{} ? 1 : 0;
  out_.children.push_back({static_cast<std::int64_t>(record.pid), text(record.path)});
}

void DefinitionReader::read(const schema::GpuTracing& record) {
  out_.gpu_notes.push_back({record.event, time_, text(record.text), record.driver_version});
}

void DefinitionReader::read(const schema::Device& record) {
  Device& device = (record.hidden != 0 ? hidden_devices_ : process_.gpu.devices)[static_cast<std::uint32_t>(record.id)];
  device = {text(record.name),       text(record.uuid),    device.used,
            record.compute_major,    record.compute_minor, record.multiprocessors,
            record.clock_khz * 1000, record.memory_bytes,  record.memory_kilobytes_per_s * 1000};
}

void DefinitionReader::read(const schema::DeviceUse& record) {
  process_.gpu.devices[static_cast<std::uint32_t>(record.device)].used = true;
}

}  // namespace layertrace::capture
