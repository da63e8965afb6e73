#include "stress/scheduler/stage_run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "stress/scheduler/coverage.hpp"
#include "stress/scheduler/crew.hpp"

namespace rigcheck {
namespace {

constexpr Seconds kTick = 100ms;
constexpr Seconds kPause = 300ms;  // a tick this long means that the job was stopped or frozen
constexpr Seconds kHeartbeat = 2s;
constexpr Seconds kRedraw = 500ms;
constexpr Seconds kHurry = 800ms;  // for the last checks, after an interrupt
constexpr int kEventsPerTick = 256;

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

}  // namespace

void run_stage(Run& run, int index, const Stage& stage) { StageRun(run, index, stage).run(); }

}  // namespace rigcheck
