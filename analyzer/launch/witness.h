#pragma once

#include <csignal>

namespace layertrace::launch {

/// A signal does not tell whether it was sent to this process or to its whole group, the traced program included.
/// So a child that nobody signals by its own pid stands by, and says whether it got the signal too.
class Witness {
 public:
  /// Block the signals first.
  Witness();
  ~Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  /// Each sighting answers once. False if it is not there to say.
  bool also_got(const siginfo_t& signal);

 private:
  void dismiss();

  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace layertrace::launch
