#pragma once

#include "reports/analysis/report.hpp"

namespace rigcheck {

// What the run tested, and so what its pass is worth. It reads the report's plan, progress and verdict.
Coverage coverage_of(const Report& report);

}  // namespace rigcheck
