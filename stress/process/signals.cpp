#include "stress/process/signals.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>

#include "common/errors.hpp"

namespace rigcheck {

Signals::Signals(const std::vector<int>& taken) {
  const sigset_t set = signal_set(taken);
  pthread_sigmask(SIG_BLOCK, &set, &mask_before_);
  file_ = Fd(checked(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
}

std::optional<signalfd_siginfo> Signals::take() const {
  signalfd_siginfo info{};
  return read(file_.get(), &info, sizeof info) > 0 ? std::optional(info) : std::nullopt;
}

sigset_t signal_set(const std::vector<int>& signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) {
    sigaddset(&set, signal);
  }
  return set;
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name == nullptr ? fmt::format("signal {}", signal) : fmt::format("SIG{}", name);
}

}  // namespace rigcheck
