#include "cli/commands.hpp"
#include "common/errors.hpp"
#include "common/text.hpp"
#include "stress/cpu/churn.hpp"
#include "stress/gpu/survey.hpp"
#include "stress/monitors/gpu_monitor.hpp"
#include "stress/monitors/host_monitor.hpp"
#include "stress/process/spawn.hpp"
#include "stress/worker/worker.hpp"

namespace rigcheck {

int run_internal(std::span<const std::string> arguments) {
  const auto number = [&](std::size_t index) {
    return static_cast<int>(parse_integer(index < arguments.size() ? arguments[index] : "", 0, INT32_MAX));
  };
  const int first = number(1);
  const int second = number(2);
  const std::string& command = arguments.front();
  if (command == "worker") {
    worker_main(first, second);
  } else if (command == "churn") {
    answer_churn(first, second);
  } else if (command == "gpu-survey") {
    die_with(first, "rigcheck-survey");
    answer_gpu_survey(second);
  } else if (command == "host-monitor") {
    die_with(first, "rigcheck-host");
    monitor_host(SystemRoot::from_environment(), MonitorLink(second, number(3), number(4)));
  } else if (command == "gpu-monitor") {
    die_with(first, "rigcheck-nvml");
    std::vector<GpuId> gpus;
    for (std::size_t at = 5; at + 2 < arguments.size(); at += 3) {
      gpus.push_back({number(at), arguments[at + 1], arguments[at + 2]});
    }
    monitor_gpus(gpus, MonitorLink(second, number(3), number(4)));
  } else {
    throw InputError("--internal is for rigcheck's own processes");
  }
  return 0;
}

}  // namespace rigcheck
