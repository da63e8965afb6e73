#include "stress/process/crash_handler.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <exception>

#include "common/handles.hpp"
#include "stress/process/signals.hpp"

namespace rigcheck {
namespace {

struct Reporting {
  Vitals* vitals = nullptr;
  int task = 0;
  int channel = -1;
  std::function<void()> after_fault;
} g_reporting;

constexpr int kExitUncaught = 3;  // inconclusive

bool holds(const CrashNote& note) {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  const char* dash = std::from_chars(note.mapping.begin(), note.mapping.end() - 1, start, 16).ptr;
  std::from_chars(dash + 1, note.mapping.end(), end, 16);
  return start <= note.instruction && note.instruction < end;
}

// The address space is gone once the process has ended, and the heap may be what broke, so this allocates nothing.
void find_mapping(CrashNote& note) {
  const Fd maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::array<char, kPageSize> chunk{};
  std::size_t length = 0;
  for (ssize_t count = 0; (count = read(maps.get(), chunk.data(), chunk.size())) > 0;) {
    for (const char letter : std::span(chunk).first(count)) {
      if (letter == '\n') {
        if (holds(note)) {
          return;
        }
        note.mapping = {};
        length = 0;
      } else if (length + 1 < note.mapping.size()) {
        note.mapping[length++] = letter;
      }
    }
  }
}

void on_fatal_signal(int signal, siginfo_t* info, void* context) {
  const bool sent = info->si_code <= 0;
  Vitals& vitals = *g_reporting.vitals;
  CrashNote& note = vitals.crash;
  note = {.signal = signal,
          .code = info->si_code,
          .is_fault = sent ? info->si_pid == getpid() : signal != SIGBUS || info->si_code != BUS_ADRERR,
          .replay = vitals.replay,
          .task = g_reporting.task,
          .test = vitals.test,
          .cpu = sched_getcpu(),
          .fault_address = sent ? 0 : address_of(info->si_addr),
          .instruction = static_cast<std::uintptr_t>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP])};
  find_mapping(note);
  if (note.is_fault) {
    send(g_reporting.channel, &note, sizeof note, MSG_NOSIGNAL);
    g_reporting.after_fault();
  }
  static_cast<void>(raise(signal));  // delivered on return, with the default action
}

}  // namespace

void stop_reporting_crashes() {
  for (const int number : kFaultSignals) {
    static_cast<void>(signal(number, SIG_DFL));
  }
}

void report_crashes(Vitals& vitals, int task, int channel, std::function<void()> after_fault) {
  g_reporting = {&vitals, task, channel, std::move(after_fault)};
  // An exception that nothing catches is a bug, and its abort must not pass for a crash.
  std::set_terminate([] { _exit(kExitUncaught); });

  // A stack of its own, as the stack pointer may be what is wrong. AMX state alone takes 8 KiB of it.
  static std::array<std::byte, 128_KiB> stack;
  const stack_t alternate{.ss_sp = stack.data(), .ss_size = stack.size()};
  sigaltstack(&alternate, nullptr);
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  sigfillset(&action.sa_mask);
  for (const int signal : kFaultSignals) {
    sigaction(signal, &action, nullptr);
  }
  // A dump of most of the RAM would fill the disk. A limit of 1 also turns off dumps that are piped to a program.
  rlimit core{};
  getrlimit(RLIMIT_CORE, &core);
  core.rlim_cur = std::min<rlim_t>(1, core.rlim_max);
  setrlimit(RLIMIT_CORE, &core);
}

}  // namespace rigcheck
