// The parts of a report as lines, which the text and the HTML page share.
#pragma once

#include <span>

#include "reports/analysis/report.hpp"

namespace rigcheck {

using Lines = std::vector<std::string>;

std::string headline(const Report& report);  // what follows the verdict's name
Lines tally_lines(const Report& report);
Lines error_lines(const Report& report, std::size_t most);
Lines work_lines(const Report& report);
Lines coverage_lines(const Report& report);
Lines telemetry_lines(const Report& report);
Lines advisory_lines(std::span<const Advisory> advisories);
Lines not_tested_lines(const Report& report);
Lines note_lines(const Report& report);

// Modules that are alike share a line.
Lines machine_lines(const Machine& machine);
Lines link_lines(const Machine& machine);
Lines limit_lines(const Machine& machine);

// The first `most`, and how many more there are of `total`.
Lines first_few(Lines lines, std::uint64_t total, std::size_t most);

template <class Item>
std::vector<Item> operator+(std::vector<Item> one, const std::vector<Item>& other) {
  one.insert(one.end(), other.begin(), other.end());
  return one;
}

}  // namespace rigcheck
