// The pictures of the HTML pages. Their colours are classes of the page's style sheet.
#pragma once

#include <string>

#include "reports/analysis/comparison.hpp"

namespace rigcheck {

// Any text, as text in HTML or SVG.
std::string escaped(std::string_view text);

class Svg {
 public:
  static constexpr double kWidth = 960;

  void rect(double x, double y, double width, double height, std::string_view style, std::string_view tip = "");
  void text(double x, double y, std::string_view words, std::string_view style = "", double room = kWidth);
  void curve(const std::vector<std::pair<double, double>>& points);
  // Nothing if nothing was drawn.
  [[nodiscard]] std::string finish(double height, std::string_view label) const;

 private:
  std::string body_;
};

std::string machine_picture(const Report& report);
std::string timeline_picture(const Report& report);
std::string bits_picture(const Report& report);
std::string addresses_picture(const Report& report);
std::string rates_picture(const Comparison& comparison);

}  // namespace rigcheck
