#include <map>

#include "reports/triage/triage.hpp"

namespace rigcheck {

std::vector<std::string> next_steps_for(Cause cause, const Subject& subject) {
  using enum Cause;
  using enum Component;
  using enum Resource;
  static const std::map<std::pair<Cause, Subject>, std::vector<std::string>> steps{
      {{kHardware, kRam},
       {"run `sudo rigcheck run memory`, which gives the address, and the RAM's running and rated speed"}},
      {{kHardware, kUnknown}, {"run `sudo rigcheck run`, which reads the details of each machine check"}},
      {{kHardware, kCpu}, {"load the BIOS defaults, update it, and run `sudo rigcheck run cores`"}},
      {{kHardware, kGpu},
       {"reboot, check the card's seating and power cables, and run `rigcheck run --only gpu --duration 30m`"}},
      {{kHardware, kPcie}, {"reseat the device, try it without any riser, and see `rigcheck probe` for its link"}},
      {{kHardware, kPower}, {"check the power supply and its cables, then run `rigcheck run transients`"}},
      {{kHardware, kThermal},
       {"check the fans and the cooler, then watch the temperatures in `rigcheck run --duration 10m`"}},
      {{kHardware, kStorage}, {"back up the disk now, then run `sudo smartctl -x` on it and check its cable"}},
      {{kResource, kSharedMemory},
       {"raise /dev/shm: `docker run --shm-size=16g`, or `sudo mount -o remount,size=16G /dev/shm`",
        "or lower num_workers, prefetch_factor or the batch size: it holds their product"}},
      {{kResource, kMemory},
       {"lower num_workers or the batch size, or raise the memory limit (`sbatch --mem`, `docker run --memory`)"}},
      {{kResource, kOpenFiles},
       {"raise the limit with `ulimit -n 65535` (`docker run --ulimit nofile=65535`)",
        "or call torch.multiprocessing.set_sharing_strategy('file_system')"}},
      {{kResource, kProcesses},
       {"raise `ulimit -u` and the cgroup's pids.max (`docker run --pids-limit`), or set OMP_NUM_THREADS=1 and lower "
        "num_workers"}},
      {{kResource, kGpuMemory}, {"lower the batch size, and see with `nvidia-smi` what else holds the card's memory"}},
      {{kResource, kDiskSpace}, {"free some space: `df -h` shows which disk is full"}},
      {{kResource, kUnknown}, {"raise the job's limit (`sbatch --time`), or resume from a checkpoint"}},
      {{kSoftware, kUnknown},
       {"fix or reinstall what the quoted lines name; these lines give no reason to suspect the hardware",
        "for the exact place, run with `python -X faulthandler` and CUDA_LAUNCH_BLOCKING=1"}},
      {{kUndetermined, kUnknown},
       {"add the kernel's side: `sudo rigcheck triage`, or train under `rigcheck watch -- COMMAND`",
        "test the hardware under a like load with `rigcheck diagnose`"}},
      {{kNone, kUnknown}, {"if something does crash, run it under `rigcheck watch -- COMMAND`"}},
  };
  const auto found = steps.find({cause, subject});
  return found == steps.end() ? steps.at({kUndetermined, kUnknown}) : found->second;
}

}  // namespace rigcheck
