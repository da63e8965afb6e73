#pragma once

#include <optional>
#include <string>

#include "probes/system_root.hpp"
#include "reports/analysis/report.hpp"

namespace rigcheck {

// What became of the machine, after a run's journal broke off. A kill of all rigcheck's processes at once leaves the
// same journal as a power cut, so a reset needs something else that shows it.
struct CutOff {
  enum class Fate : std::uint8_t { kStayedUp, kWentDown, kUnknown };
  Fate fate = Fate::kUnknown;
  std::string sign;                 // what shows that it went down
  std::optional<double> next_boot;  // when it came up again
  bool this_boot_is_next = false;
};

// `root` is the machine that made the run.
CutOff explain_cut_off(const Report& report, const SystemRoot& root);

}  // namespace rigcheck
