#include "stress/watch/relay.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "common/errors.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "stress/process/socket.hpp"
#include "stress/process/spawn.hpp"

namespace rigcheck {

RelayedStream::RelayedStream(int target) : target_(target) {
  std::array<int, 2> ends{};
  if (termios mode{}; tcgetattr(target, &mode) == 0) {
    mode.c_oflag &= ~static_cast<tcflag_t>(OPOST);  // our own terminal does that
    checked(openpty(ends.data(), &ends[1], nullptr, &mode, nullptr), "open a terminal");
  } else {
    checked(pipe(ends.data()), "open a pipe");
  }
  ours_ = Fd(ends[0]);
  theirs_ = Fd(ends[1]);
  fcntl(ends[0], F_SETFD, FD_CLOEXEC);
  fcntl(ends[1], F_SETFD, FD_CLOEXEC);
  follow_size();
}

void RelayedStream::follow_size() const {
  if (winsize size{}; ioctl(target_, TIOCGWINSZ, &size) == 0) {
    ioctl(ours(), TIOCSWINSZ, &size);
  }
}

bool RelayedStream::pass_on() {
  constexpr Bytes kKept = 4_MiB;  // only a death makes it worth reading
  if (readable(std::array{ours()}, 0s).empty()) {
    return false;
  }
  const ssize_t count = read(ours(), buffer_.data(), buffer_.size());
  const std::string_view text(buffer_.data(), std::max<ssize_t>(count, 0));
  if (text.empty() || !write_fully(target_, text)) {
    ours_ = Fd();
  }
  kept_ += text;
  if (kept_.size() > 2 * kKept) {
    lines_dropped_ += std::count(kept_.begin(), kept_.end() - kKept, '\n');
    kept_.erase(0, kept_.size() - kKept);
  }
  return !text.empty();
}

void RelayedStream::tell(Triage& triage, const char* name) const {
  triage.begin(name, lines_dropped_);
  triage.feed(kept_);
}

Relay::Relay(int output) : streams_{RelayedStream(output), RelayedStream(STDERR_FILENO)} {}

// The command inherits the mask and the ignored signals that we were started with.
void Relay::start(std::span<const std::string> command) {
  std::vector<std::string> words(command.begin(), command.end());
  const std::vector<char*> argv = argv_of(words);
  const Fd output = streams_[0].give_away();
  const Fd errors = streams_[1].give_away();
  pid_ = checked(fork(), "start the command");
  if (pid_ == 0) {
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    static_cast<void>(signal(SIGPIPE, SIG_DFL));
    static_cast<void>(signal(SIGXFSZ, SIG_DFL));
    pthread_sigmask(SIG_SETMASK, &signals_.mask_before(), nullptr);
    execvp(argv.front(), argv.data());
    const int error = errno;
    static_cast<void>(write_fully(
        STDERR_FILENO, fmt::format("rigcheck: cannot run {}: {}\n", quote(words.front()), error_text(error))));
    _exit(error == ENOENT ? 127 : 126);
  }
}

std::optional<int> Relay::turn(std::vector<int> files) {
  files.insert(files.end(), {signals_.file(), streams_[0].ours(), streams_[1].ours()});
  readable(files, 2s);
  std::ranges::for_each(streams_, &RelayedStream::pass_on);
  while (const auto info = signals_.take()) {
    std::ranges::for_each(streams_, &RelayedStream::follow_size);
    // What the terminal sends reaches the command by itself.
    if (info->ssi_signo != SIGCHLD && (info->ssi_code != SI_KERNEL || info->ssi_signo == SIGWINCH)) {
      kill(pid_, static_cast<int>(info->ssi_signo));
    }
  }
  int status = 0;
  if (waitpid(pid_, &status, WNOHANG) != pid_) {
    return {};
  }
  // Its children may hold the streams open for good, so only what is there now is passed on.
  for (int rounds = 0; rounds < 1000 && std::ranges::count_if(streams_, &RelayedStream::pass_on) > 0; ++rounds) {
  }
  return status;
}

void Relay::tell(Triage& triage) const {
  streams_[0].tell(triage, "standard output");
  streams_[1].tell(triage, "standard error");
}

}  // namespace rigcheck
