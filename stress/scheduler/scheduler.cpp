// The event loop. It runs no workload and waits for no disk or driver.
#include "stress/scheduler/scheduler.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "stress/monitors/monitors.hpp"
#include "stress/process/channel.hpp"
#include "stress/process/helper.hpp"
#include "stress/process/signals.hpp"
#include "stress/scheduler/coverage.hpp"
#include "stress/scheduler/crew.hpp"
#include "stress/scheduler/guardian.hpp"
#include "stress/scheduler/recorder.hpp"
#include "stress/worker/mourning.hpp"

namespace rigcheck {
namespace {

constexpr Seconds kTick = 100ms;
constexpr Seconds kPause = 300ms;  // a tick this long means that the job was stopped or frozen
constexpr Seconds kHeartbeat = 2s;
constexpr Seconds kRedraw = 500ms;
constexpr Seconds kHurry = 800ms;  // for the last checks, after an interrupt
constexpr int kEventsPerTick = 256;

// What lasts for the whole run.
struct Run {
  const RunStart& start;
  const RunOptions& options;
  const Signals& signals;
  Recorder& recorder;
  Folder scratch;
  std::optional<Monitors> monitors;
  std::optional<int> stage;  // the one that is running
  bool cut_short = false;
  std::optional<Seconds> interrupted;  // when

  void stop(const std::string& reason) {
    if (!std::exchange(cut_short, true)) {
      recorder.record(Shortfall{reason, Stop::kAtOnce});
    }
  }

  // Takes the pending signals, and gives the one that asks the run to stop.
  std::optional<int> take_interrupt() {
    std::optional<int> interrupt;
    while (const auto info = signals.take()) {
      interrupt = info->ssi_signo == SIGCHLD ? interrupt : static_cast<int>(info->ssi_signo);
    }
    interrupted = interrupted || !interrupt ? interrupted : monotonic_now();
    return interrupt;
  }

  void take(const Record& record) {
    const auto* shortfall = std::get_if<Shortfall>(&record);
    if (shortfall == nullptr || shortfall->stop != Stop::kForHeat) {
      recorder.record_from_stage(record, stage);
    } else if (options.ignore_temperature) {
      recorder.record(Note{"times that a sensor stayed at its critical temperature", 1,
                           shortfall->message.substr(0, shortfall->message.find(';'))});
    } else {
      stop("stopped because " + shortfall->message);
    }
  }

