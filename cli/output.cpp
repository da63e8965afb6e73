#include "cli/output.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "reports/render/live.hpp"
#include "reports/render/text.hpp"

namespace rigcheck {
namespace {

std::optional<winsize> terminal(int stream) {
  winsize size{};
  return ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col >= 20 && environment("TERM") != "dumb"
             ? std::optional(size)
             : std::nullopt;
}

std::string coloured(std::string_view text, int colour) {
  return environment("NO_COLOR").empty() ? fmt::format("\x1b[1;{}m{}\x1b[0m", colour, text) : std::string(text);
}

// A pager that has stopped reading must not hold up the scheduler.
bool write_if_ready(std::string_view text) {
  pollfd error{.fd = STDERR_FILENO, .events = POLLOUT};
  return poll(&error, 1, 0) == 1 && error.revents == POLLOUT && write_fully(STDERR_FILENO, text);
}

}  // namespace

void print(std::string_view text) { checked(write_fully(STDOUT_FILENO, text) ? 0 : -1, "write to standard output"); }

void print_text(std::string_view text) {
  const auto size = terminal(STDOUT_FILENO);
  std::string fitted = size ? wrapped(text, size->ws_col) : std::string(text);
  for (const auto& [word, colour] :
       {std::pair<std::string_view, int>("PASS", 32), {"FAIL", 31}, {"INCONCLUSIVE", 33}}) {
    if (size && fitted.starts_with(word)) {
      fitted.replace(0, word.size(), coloured(word, colour));
    }
  }
  print(fitted);
}

void complain(std::string_view message) {
  static_cast<void>(write_fully(STDERR_FILENO, fmt::format("rigcheck: {}\n", printable(message))));
}

std::string LiveView::erasure() const { return drawn_ == 0 ? "" : fmt::format("\r\x1b[{}A\x1b[J", drawn_); }

void LiveView::show(const Analysis& analysis, const Progress& progress) {
  if (const auto size = terminal(STDERR_FILENO)) {
    Lines lines = live_lines(analysis, progress);
    lines.resize(std::min<std::size_t>(lines.size(), std::max(2, size->ws_row - 1)));
    std::string text = erasure();
    for (const std::string& line : lines) {
      const std::string fitted = shortened(line, std::min<int>(size->ws_col, 80) - 1);
      text += (line.starts_with("  !") ? coloured(fitted, 31) : fitted) + '\n';
    }
    drawn_ = write_if_ready(text) ? lines.size() : drawn_;
    return;
  }
  const std::tuple part(progress.stage, progress.seconds > Seconds{}, analysis.error_count() > 0);
  const Seconds every = std::clamp<Seconds>(analysis.start().plan.duration() / 100, 10s, 5min);
  if (std::exchange(last_part_, part) != part || monotonic_now() - last_shown_ >= every) {
    last_shown_ = monotonic_now();
    write_if_ready(progress_line(analysis, progress) + '\n');
  }
}

void LiveView::clear() {
  write_if_ready(erasure());
  drawn_ = 0;
}

}  // namespace rigcheck
