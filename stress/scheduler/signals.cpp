#include "stress/scheduler/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "common/errors.hpp"

namespace rigcheck {

Signals::Signals() {
  sigset_t taken;
  sigemptyset(&taken);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD}) {
    sigaddset(&taken, signal);
  }
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) {  // under nohup, closing the terminal must not end the run
    sigaddset(&taken, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &taken, nullptr);
  file_ = Fd(checked(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
}

std::optional<int> Signals::take_interrupt() const {
  std::optional<int> interrupt;
  for (signalfd_siginfo info{}; read(file_.get(), &info, sizeof info) > 0;) {
    if (info.ssi_signo != SIGCHLD) {
      interrupt = static_cast<int>(info.ssi_signo);
    }
  }
  return interrupt;
}

}  // namespace rigcheck
