// What lines of kernel and training logs mean. `rigcheck triage` and a run's monitor share these rules.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>

#include "common/fault.hpp"
#include "common/names.hpp"
#include "common/regex.hpp"

namespace rigcheck {

enum class Cause : std::uint8_t { kNone, kUndetermined, kSoftware, kResource, kHardware };
constexpr auto names(Cause /*tag*/) { return name_list("none", "undetermined", "software", "resource", "hardware"); }

enum class Resource : std::uint8_t { kSharedMemory, kMemory, kOpenFiles, kProcesses, kGpuMemory, kDiskSpace };
constexpr auto names(Resource /*tag*/) { return name_list("shm", "oom", "fds", "pids", "gpu-memory", "storage"); }

// The part that failed, or what ran out.
using Subject = std::variant<Component, Resource>;

// Empty if it is unknown.
inline std::string subject_name(const Subject& subject) {
  return subject == Subject{} ? "" : std::visit([](auto value) { return name_of(value); }, subject);
}

// Lines that are read further, or weighed together with others.
enum class Topic : std::uint8_t {
  kPlain,
  kIgnored,
  kMachineCheck,
  kMachineCheckDetails,   // of the machine check before
  kMemoryControllerBank,  // the same
  kMachineCheckNotice,    // that there was one, and no more
  kResetReason,
  kEdac,
  kPcieCorrected,
  kPcieFatal,
  kXid,
  kSegfault,
  kChecksums,
  kBadAddress,
  kThrottle,
  kThrottleWithNotice,  // older kernels log a machine-check notice with it
};

// How far a line decides the cause. Of several, the weightiest wins.
enum class Weight : std::uint8_t { kWake, kHint, kLikely, kCertain };

struct LogRule {
  std::string_view needle;  // in lower case, and at least four bytes
  Cause cause = Cause::kUndetermined;
  Weight weight = Weight::kHint;
  Subject subject;
  std::string_view meaning;
  const char* condition = nullptr;  // an expression that the line must match as well
  Topic topic = Topic::kPlain;
};

// Where several match a line, the first counts.
std::span<const LogRule> log_rules();

// Compiled when it is first needed.
const Regex& condition_of(const LogRule& rule);

// What one line says.
struct Clue {
  Topic topic = Topic::kPlain;
  Cause cause = Cause::kNone;
  Weight weight = Weight::kHint;
  Subject subject;
  std::string meaning;
  std::uint64_t line = 0;
  std::string text;

  std::string place;    // a DIMM's label, a PCI address, or the library and offset of a fault
  std::string program;  // that faulted
  std::optional<int> cpu;
  std::string core;  // of that CPU, as the kernel names it
  std::optional<std::uint64_t> address;
};

// Reads the line's details, which may change what the rule alone says.
Clue read_clue(const LogRule& rule, std::string_view line);

}  // namespace rigcheck
