#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "analyzer/analysis/files_counters.h"
#include "analyzer/analysis/files_inherited.h"
#include "analyzer/analysis/files_table.h"

namespace layertrace::analysis {
namespace {

constexpr std::size_t kFilesInDetail = 8;
constexpr std::size_t kMostRanges = 1U << 19U;

/// "dir/model-*-of-00004.gguf" for "dir/model-00001-of-00004.gguf". Empty if it is no such name.
std::string set_of(std::string_view path) {
  constexpr std::string_view kDigits = "0123456789";
  const std::size_t of = path.rfind("-of-");
  if (of == std::string_view::npos || of == 0 || path.find('/', of) != std::string_view::npos) return {};
  const std::size_t number = path.find_last_not_of(kDigits, of - 1) + 1;
  if (number == of || path.find_first_of(kDigits, of) != of + 4) return {};
  return fmt::format("{}*{}", path.substr(0, number), path.substr(of));
}

class FileAnalysis final : public Analysis {
 public:
  explicit FileAnalysis(const Context& context)
      : context_(context), shares_(context), counters_(context), inherited_(context) {
    context.bus.on<ProcessBegan>([this](const ProcessBegan& event) { process_ = &event.process; });
    context.bus.on(this, &FileAnalysis::on_access);
    context.bus.on<RoutedTransfer>([this](const RoutedTransfer& transfer) {
      if (context_.covers(transfer.time)) add_to(use_of(transfer.file), transfer);
    });
    context.bus.on<MappingLooked>([this](const MappingLooked& look) {
      if (shares_.is_within_window(look) && look.touched.value_or(0) != 0 && shares_.is_watched(look.file))
        add_to(use_of(look.file), look);
    });
    context.bus.on<AsyncSubmitted>([this](const AsyncSubmitted& /*request*/) { saw_async_ = true; });
    // A server always has reads waiting on its sockets.
    context.bus.on<AsyncAbandoned>([this](const AsyncAbandoned& request) {
      abandoned_ += context_.covers(request.time) && context_.catalog[request.file].is_stored() ? 1 : 0;
    });
    context.bus.on(this, &FileAnalysis::on_ended);
  }

  void finish(Output& output) override {
    for (auto& [id, file] : files_) {
      file.subject.needed_bytes = needed_bytes(file.subject);
      for (IoSubject* group : file.groups) {
        if (group != nullptr) group->add_member(file.subject);
      }
    }
    const IoSubjects files = busiest_first(
        files_, [](const Entry& entry) { return &entry.subject; }, false);
    const IoSubjects sets = busiest_first(
        sets_, [](const IoSubject& set) { return &set; }, true);
    const IoSubjects classes = busiest_first(
        classes_, [](const IoSubject& of_class) { return &of_class; }, true);
    IoSubjects detailed = classes;
    for (const IoSubjects* subjects : {&sets, &files}) {
      for (const IoSubject* subject : std::span(*subjects).first(std::min(subjects->size(), kFilesInDetail))) {
        if (subject->is_storage && !subject->path.empty()) detailed.push_back(subject);
      }
    }
    output.tables.push_back(make_files_table(files, context_.catalog));
    output.tables.push_back(make_file_sets_table(sets));
    output.tables.push_back(make_device_classes_table(classes));
    output.tables.push_back(make_io_sizes_table(detailed));
    output.tables.push_back(make_io_timeline_table(detailed));
    counters_.finish(output);
    diagnose(files, output.diagnostics);
  }

 private:
  struct Entry {
    IoSubject subject;
    std::array<IoSubject*, 2> groups{};  // its class and its set, if it has them
  };

  /// Of one file, by the process being played.
  struct Use {
    Entry* file = nullptr;
    Continuity reads;
    Continuity writes;
    Coverage coverage;
  };

  /// A path that is on different devices in different processes keeps the first.
  Entry& entry_of(FileId id) {
    Entry& entry = files_[id];
    IoSubject& subject = entry.subject;
    if (subject.was_placed) return entry;
    const Catalog& catalog = context_.catalog;
    subject.file = id;
    subject.path = catalog[catalog[id].path];
    subject.is_storage = catalog[id].is_stored();
    subject.storage = shares_.storage_of(id);
    subject.was_placed = subject.storage != nullptr;
    if (subject.was_placed) subject.device_class = subject.storage->device_class;
    if (!subject.is_storage) return entry;
    entry.groups[0] = &classes_[subject.device_class];
    const std::string& link = catalog[catalog[id].opened_as];
    if (const std::string set = set_of(link.empty() ? subject.path : link); !set.empty()) {
      entry.groups[1] = &sets_[set];
      entry.groups[1]->path = set;
    }
    return entry;
  }

  Use& use_of(FileId id) {
    Use& use = uses_[id];
    if (use.file == nullptr) use.file = &entry_of(id);
    return use;
  }

  template <class... Arguments>
  void add_to(const Use& use, const Arguments&... arguments) {
    for (IoSubject* subject : {&use.file->subject, use.file->groups[0], use.file->groups[1]}) {
      if (subject == nullptr) continue;
      subject->traffic.enter(process_);
      subject->traffic.add(arguments...);
    }
  }

