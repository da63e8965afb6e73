#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "common/folder.hpp"
#include "common/handles.hpp"
#include "reports/journal/records.hpp"

namespace rigcheck {

// Makes an empty journal. Throws InputError if the folder already holds a run, and else Obstacle.
Fd create_journal(const Folder& folder);

// To go on with it. Both hold a lock for as long as the file is open, which tells others that the run is alive.
Fd reopen_journal(const Folder& folder);

// Nothing if its last record is no end.
std::optional<double> journal_end_time(int file);

// On lines of their own, even after one that was cut off.
void append_lines(int file, const std::string& lines);

// Ends a journal that has no end, with the reason. It uses the space that JournalWriter reserves.
void close_unfinished_journal(int file, const std::string& reason);

// Appends and syncs on a thread of its own, because a failing machine's disk stalls.
class JournalWriter {
 public:
  explicit JournalWriter(Fd file);

  void append(const Record& record);

  [[nodiscard]] bool wait_until_written(Seconds patience);
  // The same, and if the time runs out it gives up on the disk.
  void flush(Seconds patience);

  // Why the journal cannot be trusted to hold everything.
  [[nodiscard]] std::optional<std::string> problem() const;

 private:
  void write_until_stopped(const std::stop_token& stop);
  std::optional<std::string> write_out(const std::string& lines);

  Fd file_;
  bool has_name_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string pending_;
  bool writing_ = false;
  std::optional<std::string> problem_;
  std::jthread thread_;
};

}  // namespace rigcheck
