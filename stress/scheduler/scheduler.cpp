// The event loop. It runs no workload and waits for no disk or driver.
#include "stress/scheduler/scheduler.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <utility>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "stress/scheduler/coverage.hpp"
#include "stress/scheduler/crew.hpp"
#include "stress/scheduler/guardian.hpp"
#include "stress/scheduler/helper.hpp"
#include "stress/scheduler/recorder.hpp"
#include "stress/scheduler/signals.hpp"
#include "stress/worker/mourning.hpp"

namespace rigcheck {
namespace {

constexpr Seconds kTick = 100ms;
constexpr Seconds kPause = 300ms;  // a tick this long means that the job was stopped or frozen
constexpr Seconds kHeartbeat = 2s;
constexpr Seconds kHurry = 1s;  // for the last checks, after an interrupt
constexpr int kEventsPerTick = 256;

// What lasts for the whole run.
struct Run {
  const RunStart& start;
  const RunOptions& options;
  const Signals& signals;
  Recorder& recorder;
  Path scratch;
  std::optional<Helper> monitor;
  bool monitor_open = true;
  bool cut_short = false;
  bool interrupted = false;

  void stop(const std::string& reason) {
    if (!std::exchange(cut_short, true)) {
      recorder.record(Shortfall{reason});
    }
  }

  void take(std::string_view message, int stage) const {
    recorder.record_from_stage(decode_record(message).value_or(Shortfall{"a worker's message was garbled"}), stage);
  }

  // False once the other end has closed.
  [[nodiscard]] bool drain(int socket, int stage, int most) const {
    for (std::optional<Packet> packet; most-- > 0 && (packet = receive_packet(socket));) {
      if (packet->bytes.empty()) {
        return false;
      }
      take(text_of(*packet), stage);
    }
    return true;
  }
};

class StageRun {
 public:
  StageRun(Run& run, int index)
      : run_(run),
        index_(index),
        stage_(run.start.plan.stages[index]),
        board_(Board::create({.stage = stage_,
                              .cpus = run.start.plan.cpus,
                              .scratch = run.scratch,
                              .scheduler = getpid(),
                              .oom_kills = oom_kills(SystemRoot()),
                              .channel = channel_.second.get(),
                              .loader_feed = feed_.first.get(),
                              .gpu_feed = feed_.second.get()})),
        coverage_(board_),
        crew_(board_, [this](const Event& event) { record(event); }) {}

  void run() {
    const auto over = [&] { return run_.cut_short || crew_.all_gone(); };
    do {
      tick(20ms);
    } while (!over() && !crew_.all_prepared());
    const bool loaded = !run_.cut_short;
    if (loaded) {
      coverage_.start();
      board_.enter(Phase::kLoading);
      next_beat_ = awake_ + kHeartbeat / 2;
      while (!over() && board_.now() < stage_.duration) {
        tick(stage_.duration - board_.now());
      }
      board_.enter(Phase::kFinishing);
      make_last_checks();
    }
    crew_.dismiss();
    static_cast<void>(run_.drain(channel_.first.get(), index_, INT32_MAX));
    const bool complete = loaded && !run_.cut_short;
    for (const Shortfall& shortfall :
         coverage_.shortfalls([&](int task) { return complete && !crew_.gave_up(task); })) {
      record(shortfall);
    }
    beat(complete && !crew_.anyone_gave_up());
  }

 private:
  void make_last_checks() {
    Seconds deadline = Seconds::max();
    while (!crew_.all_gone() && awake_ < deadline) {
      deadline = run_.interrupted ? std::min(deadline, awake_ + kHurry) : deadline;
      tick(20ms);
    }
  }

  void record(const Event& event) {
    std::visit([&](const auto& value) { run_.recorder.record_from_stage(value, index_); }, event);
  }

