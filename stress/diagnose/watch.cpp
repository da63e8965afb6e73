#include "stress/diagnose/watch.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <pty.h>

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "probes/kernel_log.hpp"
#include "reports/render/wording.hpp"
#include "stress/monitors/monitors.hpp"
#include "stress/scheduler/guardian.hpp"
#include "stress/scheduler/recorder.hpp"
#include "stress/worker/mourning.hpp"
#include "stress/worker/spawn.hpp"

namespace rigcheck {
namespace {

constexpr Bytes kKeptOutput = 4_MiB;  // of each stream; only a death makes it worth reading

// One of the command's output streams. Where ours is a terminal it gets one too, or it would buffer and drop colours.
class Stream {
 public:
  explicit Stream(int target) : target_(target) {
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

  [[nodiscard]] int ours() const { return ours_.get(); }
  Fd give_away() { return std::move(theirs_); }
  [[nodiscard]] const std::string& kept() const { return kept_; }
  [[nodiscard]] std::uint64_t lines_dropped() const { return lines_dropped_; }

  void follow_size() const {
    if (winsize size{}; ioctl(target_, TIOCGWINSZ, &size) == 0) {
      ioctl(ours(), TIOCSWINSZ, &size);
    }
  }

  // If nobody reads any more, it closes, and the command learns that as it would have without us.
  bool pass_on() {
    if (readable(std::array{ours()}, 0s).empty()) {
      return false;
    }
    const ssize_t count = read(ours(), buffer_.data(), buffer_.size());
    const std::string_view text(buffer_.data(), std::max<ssize_t>(count, 0));
    if (text.empty() || !write_fully(target_, text)) {
      ours_ = Fd();
    }
    kept_ += text;
    if (kept_.size() > 2 * kKeptOutput) {
      lines_dropped_ += std::count(kept_.begin(), kept_.end() - kKeptOutput, '\n');
      kept_.erase(0, kept_.size() - kKeptOutput);
    }
    return !text.empty();
  }

 private:
  int target_;
  Fd ours_;
  Fd theirs_;
  std::string buffer_ = std::string(64_KiB, '\0');
  std::string kept_;
  std::uint64_t lines_dropped_ = 0;
};

// The command inherits the mask and the ignored signals that we were started with.
pid_t start_command(std::span<const std::string> command, const sigset_t& mask, const Fd& output, const Fd& errors) {
  std::vector<std::string> words(command.begin(), command.end());
  const std::vector<char*> argv = argv_of(words);
  const pid_t pid = checked(fork(), "start the command");
  if (pid == 0) {
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    static_cast<void>(signal(SIGPIPE, SIG_DFL));
    static_cast<void>(signal(SIGXFSZ, SIG_DFL));
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    execvp(argv.front(), argv.data());
    const int error = errno;
    static_cast<void>(write_fully(
        STDERR_FILENO, fmt::format("rigcheck: cannot run {}: {}\n", quote(words.front()), error_text(error))));
    _exit(error == ENOENT ? 127 : 126);
  }
  return pid;
}

class Relay {
 public:
  explicit Relay(int output) : streams_{Stream(output), Stream(STDERR_FILENO)} {
    sigset_t taken;
    sigemptyset(&taken);
    for (const int signal : {SIGCHLD, SIGWINCH, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) {
      sigaddset(&taken, signal);
    }
    pthread_sigmask(SIG_BLOCK, &taken, &mask_);
    signals_ = Fd(checked(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals"));
  }

  void start(std::span<const std::string> command) {
    pid_ = start_command(command, mask_, streams_[0].give_away(), streams_[1].give_away());
  }

  // Returns the status from waitpid, once there is one.
  std::optional<int> turn(std::vector<int> files) {
    files.insert(files.end(), {signals_.get(), streams_[0].ours(), streams_[1].ours()});
    readable(files, 2s);
    std::ranges::for_each(streams_, &Stream::pass_on);
    for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
      std::ranges::for_each(streams_, &Stream::follow_size);
      // What the terminal sends reaches the command by itself.
      if (info.ssi_signo != SIGCHLD && (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGWINCH)) {
        kill(pid_, static_cast<int>(info.ssi_signo));
      }
    }
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) != pid_) {
      return {};
    }
    // Its children may hold the streams open for good, so only what is there now is passed on.
    for (int rounds = 0; rounds < 1000 && std::ranges::count_if(streams_, &Stream::pass_on) > 0; ++rounds) {
    }
    return status;
  }

