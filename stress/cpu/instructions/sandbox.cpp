#include "stress/cpu/instructions/sandbox.hpp"

#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>

#include "stress/cpu/x86/pages.hpp"

namespace rigcheck::instructions {
namespace {

using x86::Access;

constexpr Bytes kGuard = 64_KiB;
constexpr Bytes kCodeBytes = round_up(kMostExercises * 256, kPageSize);
constexpr Bytes kAllPoolsBytes = round_up(kPools * kPoolBytes, kPageSize);
constexpr Bytes kTraceBytes = round_up(kRounds * kMostExercises * (kLongestString + (2 * kRowBytes)), kPageSize);

constexpr std::array kTrapSignals{SIGILL, SIGFPE, SIGSEGV, SIGBUS};

struct Running {
  std::atomic<std::uintptr_t> entry;  // 0 between runs
  std::atomic<std::uintptr_t> exit;
  std::atomic<int> signal;
  std::atomic<std::uintptr_t> trapped_at;
  int sandboxes = 0;
  std::array<struct sigaction, NSIG> earlier{};
};
Running g_running;

void on_trap(int signal, siginfo_t* info, void* context) {
  greg_t& next = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  const auto address = static_cast<std::uintptr_t>(next);
  if (info->si_code > 0 && g_running.entry != 0 && address >= g_running.entry && address < g_running.exit) {
    g_running.signal = signal;
    g_running.trapped_at = address;
    next = static_cast<greg_t>(g_running.exit);
    return;
  }
  // Anything else ends the process, as it would have without a sandbox.
  const struct sigaction& earlier = g_running.earlier.at(signal);
  static_cast<void>(std::signal(signal, SIG_DFL));
  if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    static_cast<void>(raise(signal));
  }
}

}  // namespace

Sandbox::Sandbox()
    : memory_(Mapping::anonymous((3 * kGuard) + kCodeBytes + kAllPoolsBytes + kTraceBytes, Mapping::Pages::kSmall)),
      code_(memory_.bytes().subspan(kGuard, kCodeBytes)),
      pools_(memory_.bytes().subspan(kGuard + kCodeBytes, kAllPoolsBytes)),
      trace_(memory_.bytes().last(kTraceBytes + kGuard).first(kTraceBytes)) {
  memory_.keep_from_children();
  x86::allow(memory_.bytes(), Access::kNone);
  x86::allow(code_, Access::kExecute);
  x86::allow(pools_, Access::kWrite);
  x86::allow(trace_, Access::kWrite);
  if (g_running.sandboxes++ == 0) {
    struct sigaction action{};
    action.sa_sigaction = on_trap;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigfillset(&action.sa_mask);
    for (const int signal : kTrapSignals) {
      sigaction(signal, &action, &g_running.earlier.at(signal));
    }
  }
}

Sandbox::~Sandbox() {
  if (--g_running.sandboxes == 0) {
    for (const int signal : kTrapSignals) {
      sigaction(signal, &g_running.earlier.at(signal), nullptr);
    }
  }
}

void Sandbox::load(std::shared_ptr<const Program> program) {
  if (x86::kEntryOffset + program->code.size() > kCodeBytes || kRounds * program->row_bytes > kTraceBytes) {
    throw std::logic_error("a generated program is too large for its pages");
  }
  program_ = std::move(program);
  x86::allow(code_, Access::kWrite);
  std::memcpy(&code_[x86::kEntryOffset], program_->code.data(), program_->code.size());
  x86::allow(code_, Access::kExecute);
  std::ranges::fill(trace(), std::byte{});
}

void Sandbox::fill_pools(std::uint64_t seed, Classes classes) {
  for (std::size_t index = 0; index < kPools; ++index) {
    if (program_->pools[index] && fillings_.at(index) != std::pair(seed, classes)) {
      fillings_.at(index) = {seed, classes};
      fill_pool(static_cast<Pool>(index), pool(index), seed, classes);
    }
  }
}

Digest Sandbox::inputs_digest() const {
  Digest all = digest(code_.subspan(x86::kEntryOffset, program_->code.size()));
  for (std::size_t index = 0; index < kPools; ++index) {
    all += program_->pools[index] ? digest(pool(index)) : 0;
  }
  return all;
}

std::optional<Trap> Sandbox::run(std::size_t operand_set) {
  std::byte* start = &code_[x86::kEntryOffset];
  g_running.signal = 0;
  g_running.exit = address_of(start) + program_->exit;
  g_running.entry = address_of(start);
  reinterpret_cast<void (*)(const std::byte*, std::byte*)>(start)(pools_at(operand_set, 0).data(), trace_.data());
  g_running.entry = 0;
  if (g_running.signal == 0) {
    return {};
  }
  return Trap{g_running.signal, g_running.trapped_at - address_of(start)};
}

}  // namespace rigcheck::instructions
