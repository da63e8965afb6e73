#include "stress/loader/mismatch_cause.hpp"

namespace rigcheck {
namespace {

bool same_bytes(const Observation& one, const Observation& other) { return one.file == other.file; }

// Other workers may have read the same wrong bytes before this one's result came in.
Origin origin_of(const Observation& wrong) { return {Origin::Type::kFile, mix(wrong.sample, wrong.file)}; }

Fault wrong_read(const Observation& culprit) {
  return {.step = Step::kRead,
          .detail = "one read gave other bytes than the page cache and the disk hold",
          .cpu = culprit.cpu,
          .origin = origin_of(culprit)};
}

Fault wrong_in_cache(const Observation& cached) {
  return {.step = Step::kPageCache,
          .detail = "the cached copy of the file is wrong, and the disk's is right",
          .origin = origin_of(cached)};
}

Fault wrong_on_disk(const Observation& stored) {
  return {.step = Step::kDisk,
          .detail = "the disk gives other bytes than were read before, and the file was not modified",
          .origin = origin_of(stored)};
}

Finding bytes_differ(SampleReader& reader, const Dataset& dataset, const Observation& earlier, bool confirmed,
                     const Observation& later, const Observation& cached) {
  const Observation stored = reader.load(later.sample, SampleReader::Cache::kBypass);
  if (stored.identity != later.identity || stored.outcome > Outcome::kNotAnImage) {
    return {.truth = stored};
  }
  const bool stable = same_bytes(cached, stored);
  if (stable && same_bytes(stored, earlier) && later.edit_would_show) {
    return {wrong_read(later), stored};
  }
  if (!earlier.edit_would_show || !later.edit_would_show ||
      !(dataset.generated() || on_local_disk(dataset.path(later.sample)))) {
    return {.truth = stored};
  }
  if (stable && same_bytes(stored, later) && !confirmed) {
    return {wrong_read(earlier), stored};
  }
  if (!stable && same_bytes(stored, earlier)) {
    return {wrong_in_cache(cached), stored};
  }
  return {wrong_on_disk(stored), stored};
}

Finding results_differ(const Observation& earlier, bool confirmed, const Observation& later, const Observation& third) {
  const bool earlier_wrong = agree(third, later);
  if (earlier_wrong && confirmed) {
    return {Fault{.step = Step::kDigests, .detail = "two new results agree, and not with the remembered one"}, third};
  }
  const bool decoded_alike = earlier.outcome == later.outcome && earlier.pixels == later.pixels;
  return {Fault{.step = decoded_alike ? Step::kTransform : Step::kDecode,
                .detail = decoded_alike ? "the same pixels gave another tensor" : "the same bytes gave other pixels",
                .cpu = earlier_wrong ? earlier.cpu : later.cpu},
          earlier_wrong ? third : earlier};
}

}  // namespace

bool agree(const Observation& one, const Observation& other) {
  return one.outcome == other.outcome && same_bytes(one, other) && one.pixels == other.pixels &&
         one.tensor == other.tensor;
}

Fault find_cause_in_generated_file(SampleReader& reader, const Observation& seen, Digest right, bool confirmed) {
  const Observation cached = reader.read_only(seen.sample);
  if (cached.file == right) {
    return wrong_read(seen);
  }
  const Observation stored = reader.read_only(seen.sample, SampleReader::Cache::kBypass);
  if (stored.file == right) {
    return wrong_in_cache(cached);
  }
  if (confirmed && stored.file != cached.file) {
    return wrong_on_disk(stored);
  }
  // The kernel may have written the file out only after it was damaged in RAM.
  return {.step = Step::kGeneratedImage,
          .detail = "the file is no longer what rigcheck wrote",
          .origin = origin_of(stored)};
}

Finding find_mismatch_cause(SampleReader& reader, const Dataset& dataset, const Observation& earlier, bool confirmed,
                            const Observation& later) {
  const Observation third = reader.load(later.sample);
  if (third.identity != later.identity || third.outcome > Outcome::kNotAnImage) {
    return {.truth = third};
  }
  return same_bytes(earlier, later) ? results_differ(earlier, confirmed, later, third)
                                    : bytes_differ(reader, dataset, earlier, confirmed, later, third);
}

}  // namespace rigcheck
