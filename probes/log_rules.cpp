#include "probes/log_rules.hpp"

#include <vector>

namespace rigcheck {

std::span<const LogRule> log_rules() {
  using enum Cause;
  using enum Weight;
  using enum Topic;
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
      {"torch_use_cuda_dsa", kNone, kWake, "", "", nullptr, kIgnored},
      {"i/o error, dev ", kNone, kWake, "", "", R"(dev (loop|sr|fd|nbd|zram)\d)", kIgnored},
      {"[hardware error]", kNone, kWake, "", "", "BERT: Skipped|apei_", kIgnored},

      // Processor and memory.
      {"machine check events logged", kHardware, kLikely, "cpu", "the processor logged a machine check, without details", nullptr, kMachineCheckNotice},
      {"machine check", kHardware, kCertain, "cpu", kMce, R"(Bank \d+: [0-9a-f]{16})", kMachineCheck},
      {"_status[", kHardware, kCertain, "cpu", kMce, R"(MC\d+_STATUS\[)", kMachineCheck},
      {" addr", kNone, kWake, "", "", R"(\[Hardware Error\]: (TSC \w+ ADDR|Error Addr:))", kMachineCheckAddress},
      {"edac ", kHardware, kCertain, "ram", "ECC caught a memory error", R"(EDAC \w*\d: [1-9]\d* [CU]E\b)", kEdac},
      {"unified memory controller", kHardware, kCertain, "ram", "the memory controller reported an error", R"(\[Hardware Error\])"},
      {"dram ecc error", kHardware, kCertain, "ram", "ECC caught a memory error"},
      {"section_type: memory error", kHardware, kCertain, "ram", "the firmware reported a memory error", nullptr, kEdac},
      {"processor error", kHardware, kCertain, "cpu", "the firmware reported a processor error", R"(section_type: )", kMachineCheck},
      {"hardware memory", kHardware, kCertain, "ram", "a page of RAM was lost to an uncorrected error", "corruption|error", kEdac},
      {"memory failure: 0x", kHardware, kCertain, "ram", "a page of RAM was lost to an uncorrected error"},
      {"fatal machine check", kHardware, kCertain, "cpu", kMce},
      {"fatal local machine check", kHardware, kCertain, "cpu", kMce},
      {"processor context corrupt", kHardware, kCertain, "cpu", kMce},
      {"hardware event. this is not a software error", kHardware, kLikely, "cpu", kMce},
      {"previous system reset reason", kHardware, kLikely, "cpu", "the processor reset itself after an error", "sync flood|uncorrected|parity"},
      {"previous system reset reason", kHardware, kLikely, "thermal", "the machine shut down from heat", "thermal"},
      {"pagealloc: single bit error", kHardware, kLikely, "ram", "a free page of RAM had one wrong bit"},
      {"single bit error detected", kHardware, kLikely, "ram", "the kernel found one wrong bit in its own memory"},
      {"bad mem addr", kHardware, kCertain, "ram", "the kernel's memory test found bad RAM"},
      {"failure: 0x", kHardware, kCertain, "ram", "memtester found a wrong word", R"(!= 0x\w+ at )"},
      {"hardware error: miscompare", kHardware, kCertain, "ram", "stressapptest found a wrong word"},
      {"csum", kUndetermined, kHint, "", kBadData, R"(csum (0x\w+) expected csum (0x\w+))", kChecksums},
      {"verify failed", kUndetermined, kHint, "", kBadData, R"(wanted (\w+) found (\w+))", kChecksums},
      {"bad tree block start", kUndetermined, kHint, "", kBadData, R"(want (\d+) have (\d+))", kChecksums},
      {"should be", kUndetermined, kHint, "", kKernel, R"(corruption.*should be (?:\w+ \()?([0-9a-f]{16})\)?, but was ([0-9a-f]{16}))", kChecksums},
      {"write time tree block corruption", kUndetermined, kLikely, "", "the file system's data was wrong before it reached the disk, which often is RAM"},
      {"non-canonical address", kUndetermined, kHint, "", kKernel, nullptr, kBadAddress},

      // GPUs and their links.
      {"xid ", kUndetermined, kHint, "gpu", "", R"(NVRM: Xid \()", kXid},
      {"fallen off the bus", kHardware, kCertain, "gpu", kLostGpu},
      {"gpu is lost", kHardware, kLikely, "gpu", kLostGpu},
      {"unable to determine the device handle", kUndetermined, kLikely, "", kLostGpu},
      {"uncorrectable ecc error", kHardware, kCertain, "gpu", "the GPU's memory had an error that ECC could not correct"},
      {"ecc_uncorrectable", kHardware, kCertain, "gpu", "the GPU's memory had an error that ECC could not correct"},
      {"uncorrectable nvlink error", kHardware, kCertain, "gpu", "an NVLink had an error"},
      {"sxid ", kHardware, kLikely, "gpu", "an NVSwitch had a fatal error", R"(, Fatal)"},
      {"power connector", kHardware, kLikely, "power", "a GPU lacks its power cables", "NVRM"},
      {"rminitadapter failed", kUndetermined, kLikely, "", "the driver could not start a GPU"},
      {"pcie bus error", kHardware, kHint, "pcie", "a PCIe link corrected errors", "severity=Correct", kPcieCorrected},
      {"pcie bus error", kHardware, kCertain, "pcie", "a PCIe link had a fatal error", R"(\(Fatal\))", kPcieFatal},
      {"pcie bus error", kHardware, kLikely, "pcie", "a PCIe link had an error that it could not correct"},
      {"containment event", kHardware, kLikely, "pcie", "a PCIe port cut off its device after an error", "DPC"},

      // Heat, power and disks.
      {"cpu clock throttled", kHardware, kHint, "thermal", "the processor was throttled for heat", nullptr, kThermal},
      {"critical temperature", kHardware, kCertain, "thermal", "a sensor reached its critical temperature", "reached|detected"},
      {"hardware protection shutdown", kHardware, kCertain, "thermal", "the machine shut down from heat"},
      {"thermal slowdown", kHardware, kHint, "thermal", "a GPU was throttled for heat", R"(Slowdown\s*: Active)"},
      {"thermal trip", kHardware, kLikely, "thermal", "the machine shut down from heat", "Asserted"},
      {"power brake slowdown", kHardware, kLikely, "power", "the power supply told a GPU to slow down", R"(Slowdown\s*: Active)"},
      {"power supply", kHardware, kLikely, "power", "the management controller reports a failed power supply", R"((Failure detected|AC lost|Predictive failure)\W*(Asserted\W*)?$)"},
      {"correctable ecc", kHardware, kLikely, "ram", "the management controller logged a memory error", R"(Memory.*\| Asserted)"},
      {"medium error", kHardware, kCertain, "storage", kDiskFails, R"(Sense Key|critical medium error)"},
      {"(media error)", kHardware, kCertain, "storage", kDiskFails},
      {"unrecovered read error", kHardware, kCertain, "storage", kDiskFails},
      {"currently unreadable", kHardware, kLikely, "storage", kDiskFails},
      {"controller is down", kHardware, kLikely, "storage", "an NVMe drive stopped answering"},
      {"device not ready; aborting", kHardware, kLikely, "storage", "an NVMe drive stopped answering"},
      {"icrc", kHardware, kLikely, "storage", "data was damaged on a SATA cable", R"(error: \{)"},
      {"i/o error, dev ", kHardware, kHint, "storage", kDiskFails},
      {"timeout, ", kUndetermined, kHint, "", "an NVMe drive was slow to answer", R"(nvme\d+: I/O)"},

      // Limits.
      {"cuda out of memory", kResource, kCertain, "gpu-memory", kVram},
      {"out of memory", kResource, kCertain, "gpu-memory", kVram, R"((CUDA|cuda runtime|HIP|XPU|MPS)[\w ():']{0,24} out of memory|RESOURCE_EXHAUSTED)"},
      {"cuda_error_out_of_memory", kResource, kCertain, "gpu-memory", kVram},
      {"oom when allocating tensor", kResource, kCertain, "gpu-memory", kVram},
      {"_status_alloc_failed", kResource, kLikely, "gpu-memory", kVram},
      {"too many open files", kResource, kCertain, "fds", kFiles},
      {"received 0 items of ancdata", kResource, kCertain, "fds", kFiles},
      {"file-max limit", kResource, kCertain, "fds", kFiles},
      {"insufficient shared memory", kResource, kCertain, "shm", kShm},
      {"out of shared memory", kResource, kCertain, "shm", kShm},
      {"unable to write to file </torch_", kResource, kCertain, "shm", kShm},
      {"no space left on device", kResource, kCertain, "shm", kShm, "shm|shared memory|/torch_"},
      {"shared memory segment", kResource, kLikely, "shm", kShm, "NCCL WARN|Error while creating"},
      {"killed by signal: bus error", kResource, kLikely, "shm", kShm},
      {"no space left on device", kResource, kLikely, "storage", "a disk is full"},
      {"disk quota exceeded", kResource, kLikely, "storage", "a disk quota is used up"},
      {"out of memory", kResource, kCertain, "oom", kOom, R"(memory: Kill|task \d+: Out Of Memory|OUT_OF_MEMORY)"},
      {"oom-kill", kResource, kCertain, "oom", kOom, R"(invoked oom-killer|oom-kill:|oom-kill event|result 'oom-kill')"},
      {"oom_kill event", kResource, kCertain, "oom", kOom},
      {"oomkilled", kResource, kCertain, "oom", kOom, R"(OOMKilled"?(: true|\s*$|\s+\d))"},
      {"due to memory pressure", kResource, kCertain, "oom", kOom},
      {"exceeded job memory limit", kResource, kCertain, "oom", kOom},
      {"exceeded memory limit", kResource, kCertain, "oom", kOom},
      {"running low on memory", kResource, kLikely, "oom", kOom},
      {"cannot allocate memory", kResource, kLikely, "oom", kOom, R"(memory\W*(\(12\))?\W*$)"},
      {"can't allocate memory", kResource, kCertain, "oom", kOom},
      {"std::bad_alloc", kResource, kLikely, "oom", kOom},
      {"memoryerror", kResource, kLikely, "oom", kOom, R"(MemoryError(:|\s*$))"},
      {"unable to open shared memory object", kResource, kHint, "fds", "shared memory could not be opened, mostly because of the limit on open files"},
      {"can't start new thread", kResource, kCertain, "pids", kTasks},
      {"fork rejected by pids controller", kResource, kCertain, "pids", kTasks},
      {"resource temporarily unavailable", kResource, kLikely, "pids", kTasks, "fork|thread|BlockingIOError"},
      {"due to time limit", kResource, kCertain, "", "the job reached Slurm's time limit; raise --time"},
      {"due to preemption", kResource, kCertain, "", "Slurm gave the job's nodes to another"},

      // Software.
      {"device-side assert triggered", kSoftware, kCertain, "", "a GPU kernel rejected its input, usually an index or label out of range"},
      {"assertion `", kSoftware, kLikely, "", "a GPU kernel rejected its input, usually an index or label out of range", R"(thread: \[)"},
      {"failed assertion", kSoftware, kLikely, "", "a library rejected its input"},
      {"no kernel image is available", kSoftware, kCertain, "", "this build has no code for this GPU"},
      {"driver/library version mismatch", kSoftware, kCertain, "", kInstall},
      {"nvrm: api mismatch", kSoftware, kCertain, "", kInstall},
      {"driver version is insufficient", kSoftware, kCertain, "", kInstall},
      {"driver on your system is too old", kSoftware, kCertain, "", kInstall},
      {"undefined symbol", kSoftware, kLikely, "", kInstall},
      {"' not found (required by", kSoftware, kCertain, "", kInstall},
      {"error while loading shared libraries", kSoftware, kCertain, "", kInstall},
      {"invalid device ordinal", kSoftware, kCertain, "", "the program asked for a GPU that it does not have"},
      {"re-initialize cuda in forked subprocess", kSoftware, kCertain, "", "CUDA was used after a fork"},
      {"duplicate gpu detected", kSoftware, kCertain, "", "two ranks use one GPU"},
      {"address already in use", kSoftware, kLikely, "", "another job holds the port"},
      {"runtimeerror: ", kSoftware, kLikely, "", "tensors do not fit each other", R"(: (mat1 and mat2|The size of tensor|size mismatch|shape |Sizes of|Expected (all tensors|to have|\d|object|scalar)|expected scalar|Given groups|stack expects|Input type|one of the variables|Trying to backward|element 0 of|Error\(s\) in loading))"},
      {"error: ", kSoftware, kHint, "", "the program raised an error of its own", R"((?-i)\b(Type|Value|Key|Index|Attribute|Name|UnboundLocal|Import|ModuleNotFound|Syntax|Assertion|NotImplemented|ZeroDivision|Recursion|Pickling)Error: )"},

      // What decides nothing alone.
      {"segfault at ", kUndetermined, kHint, "", kCrash, nullptr, kSegfault},
      {"traps: ", kUndetermined, kHint, "", kCrash, R"(\] (general protection|trap (invalid opcode|divide|stack)))", kSegfault},
      {"segmentation fault", kUndetermined, kHint, "", kCrash},
      {"sigsegv", kUndetermined, kHint, "", kCrash},
      {"illegal instruction", kUndetermined, kHint, "", kCrash},
      {"bus error", kUndetermined, kHint, "", kCrash, R"(Bus error( \(core|\s*$|  ))"},
      {"core dumped", kUndetermined, kHint, "", kCrash},
      {"internal assert failed", kUndetermined, kLikely, "", "PyTorch reached a state that should be impossible"},
      {"systemerror: ", kUndetermined, kLikely, "", "Python reached a state that should be impossible"},
      {"fatal python error", kUndetermined, kHint, "", kCrash},
      {"illegal memory access", kUndetermined, kHint, "", kGpuCrash},
      {"cuda error", kUndetermined, kHint, "", kGpuCrash},
      {"cudnn_status_", kUndetermined, kHint, "", kGpuCrash, "error"},
      {"killed", kUndetermined, kHint, "", kKilled, R"(by signal: Killed|(^|[\]\s])Killed\s*$|\d Killed  |zsh: killed)"},
      {"sigkill", kUndetermined, kHint, "", kKilled, "Signal 9|terminated with signal"},
      {"exited unexpectedly", kUndetermined, kWake, "", kCrash},
      {"collective operation timeout", kUndetermined, kHint, "", "ranks waited in vain for another; the cause is in that rank's log"},
      {"nccl error", kUndetermined, kHint, "", "communication between ranks failed"},
      {"due to node failure", kUndetermined, kLikely, "", "a node stopped answering"},
      {"filenotfounderror", kUndetermined, kHint, "", "a file was not found; if it does exist, its path changed in memory", "FileNotFoundError: "},
      {"input/output error", kUndetermined, kHint, "", "a read or write failed; the kernel's log would say why"},
      {"image file is truncated", kUndetermined, kHint, "", kBadData},
      {"cannot identify image file", kUndetermined, kHint, "", kBadData},
      {"broken data stream", kUndetermined, kHint, "", kBadData},
      {"bad crc", kUndetermined, kHint, "", kBadData},
      {"btrfs ", kUndetermined, kHint, "", kBadData, "BTRFS (critical|error)"},
      {"ext4-fs error", kUndetermined, kHint, "", kBadData},
      {"metadata corruption", kUndetermined, kHint, "", kBadData},
      {"double free", kUndetermined, kHint, "", kHeap},
      {"corrupted ", kUndetermined, kHint, "", kHeap, "corrupted (size|double-linked|top size)"},
      {"(): invalid ", kUndetermined, kHint, "", kHeap},
      {"kernel bug at", kUndetermined, kHint, "", kKernel},
      {"kernel panic", kUndetermined, kHint, "", kKernel},
      {"bug: ", kUndetermined, kHint, "", kKernel, R"((?-i)\bBUG: (unable|kernel NULL|Bad|soft lockup))"},
      {"general protection fault", kUndetermined, kHint, "", kKernel},
      {"hard lockup", kUndetermined, kHint, "", kKernel, "detected"},
      {"detected stall", kUndetermined, kHint, "", kKernel},
      {"leaked semaphore", kUndetermined, kWake, "", "this is only the wake of another crash"},
      {"traceback (most recent call last)", kUndetermined, kWake, "", "the program ended with an exception"},
      {"childfailederror", kUndetermined, kWake, "", "a rank failed; the cause is in that rank's log"},
  };
  // clang-format on
  return rules;
}

}  // namespace rigcheck