  void tick(Seconds longest) {
    const int monitor = run_.monitor && run_.monitor_open ? run_.monitor->socket() : -1;
    readable(std::array{run_.signals.file(), channel_.first.get(), monitor},
             crew_.still_starting() ? Seconds{} : std::min(kTick, longest));
    keep_time();
    if (const auto signal = run_.signals.take_interrupt()) {
      run_.interrupted = true;
      run_.stop(fmt::format("interrupted by {} in stage '{}', after {} of its {}", signal_name(*signal), stage_.name,
                            format_duration(board_.now()), format_duration(stage_.duration)));
    }
    static_cast<void>(run_.drain(channel_.first.get(), index_, kEventsPerTick));
    if (monitor >= 0) {
      run_.monitor_open = run_.drain(monitor, index_, kEventsPerTick);
    }
    crew_.tend(awake_);
    coverage_.update();
    if (awake_ >= next_beat_) {
      beat(false);
    }
    if (run_.options.stop_on_error && run_.recorder.error_count() > 0) {
      run_.stop("stopped at the first error (--stop-on-error)");
    }
    run_.cut_short = run_.recorder.journal_failed() || run_.cut_short;
  }

  // Time that the workers did not get is made up. They did get it if only the scheduler was held up.
  void keep_time() {
    const Seconds now = monotonic_now();
    const Seconds gap = now - std::exchange(last_tick_, now);
    const Seconds cpu_time = coverage_.cpu_time();
    const Seconds worked = cpu_time - std::exchange(last_cpu_time_, cpu_time);
    if (gap > kPause && worked < gap / 2) {
      board_.turn_back(std::min(gap - kTick, board_.now()));
    }
    awake_ += gap > kPause ? kTick : gap;
  }

  void beat(bool complete) {
    next_beat_ = awake_ + kHeartbeat;
    Progress progress = coverage_.progress();
    progress.stage = index_;
    progress.complete = complete;
    run_.recorder.record_progress(progress);
    run_.options.show_progress(progress, run_.recorder.error_count());
  }

  Run& run_;
  int index_;
  const Stage& stage_;
  std::pair<Fd, Fd> channel_ = socket_pair();
  std::pair<Fd, Fd> feed_ = socket_pair();
  Board board_;
  Coverage coverage_;
  Crew crew_;
  Seconds awake_{};
  Seconds last_tick_ = monotonic_now();
  Seconds last_cpu_time_{};
  Seconds next_beat_{};
};

void start_monitor(Run& run) {
  std::vector<std::string> arguments;
  for (const Stage& stage : run.start.plan.stages) {
    for (const GpuId& gpu : stage.gpus) {
      if (!contains(arguments, gpu.uuid)) {
        arguments.insert(arguments.end(), {std::to_string(gpu.index), gpu.uuid, gpu.pci_address});
      }
    }
  }
  if (!arguments.empty()) {
    run.monitor.emplace("gpu-monitor", arguments);
  }
}

void stop_monitor(Run& run, int stage) {
  const auto take = [&](std::string_view message) { run.take(message, stage); };
  if (run.monitor && (!run.monitor_open || !run.monitor->collect(run.interrupted ? 300ms : 5s, take))) {
    run.recorder.record(NotTested{"gpu telemetry, for part of the run", "NVML stopped answering"});
  }
}

// Hours may have passed since the plan was made. The plan's own margin absorbs small changes.
void require_memory(const Stage& stage) {
  const Bytes available = read_memory_limits(SystemRoot()).available_bytes;
  if (available + (available / 50) < stage.needed_bytes) {
    throw Obstacle(fmt::format("not enough memory: stage '{}' needs {} and other programs have left only {}",
                               stage.name, format_bytes(stage.needed_bytes), format_bytes(available)));
  }
}

}  // namespace

Report run_plan(const RunStart& start, const RunOptions& options) {
  Fd journal = create_journal(options.folder);
  const Signals signals;
  const Guardian guardian(journal.get(), options.folder);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // a crashed worker's children are reaped here, even where init does not
  Recorder recorder(std::move(journal));
  recorder.record(start);
  Run run{.start = start, .options = options, .signals = signals, .recorder = recorder, .scratch = guardian.scratch()};
  int stage = 0;
  try {
    start_monitor(run);
    for (; stage < std::ssize(start.plan.stages) && !run.cut_short; ++stage) {
      require_memory(start.plan.stages[stage]);
      StageRun(run, stage).run();
    }
  } catch (const Obstacle& obstacle) {
    run.stop(obstacle.what());
  }
  stop_monitor(run, std::max(0, stage - 1));
  return recorder.close();
}

}  // namespace rigcheck
