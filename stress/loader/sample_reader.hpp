#pragma once

#include "stress/loader/dataset.hpp"
#include "stress/loader/transform.hpp"

namespace rigcheck {

enum class Outcome : std::uint8_t {
  kImage,
  kUndecodable,  // it begins like an image, but is cut short, damaged or too large
  kNotAnImage,
  kUnreadable,
  kMissing,
  kChanging,   // while it was being read
  kWrongPath,  // in memory
};

// What came of loading one sample once: a digest after every step.
struct Observation {
  SampleId sample = 0;
  int cpu = 0;
  Outcome outcome = Outcome::kImage;
  bool found_on_retry = false;
  bool edit_would_show = false;  // old enough that an edit would have changed `identity`
  Digest identity = 0;           // inode, size and times
  Bytes size = 0;
  Digest file = 0;
  Digest pixels = 0;
  Digest tensor = 0;
};

// Opens, reads, decodes and transforms samples. The crop depends only on the seed and the sample.
class SampleReader {
 public:
  enum class Cache : std::uint8_t { kUse, kDropAfter, kBypass };

  SampleReader(Context& context, const Dataset& dataset, std::uint64_t seed)
      : context_(context), dataset_(dataset), seed_(seed), transform_(context) {}

  Observation load(SampleId sample, Cache cache = Cache::kUse);
  // The same up to the digest of the file.
  Observation read_only(SampleId sample, Cache cache = Cache::kUse);
  [[nodiscard]] std::span<std::byte> tensor() { return transform_.tensor(); }  // of the last image

 private:
  Outcome read(Observation& seen, Cache cache);
  Outcome read_open_file(int file, Observation& seen, Cache cache);

  Context& context_;
  const Dataset& dataset_;
  std::uint64_t seed_;
  std::vector<std::byte> buffer_;
  Transform transform_;
};

}  // namespace rigcheck
