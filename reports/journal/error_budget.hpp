#pragma once

#include <algorithm>

#include "common/clock.hpp"

namespace rigcheck {

// Decides which errors are described and which are only counted, so a flood neither fills the disk nor stalls the run.
class ErrorBudget {
 public:
  ErrorBudget(double first, Seconds then_one_every) : left_(first), most_(first), interval_(then_one_every) {}

  bool spend(Seconds now) {
    left_ = std::min(most_, left_ + (std::max(now - last_, Seconds{}) / interval_));
    last_ = now;
    if (left_ < 1) {
      return false;
    }
    --left_;
    return true;
  }

 private:
  double left_;
  double most_;
  Seconds interval_;
  Seconds last_{};
};

}  // namespace rigcheck
