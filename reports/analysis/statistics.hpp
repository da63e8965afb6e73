#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "common/clock.hpp"

namespace rigcheck {

// The chance of at least `hits` among `trials`, if each hits with probability `share`.
double chance_of_at_least(std::size_t hits, std::size_t trials, double share);

// The exact (Garwood) 95% interval for the mean of a Poisson count.
std::pair<double, double> count_interval(std::size_t count);

// No event in this time puts the mean time between events above the result, with 95% confidence.
Seconds least_time_between_events(Seconds clean);

// "less than once in 1,000", or "about once in 4".
std::string how_often(double chance);

}  // namespace rigcheck
