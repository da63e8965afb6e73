#include "stress/loader/dataset.hpp"

#include <dirent.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <memory>
#include <set>

#include "common/errors.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

constexpr std::size_t kMostFiles = 50'000'000;

struct CloseFolder {
  void operator()(DIR* folder) const { closedir(folder); }
};

// A stat for each of a million files would take longer than all the rest, so only links get one.
unsigned type_behind(const std::string& path, unsigned char listed) {
  struct stat status{};
  if (listed != DT_LNK && listed != DT_UNKNOWN) {
    return listed;
  }
  return stat(path.c_str(), &status) == 0 ? IFTODT(status.st_mode) : unsigned{DT_UNKNOWN};
}

}  // namespace

Dataset::Dataset(const Path& folder, bool generated, const std::function<void()>& beat)
    : generated_(generated), listed_at_(unix_now()), folders_{std::filesystem::canonical(folder)} {
  std::set<std::pair<dev_t, ino_t>> visited;  // links can form loops
  for (std::uint32_t index = 0; index < folders_.size(); ++index) {
    struct stat status{};
    if (stat(folders_[index].c_str(), &status) == 0 && visited.emplace(status.st_dev, status.st_ino).second) {
      list_folder(index, beat);
    }
  }
}

void Dataset::list_folder(std::uint32_t index, const std::function<void()>& beat) {
  const std::string folder = folders_[index] + '/';
  const std::unique_ptr<DIR, CloseFolder> listing(opendir(folder.c_str()));
  if (!listing) {
    pass_over(folder);
    return;
  }
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the stream is this call's own
  for (std::size_t count = 0; const dirent* entry = readdir(listing.get()); ++count) {
    const std::string_view name = static_cast<const char*>(entry->d_name);
    if (count % 64 == 0) {
      beat();
    }
    if (name == "." || name == "..") {
      continue;
    }
    const std::string path = folder + std::string(name);
    const unsigned type = type_behind(path, entry->d_type);
    if (type == DT_REG) {
      entries_.push_back({.name = names_.size(), .folder = index, .digest = digest(path)});
      names_.append(name).push_back('\0');
    } else if (type == DT_DIR) {
      folders_.push_back(path);
    } else {
      pass_over(path);
    }
    if (entries_.size() > kMostFiles) {
      throw Obstacle(fmt::format("the data set has over {} files; choose a folder inside it", kMostFiles));
    }
  }
}

void Dataset::pass_over(const std::string& path) {
  if (passed_over_++ == 0) {
    example_passed_over_ = path;
  }
}

std::string Dataset::path(SampleId sample) const {
  return folders_[entries_[sample].folder] + '/' + &names_[entries_[sample].name];
}

bool Dataset::may_have_moved(SampleId sample) const {
  const auto changed = [&](const Path& path) {
    struct stat status{};
    return lstat(path.c_str(), &status) != 0 ||
           static_cast<double>(status.st_ctim.tv_sec) > listed_at_ - kTimestampSlack;
  };
  const Path file = path(sample);
  std::error_code gone;
  const Path target = std::filesystem::canonical(file, gone);
  bool moved = changed(target) || changed(target.parent_path()) || !on_local_disk(file);
  for (Path above = file; !moved && above.native().size() >= folders_.front().size() && above.has_relative_path();
       above = above.parent_path()) {
    moved = changed(above);
  }
  return moved && !generated_;
}

bool on_local_disk(const std::string& path) {
  constexpr long kZfs = 0x2fc12fc1;
  constexpr std::array<long, 8> kLocal{EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC,
                                       TMPFS_MAGIC,      SQUASHFS_MAGIC,  OVERLAYFS_SUPER_MAGIC, kZfs};
  struct statfs status{};
  return statfs(path.c_str(), &status) == 0 && contains(kLocal, status.f_type);
}

}  // namespace rigcheck
