#include "probes/kernel_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "common/text.hpp"

namespace rigcheck {
namespace {

constexpr int kMostRecordsAtOnce = 20'000;

bool ask_journal(std::string_view boot, std::string_view options, const TakeText& take) {
  // An id can come from a stored run, so nothing else of it reaches the shell.
  std::string id(boot);
  if (id.empty() || id.find_first_not_of("0123456789abcdef-") != std::string::npos) {
    return false;
  }
  if (id.size() > 32) {
    std::erase(id, '-');
  }
  const std::string command =
      fmt::format("journalctl --quiet --no-pager --output=short-unix --boot={} {} 2>/dev/null", id, options);
  const auto close = [](FILE* stream) { pclose(stream); };
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds only a checked boot id and fixed options
  const std::unique_ptr<FILE, decltype(close)> output(popen(command.c_str(), "re"), close);
  std::array<char, 64_KiB> buffer{};
  bool any = false;
  for (std::size_t count = 0; output && (count = fread(buffer.data(), 1, buffer.size(), output.get())) > 0;
       any = true) {
    take({buffer.data(), count});
  }
  return any;
}

}  // namespace

KernelLog::KernelLog(const SystemRoot& root, From from)
    : file_(open(root.at("/dev/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (from == From::kNow) {
    lseek(file_.get(), 0, SEEK_END);
  }
}

bool KernelLog::read(const TakeText& take) const {
  bool whole = true;
  std::array<char, 8_KiB> record{};
  for (int records = 0; records < kMostRecordsAtOnce; ++records) {
    const ssize_t count = ::read(file_.get(), record.data(), record.size());
    if (count > 0) {
      take({record.data(), static_cast<std::size_t>(count)});
    } else if (count < 0 && errno == EPIPE) {
      whole = false;
    } else {
      break;
    }
  }
  return whole;
}

bool read_boot_log(std::string_view boot, const TakeText& take, double since) {
  return ask_journal(boot, fmt::format("--dmesg --since=@{:.0f}", std::max(since, 1.0)), take);
}

std::string last_journal_lines(std::string_view boot) {
  std::string lines;
  ask_journal(boot, "--lines=50", [&](std::string_view text) { lines += text; });
  return lines;
}

void read_pstore(const SystemRoot& root, double since, double until, const TakeText& take) {
  for (const char* folder : {"/sys/fs/pstore", "/var/lib/systemd/pstore"}) {
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             root.at(folder), std::filesystem::directory_options::skip_permission_denied, unreadable)) {
      struct stat status{};
      if (stat(entry.path().c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
          static_cast<double>(status.st_mtime + 1) >= since && static_cast<double>(status.st_mtime) <= until) {
        take(read_file(entry.path()).value_or("") + '\n');
      }
    }
  }
}

}  // namespace rigcheck
