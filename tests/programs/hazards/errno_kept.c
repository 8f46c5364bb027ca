// Prints each call's result and errno: when it succeeds, fails, is cut short or is interrupted.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define SHOW(call)                                 \
  do {                                             \
    errno = EDOM;                                  \
    const long result = (long)(call);              \
    printf("%s: %ld, %d\n", #call, result, errno); \
  } while (0)

static char bytes[1 << 17];

static void interrupt(int signal) {}

static void succeed(void) {
  int file = 0;
  FILE* stream = NULL;
  void* mapping = NULL;
  SHOW(file = open("file", O_RDWR | O_CREAT, 0600));
  SHOW(write(file, bytes, 10));
  SHOW(pread(file, bytes, 100, 4));
  SHOW((mapping = mmap(NULL, 10, PROT_READ, MAP_SHARED, file, 0)) != MAP_FAILED);
  SHOW(madvise(mapping, 10, MADV_WILLNEED) + munmap(mapping, 10));
  SHOW(dup2(file, 9) + fcntl(file, F_SETFL, O_APPEND) + fsync(file) + close(file));
  SHOW((stream = fopen("file", "r")) != NULL);
  SHOW(fread(bytes, 1, 100, stream) + fseek(stream, 0, SEEK_SET) + fclose(stream));
  // Long enough for the shim to write its records.
  SHOW(({
    for (int round = 0; round < 20000; ++round) free(use(realloc(use(calloc(1, 8)), 80)));
    0;
  }));
}

static void fail(void) {
  void* bad = use((void*)8);
  SHOW(open(bad, O_RDONLY));
  SHOW(open(use(NULL), O_RDONLY));
  SHOW(fopen(bad, "r"));
  SHOW(execv(bad, (char*[]){"none", NULL}));
  SHOW(execlp("no such program", "none", NULL));
  SHOW(writev(9, bad, 1));
  SHOW(close(77));
  SHOW(mmap(NULL, 10, PROT_READ, MAP_SHARED, 77, 0));
  SHOW(munmap(bad, 10));

  // A path that runs into a page that cannot be read.
  const size_t size = getpagesize();
  char* page = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  page[size - 1] = 'x';
  SHOW(mprotect(page + size, size, PROT_NONE) + open(page + size - 1, O_RDONLY));
}

static void be_interrupted(void) {
  int ends[2];
  CHECK(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, 4096) == getpagesize());
  CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL) == 0);
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL) == 0);
  SHOW(read(ends[0], bytes, 1));
  SHOW(write(ends[1], bytes, sizeof bytes));
  CHECK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
}

int main(void) {
  printf("at the start: %d\n", errno);
  succeed();
  fail();
  be_interrupted();
  fflush(stdout);
  errno = EDOM;
  // The child's first call starts a stream.
  if (fork() == 0) _exit(use(malloc(1)) != NULL && errno == EDOM ? 0 : 1);
  int status = -1;
  CHECK(errno == EDOM && wait(&status) > 0 && status == 0);
}