  void drain(int channel, int most) {
    for (std::optional<Packet> packet; most-- > 0 && (packet = receive_packet(channel)) && !packet->bytes.empty();) {
      take(event_in(*packet));
    }
  }
};

class StageRun {
 public:
  StageRun(Run& run, int index, const Stage& stage)
      : run_(run),
        index_(index),
        stage_(stage),
        board_(Board::create({.stage = stage_,
                              .cpus = run.start.plan.cpus,
                              .scratch = run.scratch.file(),
                              .scratch_name = run.scratch.name(),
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
      next_beat_ = next_show_ = awake_ + kHeartbeat / 2;
      while (!over() && board_.now() < stage_.duration) {
        tick(stage_.duration - board_.now());
      }
      board_.enter(Phase::kFinishing);
      make_last_checks();
    }
    crew_.dismiss();
    run_.drain(channel_.first.get(), INT32_MAX);
    const bool complete = loaded && !run_.cut_short;
    for (const Shortfall& shortfall :
         coverage_.shortfalls([&](int task) { return complete && !crew_.gave_up(task); })) {
      record(shortfall);
    }
    beat(true, complete && !crew_.anyone_gave_up());
  }

 private:
  void make_last_checks() {
    while (!crew_.all_gone() && !(run_.interrupted && monotonic_now() > *run_.interrupted + kHurry)) {
      tick(20ms);
    }
  }

  void record(const Event& event) {
    std::visit([&](const auto& value) { run_.take(value); }, event);
  }

  void tick(Seconds longest) {
    std::vector<int> files = run_.monitors->sockets();
    files.insert(files.end(), {run_.signals.file(), channel_.first.get()});
    readable(files, crew_.still_starting() ? Seconds{} : std::min(kTick, longest));
    keep_time();
    if (const auto signal = run_.take_interrupt()) {
      run_.stop(fmt::format("interrupted by {} in stage '{}', after {} of its {}", signal_name(*signal), stage_.name,
                            format_duration(board_.now()), format_duration(stage_.duration)));
    }
    run_.drain(channel_.first.get(), kEventsPerTick);
    run_.monitors->drain();
    crew_.tend(awake_);
    coverage_.update();
    if (awake_ >= next_beat_) {
      beat();
    }
    if (run_.options.show_progress && awake_ >= next_show_) {
      next_show_ = awake_ + kRedraw;
      run_.options.show_progress(run_.recorder.analysis(), progress());
    }
    if (run_.options.stop_on_error && run_.recorder.analysis().error_count() > 0) {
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

  [[nodiscard]] Progress progress(bool complete = false) const {
    Progress now = coverage_.progress();
    now.stage = index_;
    now.complete = complete;
    return now;
  }

  void beat(bool last = false, bool complete = false) {
    next_beat_ = awake_ + kHeartbeat;
    run_.recorder.record_progress(progress(complete), last);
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
  Seconds next_show_{};
};

std::vector<int> signals_to_take() {
  std::vector taken{SIGINT, SIGTERM, SIGCHLD};
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) {  // under nohup, closing the terminal must not end the run
    taken.push_back(SIGHUP);
  }
  return taken;
}

std::vector<GpuId> gpus_in_use(const RunStart& start) {
  std::vector<GpuId> gpus;
  for (const Gpu& gpu : start.machine.gpu.gpus) {
    const Plan& plan = start.plan;
    if ((plan.experiment && contains(plan.experiment->gpus, gpu.id.index)) ||
        std::ranges::any_of(plan.stages, [&](const Stage& stage) { return contains(stage.gpus, gpu.id); })) {
      gpus.push_back(gpu.id);
    }
  }
  return gpus;
}

std::optional<Stage> next_stage(Run& run, std::size_t index) {
  if (index < run.start.plan.stages.size()) {
    return run.start.plan.stages[index];
  }
  auto trial = run.options.next_trial ? run.options.next_trial(run.recorder.analysis().report()) : std::nullopt;
  if (trial) {
    run.recorder.record(
        Trial{.time = unix_now(), .boot_id = read_identity(SystemRoot::from_environment()).boot_id, .stage = *trial});
    run.recorder.flush();  // a reset must count against this trial
  }
  return trial;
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

Report run_plan(const RunStart& start, Fd journal, const RunOptions& options) {
  setenv("OMP_NUM_THREADS", "1", 1);  // NOLINT(concurrency-mt-unsafe): for oneDNN in the workers; no thread runs yet

  const Signals signals(signals_to_take());
  const Guardian guardian(journal.get(), options.folder);
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // a crashed worker's children are reaped here, even where init does not
  Recorder recorder(std::move(journal), options.earlier.value_or(Analysis{}));
  if (!options.earlier) {
    recorder.record(start);
  }
  Run run{.start = start, .options = options, .signals = signals, .recorder = recorder, .scratch = guardian.scratch()};
  try {
    run.monitors.emplace(gpus_in_use(start), [&](const Record& record) { run.take(record); });
    int index = options.earlier ? static_cast<int>(start.plan.stages.size()) : 0;
    for (std::optional<Stage> stage; !run.cut_short && (stage = next_stage(run, index)); ++index) {
      require_memory(*stage);
      run.stage = index;
      StageRun(run, index, *stage).run();
    }
  } catch (const Obstacle& obstacle) {
    run.stop(obstacle.what());
  }
  run.cut_short = true;  // nothing is left to stop
  if (run.monitors) {
    run.monitors->finish([&] { return run.take_interrupt() || run.interrupted; });
  }
  if (!options.folder.is_in_place()) {
    recorder.record(
        Shortfall{fmt::format("{} was moved, deleted or unmounted during the run", options.folder.name().string())});
  }
  return recorder.close();
}

}  // namespace rigcheck
