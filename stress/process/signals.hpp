#pragma once

#include <sys/signalfd.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "common/handles.hpp"

namespace rigcheck {

// Turns signals into a readable descriptor. Create it before any thread.
class Signals {
 public:
  explicit Signals(const std::vector<int>& taken);

  [[nodiscard]] int file() const { return file_.get(); }
  [[nodiscard]] const sigset_t& mask_before() const { return mask_before_; }

  // The next one that is pending.
  [[nodiscard]] std::optional<signalfd_siginfo> take() const;

 private:
  sigset_t mask_before_{};
  Fd file_;
};

// What the kernel raises for an instruction that cannot run, and abort(), which glibc calls on finding the heap
// corrupt.
inline constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};

sigset_t signal_set(const std::vector<int>& signals);

std::string signal_name(int signal);

}  // namespace rigcheck
