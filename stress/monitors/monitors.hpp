#pragma once

#include <functional>
#include <list>

#include "reports/journal/records.hpp"
#include "stress/process/helper.hpp"
#include "stress/process/watchdog.hpp"

namespace rigcheck {

// The processes that watch the machine: one for the host and one for its GPUs, since either may stall alone. They are
// followed as workers are. A crash is an error and is replayed, and any other loss is a shortfall, because the errors
// that only a monitor sees may have been missed.
class Monitors {
 public:
  using Take = std::function<void(const Record&)>;

  // It returns once the host's counters have their starting values, so that no error under load is taken for an old
  // one.
  Monitors(const std::vector<GpuId>& gpus, int code_digests, Take take);

  [[nodiscard]] std::vector<int> sockets() const;
  // Passes on what has come and looks for stalls, without waiting.
  void drain();
  // Has each take a last look, and waits while it shows life. Once `hurry` says so, it waits only a moment more. A
  // missing last look is a shortfall, unless `hurry` said so from the start.
  void finish(const std::function<bool()>& hurry);

 private:
  struct Monitor {
    const char* subject;
    Step source;
    const char* command;
    std::vector<std::string> arguments;
    Fd shared_file = memory_file("rigcheck-monitor", sizeof(Vitals));
    Mapping shared = Mapping::shared(shared_file.get(), sizeof(Vitals));
    std::unique_ptr<Helper> process;
    // NVML waits for a driver that may be busy with the workers of eight cards.
    Watchdog watchdog{{.when_blocked = 30s, .may_compile = true}};
    bool lost = false;

    [[nodiscard]] Vitals& vitals() const { return shared.as<Vitals>().front(); }
  };

  void start(Monitor& monitor) const;
  void handle_end(Monitor& monitor);
  void lose(Monitor& monitor);

  int code_digests_;
  Take take_;
  std::list<Monitor> monitors_;  // the host's first
  bool finishing_ = false;
  Seconds awake_{};
  Seconds last_drain_ = monotonic_now();
};

}  // namespace rigcheck
