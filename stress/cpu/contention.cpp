// All CPU workers add to one counter, and each to a word of its own in a line that it shares with others. It finds
// updates lost or repeated by cache coherence, on which every lock and reference count depends.
#include <atomic>

#include "common/errors.hpp"
#include "common/handles.hpp"
#include "stress/workload.hpp"

namespace rigcheck {
namespace {

constexpr std::uint64_t kAdds = 2048;

// A worker may be killed in mid-step, so it publishes bounds for its share of the total. Between steps they meet.
struct Account {
  std::atomic<std::uint64_t> own;
  std::atomic<std::uint64_t> at_least;
  std::atomic<std::uint64_t> at_most;
};

class Contention final : public Workload {
 public:
  explicit Contention(Context& context)
      : context_(context),
        total_(view_as<std::atomic<std::uint64_t>>(context.shared().commons).front()),
        accounts_(
            view_as<Account>(context.shared().commons.subspan(sizeof total_)).first(context.stage().tasks.size())),
        mine_(accounts_[context.task_index()]),
        own_(mine_.own) {}

  Work step() override {
    mine_.at_most += kAdds;
    for (std::uint64_t add = 0; add < kAdds; ++add) {
      ++total_;
      if (const std::uint64_t seen = mine_.own++; seen != own_++) {
        context_.report({.step = Step::kOwnWord,
                         .detail = "a word that only this worker writes changed",
                         .value = WrongValue{.expected = {own_ - 1}, .actual = {seen}}});
        own_ = seen + 1;
      }
    }
    mine_.at_least += kAdds;
    context_.hand_off(Step::kCounters, context_.shared().commons);
    check_total();
    return {.bytes = 2 * kAdds * sizeof own_};
  }

  // The last worker to finish finds the bounds equal, so not one lost update is missed.
  Work finish() override {
    check_total();
    return {};
  }

 private:
  [[nodiscard]] std::uint64_t sum(std::atomic<std::uint64_t> Account::* bound) const {
    std::uint64_t result = 0;
    for (const Account& account : accounts_) {
      result += account.*bound;
    }
    return result;
  }

  void check_total() {
    const std::uint64_t least = sum(&Account::at_least);
    const std::uint64_t total = total_ + reported_;
    const std::uint64_t most = sum(&Account::at_most);
    if (total < least || total > most) {
      const std::uint64_t nearest = total < least ? least : most;
      context_.report({.step = Step::kTotal,
                       .detail = "the shared total is not the sum of all additions",
                       .value = WrongValue{.expected = {nearest}, .actual = {total}}});
      reported_ += nearest - total;
    }
  }

  Context& context_;
  std::atomic<std::uint64_t>& total_;
  std::span<Account> accounts_;
  Account& mine_;
  std::uint64_t own_;
  std::uint64_t reported_ = 0;  // the part of the total's error that is already on record
};

}  // namespace

std::unique_ptr<Workload> make_contention(Context& context) {
  const auto is_rival = [](const Task& task) { return task.kind == Kind::kCpu && !task.parent; };
  if (std::ranges::count_if(context.stage().tasks, is_rival) < 2) {
    throw Unsupported("it needs two CPU workers, and a stage had one");
  }
  return std::make_unique<Contention>(context);
}

}  // namespace rigcheck
