#include "reports/render/svg.hpp"

#include <fmt/format.h>

#include <mustache.hpp>

#include <algorithm>
#include <utility>

#include "common/text.hpp"

namespace rigcheck {

std::string escaped(std::string_view text) { return kainjow::mustache::html_escape(printable(text)); }

void Svg::rect(double x, double y, double width, double height, std::string_view style, std::string_view tip) {
  body_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" class="{}")", x, y,
                       std::max(width, 0.0), height, std::min(width, height) > 12 ? 3 : 0, style);
  body_ += tip.empty() ? "/>" : fmt::format("><title>{}</title></rect>", escaped(tip));
}

void Svg::text(double x, double y, std::string_view words, std::string_view style, double room) {
  constexpr double kLetter = 7;
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style,
                       escaped(shortened(words, static_cast<std::size_t>(std::max(room, 0.0) / kLetter))));
}

void Svg::curve(const std::vector<std::pair<double, double>>& points) {
  body_ += R"(<polyline class="curve" points=")";
  for (const auto& [x, y] : points) {
    body_ += fmt::format("{:.1f},{:.1f} ", x, y);
  }
  body_ += R"("/>)";
}

std::string Svg::finish(double height, std::string_view label) const {
  return body_.empty() ? ""
                       : fmt::format(R"(<svg viewBox="-1 -1 {} {:.0f}" role="img" aria-label="{}">{}</svg>)",
                                     kWidth + 2, height + 2, label, body_);
}

}  // namespace rigcheck
