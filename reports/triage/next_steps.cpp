#include <map>

#include "reports/triage/triage.hpp"

namespace rigcheck {

std::vector<std::string> next_steps_for(Cause cause, std::string_view component) {
  static const std::map<std::string, std::vector<std::string>> steps{
      {"hardware ram",
       {"run `sudo rigcheck run memory`, which gives the address, and the RAM's running and rated speed"}},
      {"hardware cpu", {"load the BIOS defaults, update it, and run `sudo rigcheck run cores`"}},
      {"hardware gpu",
       {"reboot, check the card's seating and power cables, and run `rigcheck run --only gpu --duration 30m`"}},
      {"hardware pcie", {"reseat the device, try it without any riser, and see `rigcheck probe` for its link"}},
      {"hardware power", {"check the power supply and its cables, then run `rigcheck run transients`"}},
      {"hardware thermal",
       {"check the fans and the cooler, then watch the temperatures in `rigcheck run --duration 10m`"}},
      {"hardware storage", {"back up the disk now, then run `sudo smartctl -x` on it and check its cable"}},
      {"resource shm",
       {"raise /dev/shm: `docker run --shm-size=16g`, or `sudo mount -o remount,size=16G /dev/shm`",
        "or lower num_workers, prefetch_factor or the batch size: it holds their product"}},
      {"resource oom",
       {"lower num_workers or the batch size, or raise the memory limit (`sbatch --mem`, `docker run --memory`)"}},
      {"resource fds",
       {"raise the limit with `ulimit -n 65535` (`docker run --ulimit nofile=65535`)",
        "or call torch.multiprocessing.set_sharing_strategy('file_system')"}},
      {"resource pids",
       {"raise `ulimit -u` and the cgroup's pids.max (`docker run --pids-limit`), or set OMP_NUM_THREADS=1 and lower "
        "num_workers"}},
      {"resource gpu-memory", {"lower the batch size, and see with `nvidia-smi` what else holds the card's memory"}},
      {"resource storage", {"free some space: `df -h` shows which disk is full"}},
      {"resource ", {"raise the job's limit (`sbatch --time`), or resume from a checkpoint"}},
      {"software ",
       {"fix or reinstall what the quoted lines name; these lines give no reason to suspect the hardware",
        "for the exact place, run with `python -X faulthandler` and CUDA_LAUNCH_BLOCKING=1"}},
      {"undetermined ",
       {"add the kernel's side: `sudo rigcheck triage`, or train under `rigcheck watch -- COMMAND`",
        "test the hardware under a like load with `rigcheck diagnose`"}},
      {"none ", {"if something does crash, run it under `rigcheck watch -- COMMAND`"}},
  };
  const auto found = steps.find(name_of(cause) + ' ' + std::string(component));
  return found == steps.end() ? steps.at("undetermined ") : found->second;
}

}  // namespace rigcheck
