#include "stress/process/vitals.hpp"

#include <csignal>

#include "probes/process.hpp"
#include "stress/process/signals.hpp"

namespace rigcheck {
namespace {

std::string place_of(const CrashNote& note) {
  return note.code == 0 && note.instruction == 0 ? "" : instruction_place(note.mapping.data(), note.instruction);
}

}  // namespace

Fault crash_fault(const CrashNote& note) {
  Fault fault{.kind = note.signal == 0 ? FaultKind::kHang : FaultKind::kCrash, .time = unix_now(), .cpu = note.cpu};
  Crash crash{.signal = note.signal == 0 ? "" : signal_name(note.signal),
              .instruction = place_of(note),
              .replay = note.replay != Replay::kNone,
              .fresh = note.replay == Replay::kProved};
  if (note.signal == 0) {
    fault.detail = "it burned CPU time for seconds without finishing a step";
  } else if (note.code == SI_KERNEL) {
    fault.detail = "general protection fault";
  } else if (note.code > 0) {
    crash.fault_address = Hex{note.fault_address};
  } else if (!crash.instruction.empty()) {
    fault.detail = "the process found its own data broken";
  }
  fault.crash = crash;
  return fault;
}

Ending plan_replay(Vitals& vitals, const CrashNote& note, bool forked) {
  const Replay was = vitals.replay;
  const bool again = was != Replay::kNone && vitals.previous_crash.signal == note.signal &&
                     place_of(vitals.previous_crash) == place_of(note);
  vitals.previous_crash = note;
  if (again && was != Replay::kForked) {
    vitals.replay = Replay::kNone;
    return Ending::kGaveUp;
  }
  vitals.replay = forked && !again ? Replay::kForked : Replay::kFresh;
  return again ? Ending::kRestartParent : Ending::kRestart;
}

}  // namespace rigcheck
