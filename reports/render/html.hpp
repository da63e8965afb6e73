#pragma once

#include "reports/analysis/comparison.hpp"

namespace rigcheck {

// Self-contained pages, with no script and no link.
std::string report_html(const Report& report);
std::string comparison_html(const Comparison& comparison);

// reports/render/page.html, which the build embeds.
std::string_view page_template();

}  // namespace rigcheck
