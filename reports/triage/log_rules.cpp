#include "reports/triage/log_rules.hpp"

#include <vector>

namespace rigcheck {

std::span<const LogRule> log_rules() {
  using enum Cause;
  using enum Weight;
  using enum Topic;
  using enum Component;
  using enum Resource;
  constexpr auto kMce = "the processor reported a machine check";
  constexpr auto kDiskFails = "a disk failed to read or write";
  constexpr auto kShm = "shared memory (/dev/shm) is full";
  constexpr auto kOom = "the machine or its container ran out of memory";
  constexpr auto kVram = "the GPU's memory is full";
  constexpr auto kFiles = "the limit on open files was reached";
  constexpr auto kTasks = "the limit on processes and threads was reached";
  constexpr auto kInstall = "libraries or drivers are missing, or do not fit each other";
  constexpr auto kCrash = "a process crashed; that alone does not say why";
  constexpr auto kGpuCrash = "a GPU kernel failed; that is usually a bug, and sometimes the card";
  constexpr auto kKilled = "a process was killed, perhaps for lack of memory; the kernel's log would say";
  constexpr auto kHeap = "a program found its memory corrupt; a bug and bad RAM both do that";
  constexpr auto kKernel = "the kernel itself faulted or stalled";
  constexpr auto kBadData = "data was damaged; a bad file, a disk and bad RAM all do that";
  constexpr auto kLostGpu = "a GPU stopped answering on its bus";

  // clang-format off
  static const std::vector<LogRule> rules{
      // Lines that only look like trouble.
      {"torch_use_cuda_dsa", kNone, kWake, kUnknown, "", nullptr, kIgnored},
      {"i/o error, dev ", kNone, kWake, kUnknown, "", R"(dev (loop|sr|fd|nbd|zram)\d)", kIgnored},
      {"[hardware error]", kNone, kWake, kUnknown, "", "BERT: Skipped|apei_", kIgnored},

      // Processor and memory.
      {"machine check events logged", kHardware, kLikely, kUnknown, "the kernel logged a machine check, without details", nullptr, kMachineCheckNotice},
      // The collector does this for a bad core's cache errors too, so it does not prove the RAM.
      {"soft-offlining pfn", kHardware, kLikely, kUnknown, "the kernel retired a page of RAM after corrected errors at its address", nullptr, kMachineCheckNotice},
      {"machine check", kHardware, kCertain, kCpu, kMce, R"(Bank \d+: [0-9a-f]{16})", kMachineCheck},
      {"_status[", kHardware, kCertain, kCpu, kMce, R"(MC\d+_STATUS\[)", kMachineCheck},
      {" addr", kNone, kWake, kUnknown, "", R"(\[Hardware Error\]: TSC \w+ ADDR)", kMachineCheckDetails},
      {"ipid", kNone, kWake, kUnknown, "", R"(\[Hardware Error\]: )", kMachineCheckDetails},
      {"edac ", kHardware, kCertain, kRam, "ECC caught a memory error", R"(EDAC \w*\d: [1-9]\d* [CU]E\b)", kEdac},
      {"unified memory controller", kHardware, kCertain, kRam, "the memory controller reported an error", R"(\[Hardware Error\])", kMemoryControllerBank},
      {"dram ecc error", kHardware, kCertain, kRam, "ECC caught a memory error"},
      {"section_type: memory error", kHardware, kCertain, kRam, "the firmware reported a memory error", nullptr, kEdac},
      {"processor error", kHardware, kCertain, kCpu, "the firmware reported a processor error", R"(section_type: )", kMachineCheck},
      {"hardware memory", kHardware, kCertain, kRam, "a page of RAM was lost to an uncorrected error", "corruption|error", kEdac},
      {"memory failure: 0x", kHardware, kCertain, kRam, "a page of RAM was lost to an uncorrected error"},
      {"fatal machine check", kHardware, kCertain, kCpu, kMce},
      {"fatal local machine check", kHardware, kCertain, kCpu, kMce},
      {"processor context corrupt", kHardware, kCertain, kCpu, kMce},
      {"hardware event. this is not a software error", kHardware, kLikely, kCpu, kMce},
      {"previous system reset reason", kHardware, kLikely, kCpu, "the processor reset itself after an error", "sync flood|uncorrected|parity", kResetReason},
      {"previous system reset reason", kHardware, kLikely, kThermal, "the machine shut down from heat", "thermal", kResetReason},
      {"pagealloc: single bit error", kHardware, kLikely, kRam, "a free page of RAM had one wrong bit"},
      {"single bit error detected", kHardware, kLikely, kRam, "the kernel found one wrong bit in its own memory"},
      {"bad mem addr", kHardware, kCertain, kRam, "the kernel's memory test found bad RAM"},
      {"failure: 0x", kHardware, kCertain, kRam, "memtester found a wrong word", R"(!= 0x\w+ at )"},
      {"hardware error: miscompare", kHardware, kCertain, kRam, "stressapptest found a wrong word"},
      {"csum", kUndetermined, kHint, kUnknown, kBadData, R"(csum (0x\w+) expected csum (0x\w+))", kChecksums},
      {"verify failed", kUndetermined, kHint, kUnknown, kBadData, R"(wanted (\w+) found (\w+))", kChecksums},
      {"bad tree block start", kUndetermined, kHint, kUnknown, kBadData, R"(want (\d+) have (\d+))", kChecksums},
      {"should be", kUndetermined, kHint, kUnknown, kKernel, R"(corruption.*should be (?:\w+ \()?([0-9a-f]{16})\)?, but was ([0-9a-f]{16}))", kChecksums},
      {"write time tree block corruption", kUndetermined, kLikely, kUnknown, "the file system's data was wrong before it reached the disk, which often is RAM"},
      {"non-canonical address", kUndetermined, kHint, kUnknown, kKernel, nullptr, kBadAddress},

      // GPUs and their links.
      {"xid ", kUndetermined, kHint, kGpu, "", R"(NVRM: Xid \()", kXid},
      {"fallen off the bus", kHardware, kCertain, kGpu, kLostGpu},
      {"gpu is lost", kHardware, kLikely, kGpu, kLostGpu},
      {"unable to determine the device handle", kUndetermined, kLikely, kUnknown, kLostGpu},
      {"uncorrectable ecc error", kHardware, kCertain, kGpu, "the GPU's memory had an error that ECC could not correct"},
      {"ecc_uncorrectable", kHardware, kCertain, kGpu, "the GPU's memory had an error that ECC could not correct"},
      {"uncorrectable nvlink error", kHardware, kCertain, kGpu, "an NVLink had an error"},
      {"sxid ", kHardware, kLikely, kGpu, "an NVSwitch had a fatal error", R"(, Fatal)"},
      {"power connector", kHardware, kLikely, kPower, "a GPU lacks its power cables", "NVRM"},
      {"rminitadapter failed", kUndetermined, kLikely, kUnknown, "the driver could not start a GPU"},
      {"pcie bus error", kHardware, kHint, kPcie, "a PCIe link corrected errors", "severity=Correct", kPcieCorrected},
      {"pcie bus error", kHardware, kCertain, kPcie, "a PCIe link had a fatal error", R"(\(Fatal\))", kPcieFatal},
      {"pcie bus error", kHardware, kLikely, kPcie, "a PCIe link had an error that it could not correct"},
      {"aer_status: 0x", kHardware, kHint, kPcie, "the firmware reported PCIe errors", nullptr, kPcieCorrected},
      {"section_type: pcie error", kUndetermined, kWake, kUnknown, "the firmware reported a PCIe error"},
      {"containment event", kHardware, kLikely, kPcie, "a PCIe port cut off its device after an error", "DPC"},

      // Heat, power and disks.
      {"cpu clock throttled", kHardware, kHint, kThermal, "the processor was throttled for heat", nullptr, kThrottleWithNotice},
      {"cpu clock is throttled", kNone, kWake, kThermal, "the processor was throttled for heat", nullptr, kThrottle},
      {"critical temperature", kHardware, kCertain, kThermal, "a sensor reached its critical temperature", "reached|detected"},
      {"hardware protection shutdown", kHardware, kCertain, kThermal, "the machine shut down from heat"},
      {"thermal slowdown", kHardware, kHint, kThermal, "a GPU was throttled for heat", R"(Slowdown\s*: Active)"},
      {"thermal trip", kHardware, kLikely, kThermal, "the machine shut down from heat", "Asserted"},
      {"power brake slowdown", kHardware, kLikely, kPower, "the power supply told a GPU to slow down", R"(Slowdown\s*: Active)"},
      {"power supply", kHardware, kLikely, kPower, "the management controller reports a failed power supply", R"((Failure detected|AC lost|Predictive failure)\W*(Asserted\W*)?$)"},
      {"correctable ecc", kHardware, kLikely, kRam, "the management controller logged a memory error", R"(Memory.*\| Asserted)"},
      {"medium error", kHardware, kCertain, kStorage, kDiskFails, R"(Sense Key|critical medium error)"},
      {"(media error)", kHardware, kCertain, kStorage, kDiskFails},
      {"unrecovered read error", kHardware, kCertain, kStorage, kDiskFails},
      {"currently unreadable", kHardware, kLikely, kStorage, kDiskFails},
      {"controller is down", kHardware, kLikely, kStorage, "an NVMe drive stopped answering"},
      {"device not ready; aborting", kHardware, kLikely, kStorage, "an NVMe drive stopped answering"},
      {"icrc", kHardware, kLikely, kStorage, "data was damaged on a SATA cable", R"(error: \{)"},
      {"i/o error, dev ", kHardware, kHint, kStorage, kDiskFails},
      {"timeout, ", kUndetermined, kHint, kUnknown, "an NVMe drive was slow to answer", R"(nvme\d+: I/O)"},

      // Limits.
      {"cuda out of memory", kResource, kCertain, kGpuMemory, kVram},
      {"out of memory", kResource, kCertain, kGpuMemory, kVram, R"((CUDA|cuda runtime|HIP|XPU|MPS)[\w ():']{0,24} out of memory|RESOURCE_EXHAUSTED)"},
      {"cuda_error_out_of_memory", kResource, kCertain, kGpuMemory, kVram},
      {"oom when allocating tensor", kResource, kCertain, kGpuMemory, kVram},
      {"_status_alloc_failed", kResource, kLikely, kGpuMemory, kVram},
      {"too many open files", kResource, kCertain, kOpenFiles, kFiles},
      {"received 0 items of ancdata", kResource, kCertain, kOpenFiles, kFiles},
      {"file-max limit", kResource, kCertain, kOpenFiles, kFiles},
      {"insufficient shared memory", kResource, kCertain, kSharedMemory, kShm},
      {"out of shared memory", kResource, kCertain, kSharedMemory, kShm},
      {"unable to write to file </torch_", kResource, kCertain, kSharedMemory, kShm},
      {"no space left on device", kResource, kCertain, kSharedMemory, kShm, "shm|shared memory|/torch_"},
      {"shared memory segment", kResource, kLikely, kSharedMemory, kShm, "NCCL WARN|Error while creating"},
      {"killed by signal: bus error", kResource, kLikely, kSharedMemory, kShm},
      {"no space left on device", kResource, kLikely, kDiskSpace, "a disk is full"},
      {"disk quota exceeded", kResource, kLikely, kDiskSpace, "a disk quota is used up"},
      {"out of memory", kResource, kCertain, kMemory, kOom, R"(memory: Kill|task \d+: Out Of Memory|OUT_OF_MEMORY)"},
      {"oom-kill", kResource, kCertain, kMemory, kOom, R"(invoked oom-killer|oom-kill:|oom-kill event|result 'oom-kill')"},
      {"oom_kill event", kResource, kCertain, kMemory, kOom},
      {"oomkilled", kResource, kCertain, kMemory, kOom, R"(OOMKilled"?(: true|\s*$|\s+\d))"},
      {"due to memory pressure", kResource, kCertain, kMemory, kOom},
      {"exceeded job memory limit", kResource, kCertain, kMemory, kOom},
      {"exceeded memory limit", kResource, kCertain, kMemory, kOom},
      {"running low on memory", kResource, kLikely, kMemory, kOom},
      {"cannot allocate memory", kResource, kLikely, kMemory, kOom, R"(memory\W*(\(12\))?\W*$)"},
      {"can't allocate memory", kResource, kCertain, kMemory, kOom},
      {"std::bad_alloc", kResource, kLikely, kMemory, kOom},
      {"memoryerror", kResource, kLikely, kMemory, kOom, R"(MemoryError(:|\s*$))"},
      {"unable to open shared memory object", kResource, kHint, kOpenFiles, "shared memory could not be opened, mostly because of the limit on open files"},
      {"can't start new thread", kResource, kCertain, kProcesses, kTasks},
      {"fork rejected by pids controller", kResource, kCertain, kProcesses, kTasks},
      {"resource temporarily unavailable", kResource, kLikely, kProcesses, kTasks, "fork|thread|BlockingIOError"},
      {"due to time limit", kResource, kCertain, kUnknown, "the job reached Slurm's time limit; raise --time"},
      {"due to preemption", kResource, kCertain, kUnknown, "Slurm gave the job's nodes to another"},

      // Software.
      {"device-side assert triggered", kSoftware, kCertain, kUnknown, "a GPU kernel rejected its input, usually an index or label out of range"},
      {"assertion `", kSoftware, kLikely, kUnknown, "a GPU kernel rejected its input, usually an index or label out of range", R"(thread: \[)"},
      {"failed assertion", kSoftware, kLikely, kUnknown, "a library rejected its input"},
      {"no kernel image is available", kSoftware, kCertain, kUnknown, "this build has no code for this GPU"},
      {"driver/library version mismatch", kSoftware, kCertain, kUnknown, kInstall},
      {"nvrm: api mismatch", kSoftware, kCertain, kUnknown, kInstall},
      {"driver version is insufficient", kSoftware, kCertain, kUnknown, kInstall},
      {"driver on your system is too old", kSoftware, kCertain, kUnknown, kInstall},
      {"undefined symbol", kSoftware, kLikely, kUnknown, kInstall},
      {"' not found (required by", kSoftware, kCertain, kUnknown, kInstall},
      {"error while loading shared libraries", kSoftware, kCertain, kUnknown, kInstall},
      {"invalid device ordinal", kSoftware, kCertain, kUnknown, "the program asked for a GPU that it does not have"},
      {"re-initialize cuda in forked subprocess", kSoftware, kCertain, kUnknown, "CUDA was used after a fork"},
      {"duplicate gpu detected", kSoftware, kCertain, kUnknown, "two ranks use one GPU"},
      {"address already in use", kSoftware, kLikely, kUnknown, "another job holds the port"},
      {"runtimeerror: ", kSoftware, kLikely, kUnknown, "tensors do not fit each other", R"(: (mat1 and mat2|The size of tensor|size mismatch|shape |Sizes of|Expected (all tensors|to have|\d|object|scalar)|expected scalar|Given groups|stack expects|Input type|one of the variables|Trying to backward|element 0 of|Error\(s\) in loading))"},
      {"error: ", kSoftware, kHint, kUnknown, "the program raised an error of its own", R"((?-i)\b(Type|Value|Key|Index|Attribute|Name|UnboundLocal|Import|ModuleNotFound|Syntax|Assertion|NotImplemented|ZeroDivision|Recursion|Pickling)Error: )"},

      // What decides nothing alone.
      {"segfault at ", kUndetermined, kHint, kUnknown, kCrash, nullptr, kSegfault},
      {"traps: ", kUndetermined, kHint, kUnknown, kCrash, R"(\] (general protection|trap (invalid opcode|divide|stack)))", kSegfault},
      {"segmentation fault", kUndetermined, kHint, kUnknown, kCrash},
      {"sigsegv", kUndetermined, kHint, kUnknown, kCrash},
      {"illegal instruction", kUndetermined, kHint, kUnknown, kCrash},
      {"bus error", kUndetermined, kHint, kUnknown, kCrash, R"(Bus error( \(core|\s*$|  ))"},
      {"core dumped", kUndetermined, kHint, kUnknown, kCrash},
      {"internal assert failed", kUndetermined, kLikely, kUnknown, "PyTorch reached a state that should be impossible"},
      {"systemerror: ", kUndetermined, kLikely, kUnknown, "Python reached a state that should be impossible"},
      {"fatal python error", kUndetermined, kHint, kUnknown, kCrash},
      {"illegal memory access", kUndetermined, kHint, kUnknown, kGpuCrash},
      {"cuda error", kUndetermined, kHint, kUnknown, kGpuCrash},
      {"cudnn_status_", kUndetermined, kHint, kUnknown, kGpuCrash, "error"},
      {"killed", kUndetermined, kHint, kUnknown, kKilled, R"(by signal: Killed|(^|[\]\s])Killed\s*$|\d Killed  |zsh: killed)"},
      {"sigkill", kUndetermined, kHint, kUnknown, kKilled, "Signal 9|terminated with signal"},
      {"exited unexpectedly", kUndetermined, kWake, kUnknown, kCrash},
      {"collective operation timeout", kUndetermined, kHint, kUnknown, "ranks waited in vain for another; the cause is in that rank's log"},
      {"nccl error", kUndetermined, kHint, kUnknown, "communication between ranks failed"},
      {"due to node failure", kUndetermined, kLikely, kUnknown, "a node stopped answering"},
      {"filenotfounderror", kUndetermined, kHint, kUnknown, "a file was not found; if it does exist, its path changed in memory", "FileNotFoundError: "},
      {"input/output error", kUndetermined, kHint, kUnknown, "a read or write failed; the kernel's log would say why"},
      {"image file is truncated", kUndetermined, kHint, kUnknown, kBadData},
      {"cannot identify image file", kUndetermined, kHint, kUnknown, kBadData},
      {"broken data stream", kUndetermined, kHint, kUnknown, kBadData},
      {"bad crc", kUndetermined, kHint, kUnknown, kBadData},
      {"btrfs ", kUndetermined, kHint, kUnknown, kBadData, "BTRFS (critical|error)"},
      {"ext4-fs error", kUndetermined, kHint, kUnknown, kBadData},
      {"metadata corruption", kUndetermined, kHint, kUnknown, kBadData},
      {"double free", kUndetermined, kHint, kUnknown, kHeap},
      {"corrupted ", kUndetermined, kHint, kUnknown, kHeap, "corrupted (size|double-linked|top size)"},
      {"(): invalid ", kUndetermined, kHint, kUnknown, kHeap},
      {"kernel bug at", kUndetermined, kHint, kUnknown, kKernel},
      {"kernel panic", kUndetermined, kHint, kUnknown, kKernel},
      {"bug: ", kUndetermined, kHint, kUnknown, kKernel, R"((?-i)\bBUG: (unable|kernel NULL|Bad|soft lockup))"},
      {"general protection fault", kUndetermined, kHint, kUnknown, kKernel},
      {"hard lockup", kUndetermined, kHint, kUnknown, kKernel, "detected"},
      {"detected stall", kUndetermined, kHint, kUnknown, kKernel},
      {"leaked semaphore", kUndetermined, kWake, kUnknown, "this is only the wake of another crash"},
      {"traceback (most recent call last)", kUndetermined, kWake, kUnknown, "the program ended with an exception"},
      {"childfailederror", kUndetermined, kWake, kUnknown, "a rank failed; the cause is in that rank's log"},
  };
  // clang-format on
  return rules;
}

}  // namespace rigcheck
