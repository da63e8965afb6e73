#include "cli/inherited_state.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace rigcheck {
namespace {

// Under OMP_PROC_BIND or OMP_PLACES, oneDNN's OpenMP library pins the process to one CPU as it loads. Only an entry in
// .preinit_array runs before that.
std::array<cpu_set_t, 8> g_affinity;
[[gnu::section(".preinit_array"), gnu::used]] void (*const kSaveAffinity)() = [] {
  sched_getaffinity(0, sizeof g_affinity, g_affinity.data());
};

}  // namespace

void reset_inherited_state() {
  sched_setaffinity(0, sizeof g_affinity, g_affinity.data());
  // If a standard stream is closed, the journal would get its number and with it the stream's text.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDONLY);  // NOLINT(android-cloexec-open): children need the number taken too
    }
  }
  static_cast<void>(signal(SIGPIPE, SIG_IGN));
  static_cast<void>(signal(SIGXFSZ, SIG_IGN));
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
}

}  // namespace rigcheck
