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
Finding hold_inquest(SampleReader& reader, const Dataset& dataset, const Observation& earlier, bool confirmed,
                     const Observation& later);

}  // namespace rigcheck
