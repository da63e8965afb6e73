#pragma once

#include "reports/analysis/report.hpp"

namespace rigcheck {

// A core that spoils what it reads or writes looks like bad RAM. So after an error of the memory or loader workload
// that may be a core's, the run gets one more stage, of kernels that keep out of the RAM. A pure function.
std::optional<Stage> follow_up(const Report& report, const Catalog& catalog);

}  // namespace rigcheck
