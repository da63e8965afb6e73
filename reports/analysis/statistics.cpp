#include "reports/analysis/statistics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>

namespace rigcheck {

double chance_of_at_least(std::size_t hits, std::size_t trials, double share) {
  if (hits == 0 || !(share < 1)) {
    return 1;
  }
  return boost::math::ibeta(static_cast<double>(hits), static_cast<double>(trials - hits + 1), std::max(share, 0.0));
}

std::pair<double, double> count_interval(std::size_t count) {
  const auto events = static_cast<double>(count);
  return {count == 0 ? 0 : boost::math::gamma_p_inv(events, 0.025), boost::math::gamma_p_inv(events + 1, 0.975)};
}

Seconds least_time_between_events(Seconds clean) { return clean / -std::log(0.05); }

std::string how_often(double chance) {
  for (const auto& [limit, text] : {std::pair(1e-6, "a million"), {1e-3, "1,000"}, {1e-2, "100"}}) {
    if (chance < limit) {
      return fmt::format("less than once in {}", text);
    }
  }
  return chance > 0.67 ? "most of the time" : fmt::format("about once in {:.0f}", 1 / chance);
}

}  // namespace rigcheck
