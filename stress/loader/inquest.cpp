#include "stress/loader/inquest.hpp"

namespace rigcheck {
namespace {

bool same_bytes(const Observation& one, const Observation& other) { return one.file == other.file; }

Fault wrong_read(const Observation& culprit) {
  return {
      .step = "read", .detail = "one read gave other bytes than the page cache and the disk hold", .cpu = culprit.cpu};
}

Finding bytes_differ(SampleReader& reader, const Dataset& dataset, const Observation& earlier, bool confirmed,
                     const Observation& later, const Observation& cached) {
  const Observation stored = reader.load(later.sample, SampleReader::Cache::kBypass);
  if (stored.identity != later.identity || stored.outcome > Outcome::kNotAnImage) {
    return {.truth = stored};
  }
  const bool stable = same_bytes(cached, stored);
  if (stable && same_bytes(stored, earlier) && later.settled) {
    return {wrong_read(later), stored};
  }
  if (!earlier.settled || !later.settled || !(dataset.generated() || on_local_disk(dataset.path(later.sample)))) {
    return {.truth = stored};
  }
  if (stable && same_bytes(stored, later) && !confirmed) {
    return {wrong_read(earlier), stored};
  }
  if (!stable && same_bytes(stored, earlier)) {
    return {Fault{.step = "page cache", .detail = "the cached copy of the file is wrong, and the disk's is right"},
            stored};
  }
  return {Fault{.step = "disk",
                .detail = "the disk gives other bytes than were read before, and the file was not modified"},
          stored};
}

Finding results_differ(const Observation& earlier, bool confirmed, const Observation& later, const Observation& third) {
  const bool earlier_wrong = agree(third, later);
  if (earlier_wrong && confirmed) {
    return {Fault{.step = "digests", .detail = "two new results agree, and not with the remembered one"}, third};
  }
  const bool decoded_alike = earlier.outcome == later.outcome && earlier.pixels == later.pixels;
  return {Fault{.step = decoded_alike ? "transform" : "decode",
                .detail = decoded_alike ? "the same pixels gave another tensor" : "the same bytes gave other pixels",
                .cpu = earlier_wrong ? earlier.cpu : later.cpu},
          earlier_wrong ? third : earlier};
}

}  // namespace

bool agree(const Observation& one, const Observation& other) {
  return one.outcome == other.outcome && same_bytes(one, other) && one.pixels == other.pixels &&
         one.tensor == other.tensor;
}

Finding hold_inquest(SampleReader& reader, const Dataset& dataset, const Observation& earlier, bool confirmed,
                     const Observation& later) {
  const Observation third = reader.load(later.sample);
  if (third.identity != later.identity || third.outcome > Outcome::kNotAnImage) {
    return {.truth = third};
  }
  return same_bytes(earlier, later) ? results_differ(earlier, confirmed, later, third)
                                    : bytes_differ(reader, dataset, earlier, confirmed, later, third);
}

}  // namespace rigcheck
