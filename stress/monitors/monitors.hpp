#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "reports/journal/records.hpp"
#include "stress/process/helper.hpp"

namespace rigcheck {

// The processes that watch the machine: one for the host and one for its GPUs, since either may stall alone.
class Monitors {
 public:
  using Take = std::function<void(const Record&)>;

  // It returns once the host's counters have their starting values, so that no error under load is taken for an old
  // one.
  Monitors(const std::vector<GpuId>& gpus, Take take);

  [[nodiscard]] std::vector<int> sockets() const;

  // Passes on what has come, without waiting.
  void drain();

  // Has each take a last look. Once `hurry` says so, it waits only a moment more. A missing last look at
  // the host is a shortfall, unless `hurry` said so from the start.
  void finish(const std::function<bool()>& hurry);

 private:
  struct Monitor {
    Monitor(const char* subject, const std::string& command, const std::vector<std::string>& arguments)
        : what(subject), helper(command, arguments) {}

    const char* what;
    Helper helper;
  };

  Take take_;
  std::list<Monitor> monitors_;  // the host's first
  bool finishing_ = false;
};

}  // namespace rigcheck
