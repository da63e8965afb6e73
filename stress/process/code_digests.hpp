// Digests of the code and constants of rigcheck and its libraries, as the disk has them. All processes share one copy
// of those in RAM, so a bit that flips there makes them all go wrong alike, just as a bug would.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "common/handles.hpp"

namespace rigcheck {

// Words of a loaded file that the loader does not change.
struct CodeSegment {
  std::string path;
  Bytes offset = 0;  // in the file
  std::span<const std::uint64_t> words;

  [[nodiscard]] std::size_t pages() const;
  // Its words within one page.
  [[nodiscard]] std::span<const std::uint64_t> page(std::size_t index) const;
};

std::vector<CodeSegment> loaded_code();

// If one word is wrong, the parity gives its bits and the sum its position.
struct PageDigest {
  std::uint64_t parity = 0;
  std::uint64_t sum = 0;
  bool operator==(const PageDigest&) const = default;
};

// It calls no library, since any of them may be the damaged one.
PageDigest page_digest(std::span<const std::uint64_t> words);
std::uint64_t page_digest_term(std::uint64_t word, std::size_t position);

// A shared file of the digests of all that the scheduler has loaded.
class CodeDigests {
 public:
  // A thread fills it in, because that waits for the disk.
  static Fd create();
  explicit CodeDigests(int file);

  [[nodiscard]] bool ready() const;
  // Empty if the scheduler has not loaded that file, as after an upgrade during the run.
  [[nodiscard]] std::span<const PageDigest> of(const CodeSegment& segment, std::uint64_t file_id) const;

  // Tells a file from one that has taken its name.
  static std::uint64_t file_id(const std::string& path);

 private:
  struct Header;

  void fill(const std::vector<CodeSegment>& segments) const;
  [[nodiscard]] Header& header() const;
  [[nodiscard]] std::span<PageDigest> digests() const;

  Mapping mapping_;
};

}  // namespace rigcheck
