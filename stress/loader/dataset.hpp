#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/digest.hpp"
#include "common/files.hpp"

namespace rigcheck {

using SampleId = std::uint32_t;

// The files under a folder, at any depth and through links. Nothing is opened: what is an image shows when it is read.
class Dataset {
 public:
  // `generated` says that nobody else touches the files. Throws Obstacle.
  Dataset(const Path& folder, bool generated, const std::function<void()>& beat);

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::string path(SampleId sample) const;
  [[nodiscard]] bool path_is_intact(SampleId sample, std::string_view path) const {
    return digest(path) == entries_[sample].digest;
  }

  [[nodiscard]] bool generated() const { return generated_; }
  // Whether the file, a link to it, or a folder above it has changed since shortly before the listing.
  [[nodiscard]] bool may_have_moved(SampleId sample) const;

  // Entries that are neither file nor folder, or could not be looked at.
  [[nodiscard]] const std::string& example_passed_over() const { return example_passed_over_; }
  [[nodiscard]] std::uint64_t passed_over() const { return passed_over_; }

 private:
  struct Entry {
    std::uint64_t name = 0;  // offset in names_
    std::uint32_t folder = 0;
    Digest digest = 0;  // of the whole path
  };

  void list_folder(std::uint32_t index, const std::function<void()>& beat);
  void pass_over(const std::string& path);

  bool generated_;
  double listed_at_;
  std::vector<std::string> folders_;
  std::string names_;
  std::vector<Entry> entries_;
  std::string example_passed_over_;
  std::uint64_t passed_over_ = 0;
};

// File times are coarse, so a change this close to a read may leave no trace in them.
constexpr double kTimestampSlack = 2;

// False for NFS, FUSE and their like, where a file can change or vanish before this machine's view of its times does.
bool on_local_disk(const std::string& path);

}  // namespace rigcheck
