#include "stress/monitors/monitor_link.hpp"

#include <csignal>

#include "probes/topology.hpp"
#include "stress/process/crash_handler.hpp"
#include "stress/process/signals.hpp"

namespace rigcheck {

MonitorLink::MonitorLink(int socket, int vitals_file, int code_digests)
    : socket_(socket), shared_(Mapping::shared(vitals_file, sizeof(Vitals))), code_(code_digests) {
  report_crashes(vitals(), 0, socket, [this] { report_damaged_code(CodeCheck::Reason::kTrouble); });
  const sigset_t faults = signal_set({kFaultSignals.begin(), kFaultSignals.end()});
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
  if (vitals().replay == Replay::kNone) {
    return;
  }
  const Hwloc hwloc = Hwloc::this_machine();
  if (const auto other = cpu_on_another_core(hwloc.topology().cpus, vitals().previous_crash.cpu)) {
    static_cast<void>(hwloc.pin_thread(*other));  // the analysis goes by where a crash really was
  }
  if (!report_damaged_code(CodeCheck::Reason::kProof)) {
    vitals().replay = Replay::kProved;
  }
}

bool MonitorLink::report_damaged_code(CodeCheck::Reason reason) const {
  auto damage = code_.find_damage(reason, [this] { beat(); });
  if (damage) {
    damage->time = unix_now();
    send(*damage);
  }
  return damage.has_value();
}

void MonitorLink::poll_until_told(const std::function<void(Turn turn)>& poll) const {
  constexpr std::uint64_t kAllAtFirst = 300;
  prepared();
  std::uint64_t count = 0;
  do {
    poll({.for_journal = count < kAllAtFirst || count % 10 == 0, .thorough = count % 10 == 2});
    ++count;
    beat();
  } while (readable(std::array{socket_}, 1s).empty());
  poll({.for_journal = true, .thorough = true});
  vitals().state = TaskState::kDone;
}

}  // namespace rigcheck
