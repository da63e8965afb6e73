#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "common/files.hpp"
#include "common/handles.hpp"

namespace rigcheck {

// An open folder. What is written through it lands in it, whatever another user does to the path that led there.
class Folder {
 public:
  Folder() = default;
  Folder(Fd file, Path name);

  // These throw InputError if the path leads through a link that another user owns, and could have planted.
  static Folder open(const Path& path);
  static Folder create(const Path& path);  // with those above it, where they are missing
  [[nodiscard]] Folder inner(const Path& name) const;

  explicit operator bool() const { return file_ != nullptr; }
  [[nodiscard]] int file() const { return file_->get(); }
  [[nodiscard]] const Path& name() const { return name_; }  // to show
  [[nodiscard]] Path at(const Path& entry) const;           // to open, in this process and its forks

  // False once it has been moved or deleted, or its disk unmounted.
  [[nodiscard]] bool is_in_place() const;

  // Writes a file that must not exist yet, and leaves none if that fails. Throws Obstacle.
  void write_new(const Path& entry, std::span<const std::byte> bytes) const;

  // The same in place of an older one, which stays if that fails. A link there is replaced, not followed.
  void replace(const Path& entry, std::string_view text) const;

 private:
  std::shared_ptr<const Fd> file_;
  Path name_;
};

}  // namespace rigcheck
