#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/handles.hpp"
#include "reports/triage/triage.hpp"
#include "stress/process/signals.hpp"

namespace rigcheck {

// One of a command's output streams. Where ours is a terminal it gets one too, or it would buffer and drop colours.
class RelayedStream {
 public:
  explicit RelayedStream(int target);

  [[nodiscard]] int ours() const { return ours_.get(); }
  Fd give_away() { return std::move(theirs_); }

  void follow_size() const;

  // If nobody reads any more, it closes, and the command learns that as it would have without us.
  bool pass_on();

  void tell(Triage& triage, const char* name) const;

 private:
  int target_;
  Fd ours_;
  Fd theirs_;
  std::string buffer_ = std::string(64_KiB, '\0');
  std::string kept_;
  std::uint64_t lines_dropped_ = 0;
};

// Runs a command with this process's input and signals, passes its output on, and keeps the end of that.
// Create it before any thread.
class Relay {
 public:
  explicit Relay(int output);

  void start(std::span<const std::string> command);

  // Waits a moment for the command or `files`. Returns the status from waitpid, once there is one.
  std::optional<int> turn(std::vector<int> files);

  void tell(Triage& triage) const;

 private:
  std::array<RelayedStream, 2> streams_;
  Signals signals_{{SIGCHLD, SIGWINCH, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}};
  pid_t pid_ = 0;
};

}  // namespace rigcheck
