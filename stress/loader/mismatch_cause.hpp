#pragma once

#include <optional>

#include "stress/loader/sample_reader.hpp"

namespace rigcheck {

// Whether two loads of a sample gave the same at every step.
bool agree(const Observation& one, const Observation& other);

struct Finding {
  std::optional<Fault> fault;  // none if the file was edited
  Observation truth;
};

// Loads the sample again, from the page cache and if need be from the disk, to learn which of two loads that disagree
// was wrong, and at which step. `confirmed` says that `earlier` had agreed with another load.
Finding find_mismatch_cause(SampleReader& reader, const Dataset& dataset, const Observation& earlier, bool confirmed,
                            const Observation& later);

// The same for a generated file that was read wrongly. `confirmed` says that it had been read right before.
Fault find_cause_in_generated_file(SampleReader& reader, const Observation& seen, Digest right, bool confirmed);

}  // namespace rigcheck
