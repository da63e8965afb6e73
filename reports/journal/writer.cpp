#include "reports/journal/writer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "common/errors.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

constexpr off_t kReserve = 128_KiB;

off_t size_of(int file) { return lseek(file, 0, SEEK_END); }

std::string tail_of(int file) {
  std::string tail(64, '\0');
  tail.resize(std::max<ssize_t>(
      0, pread(file, tail.data(), tail.size(), std::max<off_t>(0, size_of(file) - std::ssize(tail)))));
  return tail;
}

bool has_name(int file) {
  struct stat status{};
  return fstat(file, &status) != 0 || status.st_nlink > 0;
}

}  // namespace

Fd create_journal(const Folder& folder) {
  const std::string name = folder.name();
  std::error_code absent;
  const bool reported = std::filesystem::exists(std::filesystem::symlink_status(folder.at("report.json"), absent));
  Fd file(reported ? -1
                   : open(folder.at(kJournalName).c_str(), O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file && (reported || errno == EEXIST)) {
    throw InputError(fmt::format("{} already holds a run; choose another folder with --out", name));
  }
  if (!file && (errno == EACCES || errno == EROFS)) {
    throw InputError(fmt::format("cannot write in {}: {}; choose another folder with --out", name, error_text(errno)));
  }
  checked(file.get(), "create a journal in " + name);
  flock(file.get(), LOCK_EX);
  // The new names must survive a power cut too.
  for (const char* parent : {".", "..", "../.."}) {
    fsync(Fd(open(folder.at(parent).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get());
  }
  return file;
}

Fd reopen_journal(const Folder& folder) {
  Fd file(open(folder.at(kJournalName).c_str(), O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
  if (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    throw InputError(fmt::format("cannot go on with {}: {}", folder.name().string(),
                                 file ? "it is still running" : error_text(errno)));
  }
  return file;
}

std::optional<double> journal_end_time(int file) {
  const std::string tail = tail_of(file);
  const auto last = tail.ends_with('\n') ? decode_record(split(trim(tail), '\n').back()) : std::nullopt;
  return last && std::holds_alternative<RunEnd>(*last) ? std::optional(std::get<RunEnd>(*last).time) : std::nullopt;
}

void append_lines(int file, const std::string& lines) {
  if (write_fully(file, (tail_of(file).ends_with('\n') ? "" : "\n") + lines)) {
    fdatasync(file);
  }
}

void close_unfinished_journal(int file, const std::string& reason) {
  if (size_of(file) > 0 && !journal_end_time(file)) {
    append_lines(file, encode_record(Shortfall{reason, Stop::kAtOnce}) + encode_record(RunEnd{unix_now()}));
  }
}

JournalWriter::JournalWriter(Fd file)
    : file_(std::move(file)),
      has_name_(has_name(file_.get())),
      thread_([this](const std::stop_token& stop) { write_until_stopped(stop); }) {}

void JournalWriter::append(const Record& record) {
  const std::string line = encode_record(record);
  const std::scoped_lock lock(mutex_);
  pending_ += line;
  changed_.notify_all();
}

bool JournalWriter::wait_until_written(Seconds patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [&] { return pending_.empty() && !writing_; });
}

void JournalWriter::flush(Seconds patience) {
  if (thread_.joinable() && !wait_until_written(patience)) {
    const std::scoped_lock lock(mutex_);
    problem_ = "the disk does not answer";
    thread_.detach();  // it may never return; the process is about to end
  }
}

std::optional<std::string> JournalWriter::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

void JournalWriter::write_until_stopped(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !pending_.empty(); })) {
    const std::string lines = std::exchange(pending_, {});
    writing_ = true;
    lock.unlock();
    const auto problem = write_out(lines);
    lock.lock();
    writing_ = false;
    problem_ = problem_ ? problem_ : problem;
    changed_.notify_all();
  }
}

std::optional<std::string> JournalWriter::write_out(const std::string& lines) {
  const int file = file_.get();
  if (!write_fully(file, lines) || fdatasync(file) < 0) {
    return error_text(errno);
  }
  // A full disk shows here first, while there is still room to say so and to end the journal.
  if (fallocate(file, FALLOC_FL_KEEP_SIZE, size_of(file), kReserve) < 0 && (errno == ENOSPC || errno == EDQUOT)) {
    return error_text(errno);
  }
  if (has_name_ && !has_name(file)) {
    return "it was deleted";
  }
  return {};
}

}  // namespace rigcheck
