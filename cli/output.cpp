#include "cli/output.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "reports/render/text.hpp"

namespace rigcheck {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr Seconds kPlainLineEvery = 10s;

// A pager that has stopped reading must not hold up the scheduler.
void write_if_ready(std::string_view text) {
  pollfd error{.fd = STDERR_FILENO, .events = POLLOUT};
  if (poll(&error, 1, 0) == 1 && error.revents == POLLOUT) {
    static_cast<void>(write_fully(STDERR_FILENO, text));
  }
}

}  // namespace

void print(std::string_view text) { checked(write_fully(STDOUT_FILENO, text) ? 0 : -1, "write to standard output"); }

void complain(std::string_view message) {
  static_cast<void>(write_fully(STDERR_FILENO, fmt::format("rigcheck: {}\n", printable(message))));
}

void ProgressLine::show(const Plan& plan, const Progress& progress, std::uint64_t errors) {
  const std::string line = progress_text(plan, progress, errors);
  const std::pair part(progress.stage, progress.seconds > Seconds{});
  if (winsize terminal{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 1) {
    write_if_ready(std::string(kEraseLine) + line.substr(0, terminal.ws_col - 1));
    drawn_ = true;
  } else if (std::exchange(last_part_, part) != part || monotonic_now() - last_shown_ >= kPlainLineEvery) {
    last_shown_ = monotonic_now();
    write_if_ready(line + '\n');
  }
}

void ProgressLine::clear() {
  if (std::exchange(drawn_, false)) {
    write_if_ready(kEraseLine);
  }
}

}  // namespace rigcheck
