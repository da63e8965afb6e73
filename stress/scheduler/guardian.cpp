#include "stress/scheduler/guardian.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "common/errors.hpp"
#include "reports/analysis/report.hpp"
#include "reports/journal/writer.hpp"
#include "stress/process/crash_handler.hpp"
#include "stress/process/socket.hpp"

namespace rigcheck {
namespace {

void remove_scratch(const Path& scratch) {
  // A dying worker may still be adding files.
  for (int attempt = 0; attempt < 20; ++attempt) {
    std::error_code error;
    std::filesystem::remove_all(scratch, error);
    if (!error) {
      return;
    }
    std::this_thread::sleep_for(50ms);
  }
}

[[noreturn]] void guard(int lifeline, int journal, const Path& scratch, const std::function<void()>& after_crash) {
  prctl(PR_SET_NAME, "rig-guardian");  // which `pkill -9 rigcheck` spares
  setsid();                            // out of reach of a signal to the job's process group
  CrashNote note;
  if (TEMP_FAILURE_RETRY(read(lifeline, &note, sizeof note)) != sizeof note) {
    remove_scratch(scratch);
    close_unfinished_journal(journal, "the scheduler was killed before the run had ended");
    _exit(0);
  }
  Fault crash = crash_fault(note);
  crash.step = Step::kScheduler;
  std::this_thread::sleep_for(200ms);  // its other thread may still be writing the journal
  append_lines(journal, encode_record(crash));
  close_unfinished_journal(journal, "the scheduler crashed, which ended the run");
  remove_scratch(scratch);
  try {
    after_crash();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the journal has it all
  }
  _exit(0);
}

}  // namespace

Guardian::Guardian(int journal, const Folder& folder, const std::function<void()>& after_crash) : folder_(folder) {
  if (folder) {
    std::string name = folder.at("scratch-XXXXXX");
    checked(mkdtemp(name.data()) == nullptr ? -1 : 0, "create a scratch folder in " + folder.name().string());
    scratch_ = name;
  }
  try {
    auto [ours, theirs] = socket_pair();
    pid_ = checked(fork(), "start a process (see `ulimit -u` and the cgroup's pids.max)");
    if (pid_ == 0) {
      close(ours.get());
      guard(theirs.get(), journal, scratch_, after_crash);
    }
    lifeline_ = std::move(ours);
  } catch (const Obstacle&) {
    remove_scratch(scratch_);
    throw;
  }
  if (after_crash) {
    report_crashes(vitals_, 0, lifeline_.get(), [lifeline = lifeline_.get()] {
      char nothing = 0;
      static_cast<void>(TEMP_FAILURE_RETRY(read(lifeline, &nothing, 1)));  // until the guardian is done
      _exit(static_cast<int>(Verdict::kFail));
    });
  }
}

Guardian::~Guardian() {
  stop_reporting_crashes();
  remove_scratch(scratch_);  // here too, in case the guardian was killed
  lifeline_ = Fd();
  waitpid(pid_, nullptr, 0);
}

}  // namespace rigcheck
