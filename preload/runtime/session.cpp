#include "preload/runtime/session.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <cerrno>

#include "preload/runtime/command_line.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/job.h"
#include "preload/runtime/settings.h"
#include "preload/sys/trusted_path.h"
#include "preload/sys/warning.h"
#include "schema/settings.h"

namespace layertrace::runtime {

constinit ForkPage fork_page;
constinit thread_local ThreadFlags thread_flags{};

namespace {

using Writer = record::Dictionary::Writer;

struct PendingNotice {
  schema::NoticeCode code;
  std::string_view text;
};

// A forked child inherits these. All but `off` change only under the start lock or in the constructor.
constinit std::atomic<bool> off = false;
constinit Session* last_session = nullptr;
constinit sys::Text directory;
constinit std::array<PendingNotice, 8> notices{};
constinit std::size_t notice_count = 0;

// Buffers for starting a session, which may happen on a small stack.
constinit sys::Text scratch;
constinit sys::Text command;
constinit utsname system_names{};

bool wanted() { return getauxval(AT_SECURE) == 0 && !flag(kDisableVariable); }

void choose_directory() {
  scratch.clear() << variable(kOutputVariable);
  if (scratch.empty()) scratch << "layertrace-" << program_invocation_short_name << "-" << sys::process_id();
  directory.make_absolute(scratch.view());
}

/// For the first session of a program. False if its settings cannot be used.
bool prepare(const sys::SignalsBlocked& blocked) {
  sys::call(SYS_madvise, &fork_page, sizeof fork_page, MADV_WIPEONFORK);
  sys::remember_standard_error();
  sys::Clock::choose();
  choose_directory();
  learn_job();
  return read_settings(blocked);
}

/// Like `mkdir -p`, and only the last part is private. Returns zero or an error.
int make_directory() {
  if (sys::leads_through_planted_link(directory.view())) return sys::kPlantedLink;
  const auto make = [](const char* path, mode_t mode) {
    const long result = sys::call(SYS_mkdirat, AT_FDCWD, path, mode);
    return result == -EEXIST ? 0 : static_cast<int>(-result);
  };
  if (const int error = make(directory.c_str(), S_IRWXU); error != ENOENT) return error;
  const std::string_view path = sys::before(directory.view(), directory.view().find_last_not_of('/'));
  for (std::size_t slash = path.find('/', 1); slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
    if (const int error = make((scratch.clear() << sys::before(path, slash)).c_str(), ACCESSPERMS); error != 0)
      return error;
  }
  return make(directory.c_str(), S_IRWXU);
}

void define_process(Session& session) {
  Writer writer(session.dictionary);
  schema::Process process{};
  process.pid = session.pid;
  // By now the parent may have exited, and getppid would name its heir.
  process.parent_pid = last_session != nullptr ? last_session->pid : sys::call(SYS_getppid);
  process.forked = last_session != nullptr ? 1 : 0;
  process.monotonic_ns = session.recorder.stream().origin_monotonic_ns();
  const schema::Choices& choices = settings().choices;
  process.subjects = schema::kChoosableSubjects & ~choices.left_out;
  process.host = writer.intern(system_names.nodename);
  process.executable = writer.intern(scratch.read_link("/proc/self/exe").view());
  mask_command_line(scratch.read_file("/proc/self/cmdline").view(), command);
  process.command = writer.intern(command.view());
  process.page_bytes = sys::page_bytes();
  writer.define(process);
  if (choices != schema::Choices{}) writer.define(choices);
  define_job(writer);
  if (!session.recorder.spool().durable()) writer.define(schema::Notice{schema::NoticeCode::kSpoolInMemory});
  for (const PendingNotice& notice : std::span(notices).first(notice_count)) {
    writer.define(schema::Notice{notice.code, writer.intern(notice.text)});
  }
}

/// Returns zero or an error.
int start(const sys::SignalsBlocked& blocked, Session& session) {
  // For a forked child it exists already, unless the child is in a chroot, where nothing should be made.
  if (const int error = last_session == nullptr ? make_directory() : 0; error != 0) return error;
  sys::call(SYS_uname, &system_names);
  std::ranges::replace(system_names.nodename, '/', '_');
  session.pid = sys::process_id();
  const record::Recorder* parents = last_session != nullptr ? &last_session->recorder : nullptr;
  const int error =
      session.recorder.open(blocked, {directory.view(), system_names.nodename, session.pid, parents}, settings());
  if (error != 0) return error;
  define_process(session);
  session.sampler.open(blocked);
  if (!session.recorder.spool().durable()) session.recorder.flush();
  return 0;
}

}  // namespace

void Session::define_child(int child, std::string_view path) {
  if (!recorder.gate().has(record::kLasting)) return;
  Writer writer(dictionary);
  writer.define(schema::Spawn{static_cast<schema::Word>(child), writer.intern(path)});
}

Session::OwnFiles Session::own_files() {
  OwnFiles files{&recorder.stream().file(), &recorder.stream().ring_file(), &recorder.spool().file()};
  std::ranges::transform(sampler.files(), files.begin() + 3, [](sys::PrivateFile& file) { return &file; });
  return files;
}

Session* ensure_session() {
  if (Session* session = fork_page.session.load(std::memory_order_acquire)) return session;
  if (off || (last_session == nullptr && !environment_ready())) return nullptr;

  const sys::SignalsBlocked blocked;
  const sys::Lock lock(fork_page.start_mutex, blocked);
  if (fork_page.session != nullptr || off) return fork_page.session;
  if (last_session != nullptr) {
    for (sys::PrivateFile* file : last_session->own_files()) file->abandon();
    sys::own_io.reset();  // as the kernel's counts were
  } else if (!wanted() || !prepare(blocked)) {
    off = true;
    return nullptr;
  }

  auto* session = sys::create<Session>();
  if (const int error = session == nullptr ? ENOMEM : start(blocked, *session); error != 0) {
    // The process that reached the size cap has recorded that, and a server's children need not each say it again.
    if (error != record::Stream::kCapReached) {
      sys::warn(blocked, "cannot record to", directory.view(), error,
                "The program runs untraced; set LAYERTRACE_OUTPUT to a directory that can be written.");
    }
    off = true;
    return nullptr;
  }
  fork_page.session = last_session = session;
  return session;
}

void wipe_after_fork() {
  // An earlier fork handler may have started the child's own session already.
  const Session* session = fork_page.session;
  if (session == nullptr || session->pid != sys::process_id()) new (&fork_page) ForkPage;
}

bool recording_is_off() { return off; }

std::string_view capture_directory() { return directory.view(); }

void add_notice(schema::NoticeCode code, std::string_view text) {
  if (notice_count < notices.size()) notices[notice_count++] = {code, text};
  if (Session* session = fork_page.session) {
    Writer writer(session->dictionary);
    writer.define(schema::Notice{code, writer.intern(text)});
  }
}

}  // namespace layertrace::runtime
