#include "common/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <deque>
#include "common/errors.hpp"
#include "common/handles.hpp"
#include "common/text.hpp"

namespace rigcheck {

std::optional<std::size_t> read_fully(int file, std::span<std::byte> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file, buffer.data() + filled, buffer.size() - filled));
    if (count < 0) {
      return {};
    }
    if (count == 0) {
      break;
    }
    filled += count;
  }
  return filled;
}

std::optional<std::string> read_file(const Path& path, Bytes limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) {
    return {};
  }
  std::string text;
  for (std::size_t filled = 0; filled == text.size() && filled < limit;) {
    text.resize(std::min(limit, (2 * filled) + kPageSize));
    const auto count = read_fully(file.get(), std::as_writable_bytes(std::span(text)).subspan(filled));
    if (!count) {
      return {};
    }
    filled += *count;
    if (filled < text.size()) {
      text.resize(filled);
      break;
    }
  }
  return text;
}

std::string read_input(const Path& path, Bytes limit) {
  const auto text = read_file(path, limit + 1);
  if (!text) {
    throw InputError(fmt::format("{}: {}", path.string(), error_text(errno)));
  }
  if (text->size() > limit) {
    throw InputError(fmt::format("{}: larger than the limit of {}", path.string(), format_bytes(limit)));
  }
  return *text;
}

bool write_fully(int file, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file, bytes.data(), bytes.size()));
    if (count < 0) {
      return false;
    }
    bytes = bytes.subspan(count);
  }
  return true;
}

void write_new_file(const Path& path, std::span<const std::byte> bytes) {
  const std::string action = "write " + path.string();
  const Fd file(checked(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644), action));
  if (!write_fully(file.get(), bytes)) {
    const std::string reason = error_text(errno);
    unlink(path.c_str());
    throw Obstacle(fmt::format("cannot {}: {}", action, reason));
  }
}

void replace_file(const Path& path, std::string_view text) {
  const Path fresh = fmt::format("{}.{}.new", path.string(), getpid());
  write_new_file(fresh, std::as_bytes(std::span(text)));
  if (rename(fresh.c_str(), path.c_str()) != 0) {
    const std::string reason = error_text(errno);
    unlink(fresh.c_str());
    throw Obstacle(fmt::format("cannot write {}: {}", path.string(), reason));
  }
}

void require_trusted_path(const Path& path) {
  constexpr int kMostLinks = 40;
  std::deque<Path> rest(path.begin(), path.end());
  Path walked;
  for (int links = 0; !rest.empty() && links < kMostLinks;) {
    walked /= rest.front();
    rest.pop_front();
    struct stat status{};
    if (lstat(walked.c_str(), &status) != 0 || !S_ISLNK(status.st_mode)) {
      continue;
    }
    // Under sudo, the user's own links are not another's.
    if (status.st_uid != 0 && status.st_uid != geteuid() && std::to_string(status.st_uid) != environment("SUDO_UID")) {
      throw InputError(
          fmt::format("{} is a link that belongs to another user; name the real folder with --out", walked.string()));
    }
    const Path target = std::filesystem::read_symlink(walked);
    rest.insert(rest.begin(), target.begin(), target.end());
    walked = walked.parent_path();
    ++links;
  }
}

}  // namespace rigcheck