  void on_access(const FileAccess& access) {
    // A descriptor of no known file was never open, or is being closed without having been used.
    if (!context_.covers(access.time) || (access.file == FileId{} && access.bytes == 0)) return;
    Use& use = use_of(access.file);
    std::optional<Continuity::Step> step;
    std::optional<std::uint64_t> again;
    if (access.offset && access.bytes != 0 && access.action != FileAction::kMap) {
      const auto start = static_cast<std::uint64_t>(*access.offset);
      const bool reads = access.action == FileAction::kRead;
      step = (reads ? use.reads : use.writes).add(start, start + access.bytes);
      if (reads) again = use.coverage.add(start, start + access.bytes, room_for_ranges_);
    }
    add_to(use, access, step, again);
  }

  void on_ended(const ProcessEnded& event) {
    std::uint64_t counted = 0;
    for (const auto& [file, fetched] : shares_.end_process(event.process, counters_.unexplained_fetches())) {
      entry_of(file).subject.fetched.add(fetched);
      counted += fetched.counted;
    }
    for (const auto& [file, bytes] : inherited_.end_process(event.process))
      entry_of(file).subject.fetched.inherited += bytes;
    counters_.end_process(event.process, counted);
    uses_.clear();
    room_for_ranges_ = kMostRanges;
  }

  /// Several processes that use one file need it fetched only once.
  std::uint64_t needed_bytes(const IoSubject& file) const {
    const Traffic& traffic = file.traffic;
    const std::uint64_t used = traffic.reads.bytes - traffic.reread + traffic.pages.touched;
    const std::uint64_t size = context_.catalog[file.file].size;
    return size == 0 || traffic.writes.bytes != 0 ? used : std::min(used, size);
  }

  template <class Map, class Subject>
  static IoSubjects busiest_first(const Map& map, Subject subject_of, bool needs_members) {
    IoSubjects subjects;
    for (const auto& [key, value] : map) {
      if (!needs_members || subject_of(value)->files != 0) subjects.push_back(subject_of(value));
    }
    std::ranges::stable_sort(subjects, std::greater(), [](const IoSubject* subject) {
      return std::pair(subject->is_storage, subject->traffic.moved_bytes());
    });
    return subjects;
  }

  void diagnose(const IoSubjects& files, Diagnostics& diagnostics) const {
    const auto note_if = [&](const std::string& code, const char* message, auto applies) {
      if (std::ranges::any_of(files, [&](const IoSubject* file) { return file->is_storage && applies(*file); }))
        diagnostics.add(Severity::kInfo, code, message);
    };
    note_if("mapped_reads", "Mapped files: how much of some was touched, and how fast, is not recorded.",
            [](const IoSubject& file) {
              return !file.touched_bytes() && file.fetched.inherited + file.fetched.astride == 0;
            });
    note_if("mapped_inherited",
            "Mapped files: a forked child inherited some, and what it touched or fetched through them is not "
            "recorded. Its reads from storage are unattributed.",
            [](const IoSubject& file) { return file.fetched.inherited != 0; });
    std::uint64_t astride = 0;
    for (const IoSubject* file : files) astride += file->fetched.astride;
    if (astride != 0) {
      diagnostics.add(Severity::kInfo, "mapped_before_window",
                      fmt::format("Mapped files: about {} was touched between a sample before --from and one after "
                                  "it, and is left out. An earlier --from takes it in.",
                                  humanize(static_cast<double>(astride), Unit::kBytes)));
    }
    note_if("mapped_cut_short",
            "Mapped files: pages touched after the last sample are missing, so their figures may be too low.",
            [](const IoSubject& file) { return file.touched_bytes() && file.fetched.cut_short != 0; });
    note_if("page_cache_hidden",
            "Mapped files: the kernel would not say which pages were cached, as for a file that the user neither owns "
            "nor may write. Cold or warm is inferred from the whole process's count, or is unknown.",
            [](const IoSubject& file) {
              return file.fetched.with_hidden_cache != 0 && file.traffic.pages.touched != 0 &&
                     !file.traffic.pages.is_timed();
            });
    note_if("stdio_logical", "stdio: its bytes and speeds are the program's, through a buffer, and not the device's.",
            [](const IoSubject& file) {
              return file.traffic.reads.stdio_bytes != 0 && file.device_class != DeviceClass::kPseudo;
            });
    if (abandoned_ != 0) {
      diagnostics.add(
          Severity::kWarning, "async_unfinished",
          fmt::format("IO: no result was seen for {} on files, so their bytes are missing. They were still "
                      "in flight at the end, or the program took the results from the kernel's ring itself.",
                      counted(static_cast<double>(abandoned_), "asynchronous request")));
    }
    if (!saw_async_ &&
        std::ranges::any_of(files, [](const IoSubject* file) { return file->path == "anon_inode:[io_uring]"; })) {
      diagnostics.add(
          Severity::kInfo, "async_unseen",
          "IO: the program set up io_uring, whose reads and writes are seen only through a shared liburing.");
    }
  }

  Context context_;
  StorageShares shares_;
  IoCounters counters_;
  InheritedMappings inherited_;
  std::map<FileId, Entry> files_;
  std::map<std::string, IoSubject> sets_;
  std::map<DeviceClass, IoSubject> classes_;
  std::uint64_t abandoned_ = 0;
  bool saw_async_ = false;

  const Process* process_ = nullptr;
  std::unordered_map<FileId, Use> uses_;
  std::size_t room_for_ranges_ = kMostRanges;
};

}  // namespace

std::unique_ptr<Analysis> make_files(const Context& context) { return std::make_unique<FileAnalysis>(context); }

}  // namespace layertrace::analysis
