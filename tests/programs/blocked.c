// Named threads wait in one call each, or leave one without returning. Then it ends in the way that it is told to.
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"
#include "processor.h"

static char bytes[1 << 20];
static int empty;
static int full;
static atomic_int latest_tid;
static atomic_int handled;
static sigjmp_buf escape;

static void write_in_handler(int signal) { handled = write(open("/dev/null", O_WRONLY), &signal, 1) == 1; }
static void jump_out(int signal) { siglongjmp(escape, signal); }

static void* wait_in_call(void* name) {
  pthread_setname_np(pthread_self(), name);
  latest_tid = gettid();
  if (strcmp(name, "opener") == 0) open("unopened", O_RDONLY);
  if (strcmp(name, "writer") == 0) write(full, bytes, sizeof bytes);
  if (strcmp(name, "stdio") == 0) fread(bytes, 10, 50, fdopen(empty, "r"));
  if (strcmp(name, "jumper") == 0) {
    if (sigsetjmp(escape, 1) != 0) pause();
  }
  read(empty, bytes, 1234);
  abort();
}

static void await_system_call(long number) {
  char text[64];
  for (long now = -1; now != number; usleep(500)) {
    snprintf(text, sizeof text, "/proc/self/task/%d/syscall", latest_tid);
    FILE* file = fopen(text, "r");
    if (file == NULL) continue;
    if (fgets(text, sizeof text, file) != NULL && text[0] != 'r') now = strtol(text, NULL, 10);
    fclose(file);
  }
}

static pthread_t start(char* name, long system_call) {
  pthread_t thread;
  latest_tid = 0;
  CHECK(pthread_create(&thread, NULL, wait_in_call, name) == 0);
  await_system_call(system_call);
  return thread;
}

static int open_fifo(const char* path) {
  CHECK(mkfifo(path, 0600) == 0);
  return open(path, O_RDWR);
}

int main(int count, char** arguments) {
  CHECK(count == 2 && mkfifo("unopened", 0600) == 0);
  empty = open_fifo("empty");
  full = open_fifo("full");
  signal(SIGUSR1, write_in_handler);
  signal(SIGUSR2, jump_out);

  start("opener", SYS_openat);
  start("writer", SYS_write);
  start("stdio", SYS_read);
  pthread_kill(start("interrupted", SYS_read), SIGUSR1);
  while (!handled) usleep(500);
  pthread_kill(start("jumper", SYS_read), SIGUSR2);
  await_system_call(SYSTEM_CALL_OF_PAUSE);
  const pthread_t cancelled = start("cancelled", SYS_read);
  CHECK(pthread_cancel(cancelled) == 0 && pthread_join(cancelled, NULL) == 0);

  const char* way = arguments[1];
  if (strcmp(way, "kill") == 0) raise(SIGKILL);
  if (strcmp(way, "bad_free") == 0) free(use((char*)use(calloc(1, 64)) + 16));
  if (strcmp(way, "exec") == 0) execlp("true", "true", NULL);
  if (strcmp(way, "wait") == 0) {
    syscall(SYS_write, STDOUT_FILENO, "ready\n", 6);
    pause();
  }
  _exit(0);
}
