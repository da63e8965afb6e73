#pragma once

#include <optional>

#include "common/handles.hpp"

namespace rigcheck {

// Turns the end of a child, and requests to stop, into a readable descriptor. Create it before any thread.
class Signals {
 public:
  Signals();

  [[nodiscard]] int file() const { return file_.get(); }

  // Takes what is pending, and returns the signal if it asks the run to stop.
  [[nodiscard]] std::optional<int> take_interrupt() const;

 private:
  Fd file_;
};

}  // namespace rigcheck
