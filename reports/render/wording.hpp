#pragma once

// Phrases that the renderers share.

#include <string>
#include <vector>

#include "reports/analysis/report.hpp"

namespace rigcheck {

std::string verdict_name(Verdict verdict);
std::vector<int> wrong_bits(const Fault& fault);
std::vector<std::string> clock_reason_names(std::uint64_t reasons);

// One line that a technician can act on.
std::string describe(const Fault& fault);

// "31 GB/s, 480 GFLOP/s": each unit in which there is work. Over no time, the amounts themselves.
std::string describe(const Work& work, std::optional<Seconds> time = {});

}  // namespace rigcheck
