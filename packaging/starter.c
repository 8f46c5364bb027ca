// The installed bin/layertrace. A program can name its loader only by an absolute path, so this static one finds the
// bundled loader and has it run the analyzer. It sets no variable, which a recorded program would inherit.

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static int fail(const char* what, const char* path) {
  (void)fprintf(stderr, "layertrace: cannot %s %s: %s. Keep bin and lib together, and link to bin/layertrace.\n", what,
                path, strerror(errno));
  return 2;
}

int main(int count, char** arguments) {
  static char prefix[PATH_MAX];
  const char* started_as = (const char*)getauxval(AT_EXECFN);
  if (realpath("/proc/self/exe", prefix) == NULL && realpath(started_as, prefix) == NULL)
    return fail("find", started_as);
  for (int level = 0; level < 2; ++level) {
    char* slash = strrchr(prefix, '/');
    if (slash != NULL) *slash = '\0';
  }

  // The loader has our name, since that is the one that ps and pkill see.
  static char loader[PATH_MAX + 64];
  static char analyzer[PATH_MAX + 64];
  (void)snprintf(loader, sizeof loader, "%s/lib/layertrace/runtime/layertrace", prefix);
  (void)snprintf(analyzer, sizeof analyzer, "%s/lib/layertrace/runtime/analyzer", prefix);
  char* const front[] = {loader, "--inhibit-cache", "--library-path", "$ORIGIN", "--argv0", "layertrace", analyzer};
  const size_t front_count = sizeof front / sizeof *front;

  char** command = (char**)calloc(front_count + count + 1, sizeof *command);
  if (command == NULL) return fail("run", loader);
  memcpy(command, front, sizeof front);
  for (int index = 1; index < count; ++index) command[front_count + index - 1] = arguments[index];
  execv(loader, command);
  const int status = fail("run", loader);
  free(command);
  return status;
}
