#include "common/folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <deque>

#include "common/errors.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

constexpr int kMostLinks = 40;

[[noreturn]] void refuse(const Path& name, int error) {
  const std::string message = fmt::format("cannot use {}: {}", name.string(), error_text(error));
  if (error == ENOSPC || error == EDQUOT) {
    throw Obstacle(message);
  }
  throw InputError(message + "; choose another folder with --out");
}

// Owner and text come from one open link, so it cannot be swapped between the two.
Path trusted_target(int parent, const Path& entry, const Path& name) {
  const Fd link(openat(parent, entry.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  std::array<char, PATH_MAX> target{};
  struct stat status{};
  if (fstat(link.get(), &status) != 0 || readlinkat(link.get(), "", target.data(), target.size() - 1) < 0) {
    refuse(name, ENOTDIR);
  }
  // Under sudo, the user's own links are not another's.
  if (status.st_uid != 0 && status.st_uid != geteuid() && std::to_string(status.st_uid) != environment("SUDO_UID")) {
    throw InputError(fmt::format("{} leads through a link that belongs to another user; name the real folder instead",
                                 name.string()));
  }
  return target.data();
}

// A step at a time, so that the kernel follows no link by itself.
Folder walk(int start, const Path& path, const Path& name, bool create) {
  std::deque<Path> rest(path.begin(), path.end());
  Fd here;
  for (int links = 0; !rest.empty();) {
    const Path entry = rest.front().empty() ? "." : rest.front();
    rest.pop_front();
    const int parent = here ? here.get() : start;
    const auto step = [&] { return Fd(openat(parent, entry.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)); };
    Fd next = step();
    if (!next && errno == ENOENT && create && (mkdirat(parent, entry.c_str(), 0777) == 0 || errno == EEXIST)) {
      next = step();
    }
    if (next) {
      here = std::move(next);
    } else if (errno == ENOTDIR && ++links < kMostLinks) {
      const Path target = trusted_target(parent, entry, name);
      rest.insert(rest.begin(), target.begin(), target.end());
    } else {
      refuse(name, links < kMostLinks ? errno : ELOOP);
    }
  }
  return {std::move(here), name};
}

}  // namespace

Folder::Folder(Fd file, Path name) : file_(std::make_shared<Fd>(std::move(file))), name_(std::move(name)) {}

Folder Folder::open(const Path& path) { return walk(AT_FDCWD, path, path, false); }

Folder Folder::create(const Path& path) { return walk(AT_FDCWD, path, path, true); }

Folder Folder::inner(const Path& name) const { return walk(file(), name, name_ / name, true); }

Path Folder::at(const Path& entry) const { return Path("/proc/self/fd") / std::to_string(file()) / entry; }

bool Folder::is_in_place() const {
  std::error_code gone;
  return std::filesystem::equivalent(name_, at("."), gone);
}

void Folder::write_new(const Path& entry, std::span<const std::byte> bytes) const {
  const std::string action = "write in " + name_.string();
  const Fd fresh(checked(openat(file(), entry.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644), action));
  if (!write_fully(fresh.get(), bytes)) {
    const std::string reason = error_text(errno);
    unlinkat(file(), entry.c_str(), 0);
    throw Obstacle(fmt::format("cannot {}: {}", action, reason));
  }
}

void Folder::replace(const Path& entry, std::string_view text) const {
  const Path fresh = fmt::format("{}.{}.new", entry.string(), getpid());
  write_new(fresh, std::as_bytes(std::span(text)));
  if (renameat(file(), fresh.c_str(), file(), entry.c_str()) != 0) {
    const std::string reason = error_text(errno);
    unlinkat(file(), fresh.c_str(), 0);
    throw Obstacle(fmt::format("cannot write {}: {}", (name_ / entry).string(), reason));
  }
}

}  // namespace rigcheck
