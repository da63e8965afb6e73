#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace rigcheck {

// Values over time, in bounded memory: as it grows, it keeps means of ever more of them.
class Series {
 public:
  struct Point {
    double time = 0;
    double value = 0;
  };

  void add(double time, double value) {
    least_ = points_.empty() ? value : std::min(least_, value);
    most_ = points_.empty() ? value : std::max(most_, value);
    last_ = value;
    if (points_.empty() || filled_ == width_) {
      halve_if_full();
      points_.emplace_back();
      filled_ = 0;
    }
    Point& point = points_.back();
    const auto count = static_cast<double>(++filled_);
    point = {point.time + ((time - point.time) / count), point.value + ((value - point.value) / count)};
  }

  [[nodiscard]] const std::vector<Point>& points() const { return points_; }
  [[nodiscard]] double least() const { return least_; }
  [[nodiscard]] double most() const { return most_; }
  [[nodiscard]] double last() const { return last_; }

 private:
  static constexpr std::size_t kMostPoints = 1024;

  void halve_if_full() {
    if (points_.size() < kMostPoints) {
      return;
    }
    for (std::size_t index = 0; index < kMostPoints / 2; ++index) {
      const Point first = points_[2 * index];
      const Point second = points_[(2 * index) + 1];
      points_[index] = {(first.time + second.time) / 2, (first.value + second.value) / 2};
    }
    points_.resize(kMostPoints / 2);
    width_ *= 2;
  }

  std::vector<Point> points_;
  std::size_t width_ = 1;
  std::size_t filled_ = 0;
  double least_ = 0;
  double most_ = 0;
  double last_ = 0;
};

}  // namespace rigcheck
