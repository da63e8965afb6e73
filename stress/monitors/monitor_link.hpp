#pragma once

#include <functional>

#include "stress/process/channel.hpp"
#include "stress/process/code_check.hpp"

namespace rigcheck {

// A monitor process's tie to the scheduler: its events, its signs of life and its crashes go through here.
class MonitorLink {
 public:
  MonitorLink(int socket, int vitals_file, int code_digests);

  void send(const Event& event) const { send_event(socket_, event); }
  // Call it between any two calls that can stall.
  void beat() const { add_to(vitals().beats, 1); }

  // From now on, less time may pass between beats.
  void prepared() const { vitals().state = TaskState::kWorking; }

  // What a poll is for.
  struct Turn {
    bool for_journal;  // all readings at first, and later one in ten, so that a run of days keeps a small journal
    bool thorough;     // one in ten, for what is slow to read
  };
  // Calls `poll` every second until the scheduler asks for the end, and then once more.
  void poll_until_told(const std::function<void(Turn turn)>& poll) const;

 private:
  [[nodiscard]] Vitals& vitals() const { return shared_.as<Vitals>().front(); }
  bool report_damaged_code(CodeCheck::Reason reason) const;  // NOLINT(*-use-nodiscard): a crash has no use for it

  int socket_;
  Mapping shared_;
  CodeCheck code_;
};

}  // namespace rigcheck
