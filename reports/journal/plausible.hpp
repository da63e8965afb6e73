#pragma once

#include "reports/journal/records.hpp"

namespace rigcheck {

// Whether a run could have written this record, after so many stages were planned. The analysis relies on it: stages
// that records name exist, and times and counts are of a size that arithmetic can hold.
bool is_plausible(const Record& record, std::size_t stages);

}  // namespace rigcheck
