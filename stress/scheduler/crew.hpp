#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "stress/scheduler/watchdog.hpp"
#include "stress/worker/board.hpp"

namespace rigcheck {

// The processes of one stage. It starts them, watches them, and restarts those that die.
class Crew {
 public:
  using Report = std::function<void(const Event&)>;

  Crew(const Board& board, Report report);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { dismiss(); }

  // `now` leaves out the time for which the whole job was paused.
  void tend(Seconds now);

  // Kills whatever is left, without comment.
  void dismiss();

  [[nodiscard]] bool all_prepared() const;
  [[nodiscard]] bool all_gone() const;
  [[nodiscard]] bool still_starting() const { return backlog_; }
  [[nodiscard]] bool gave_up(int task) const { return members_[task].gave_up; }
  [[nodiscard]] bool anyone_gave_up() const { return std::ranges::any_of(members_, &Member::gave_up); }

 private:
  struct Member {
    Watchdog watchdog;
    pid_t pid = 0;                  // only of the scheduler's own children
    std::optional<Seconds> starts;  // when it is due to
    Seconds started{};
    std::optional<Seconds> killed;
    int restarts = 0;
    bool replayed_late = false;
    bool gave_up = false;
  };

  void reap(Seconds now);
  void start(int task, Seconds now);
  void watch(int task, Seconds now);
  void condemn(int task, pid_t pid, Stall stall);

  const Board& board_;
  const Stage& stage_;
  Report report_;
  std::vector<Member> members_;
  bool backlog_ = false;
};

}  // namespace rigcheck