  void tell(Triage& triage) const {
    for (const auto& [name, stream] :
         {std::pair("standard output", streams_.data()), {"standard error", &streams_[1]}}) {
      triage.begin(name, stream->lines_dropped());
      triage.feed(stream->kept());
    }
  }

 private:
  std::array<Stream, 2> streams_;
  sigset_t mask_{};
  Fd signals_;
  pid_t pid_ = 0;
};

// What the kernel said and did in the last minute or two. Anything earlier has not killed the command.
class KernelsSide {
 public:
  [[nodiscard]] bool readable() const { return log_.readable(); }

  void keep_up() {
    if (monotonic_now() > turned_ + 1min) {
      turned_ = monotonic_now();
      older_ = std::exchange(newer_, {.oom_kills = oom_kills(root_)});
    }
    log_.read([&](std::string_view text) { newer_.text += text; });
  }

  void tell(Triage& triage) {
    keep_up();
    triage.begin("the kernel's log");
    triage.feed(older_.text + newer_.text);
    if (oom_kills(root_) > older_.oom_kills) {
      triage.add({.cause = Cause::kResource,
                  .weight = Weight::kLikely,
                  .component = "oom",
                  .meaning = "the kernel killed a process for lack of memory",
                  .text = "oom_kill in /proc/vmstat went up"});
    }
  }

 private:
  struct Minute {
    std::string text;
    std::uint64_t oom_kills = 0;  // at its start
  };

  SystemRoot root_ = SystemRoot::from_environment();
  KernelLog log_{root_, KernelLog::From::kNow};
  Minute newer_{.oom_kills = oom_kills(root_)};
  Minute older_ = newer_;
  Seconds turned_ = monotonic_now();
};

void add_outcome(Triage& triage, const Report& report, int status) {
  triage.begin("the monitors");
  for (const Fault& fault : report.errors) {
    triage.add({.cause = Cause::kHardware,
                .weight = Weight::kCertain,
                .component = fault.gpu ? "gpu" : fault.component,
                .meaning = fault.detail,
                .text = describe(fault)});
  }
  triage.begin("the command");
  const std::string text = WIFSIGNALED(status) ? "it was ended by " + signal_name(WTERMSIG(status))
                                               : fmt::format("it exited with status {}", WEXITSTATUS(status));
  if (status != 0) {
    triage.add({.cause = Cause::kUndetermined,
                .weight = Weight::kWake,
                .meaning = "the command failed, and nothing says why",
                .text = text});
  }
}

}  // namespace

Watched watch_command(std::span<const std::string> command, const RunStart& start, Fd journal, int output) {
  const Guardian guardian(journal.get(), {});
  Relay relay(output);
  KernelsSide kernel;
  Recorder recorder(std::move(journal));
  recorder.record(start);
  std::vector<GpuId> gpus;
  std::ranges::transform(start.machine.gpu.gpus, std::back_inserter(gpus), &Gpu::id);
  Monitors monitors(gpus, [&](const Record& record) { recorder.record_from_stage(record, {}); });
  relay.start(command);

  std::optional<int> status;
  for (Seconds next_beat{}; !(status = relay.turn(monitors.sockets()));) {
    monitors.drain();
    if (monotonic_now() > next_beat) {
      next_beat = monotonic_now() + 10s;
      recorder.record(Reading{.time = unix_now()});
      kernel.keep_up();
    }
  }
  monitors.finish(2s);
  Watched watched{.status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status),
                  .report = recorder.close()};

  Triage triage;
  if (*status != 0) {
    relay.tell(triage);
    kernel.tell(triage);
  }
  add_outcome(triage, watched.report, *status);
  watched.finding = triage.finish();
  // The usual advice is to add the kernel's side, which this has done if it could.
  if (watched.finding.cause == Cause::kUndetermined) {
    watched.finding.next_steps = {kernel.readable()
                                      ? "the kernel and the monitors saw no hardware error; run it again, with `python "
                                        "-X faulthandler`: a crash at the same place each time is software"
                                      : "add the kernel's side, which needs root: `sudo rigcheck triage`",
                                  watched.finding.next_steps.back()};
  }
  return watched;
}

}  // namespace rigcheck
