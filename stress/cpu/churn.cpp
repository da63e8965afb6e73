// Forks, dirties inherited pages, executes a program and checks its answer, as a parallel build does. It finds faults
// in page tables, TLB flushes and instruction fetch, such as the segfaults of the first Ryzens.
#include "stress/cpu/churn.hpp"

#include <array>
#include <bit>

#include "common/digest.hpp"
#include "common/errors.hpp"
#include "stress/checks/exact.hpp"
#include "stress/cpu/fp64_matmul.hpp"
#include "stress/memory/block.hpp"
#include "stress/process/socket.hpp"
#include "stress/process/spawn.hpp"

namespace rigcheck {
namespace {

constexpr Bytes kInherited = 256_KiB;
constexpr std::int64_t kSide = 96;
constexpr int kProducts = 64;
constexpr Bytes kAnswered = kProducts * kSide * kSide * sizeof(double);

using Answer = std::array<std::byte, sizeof(Digest)>;

// Exact products keep nearly all the vector registers in use, and take about as long as starting the program does.
Answer answer_to(int question) {
  std::vector<double> operand(kSide * kSide);
  std::vector<double> packed(operand.size());
  std::vector<double> product(operand.size());
  const SmallIntegers values{mix(question), exact_bound(kSide, 53, INT32_MAX)};
  std::ranges::generate(operand, [&, index = 0U]() mutable { return values(index++); });
  const PackedMatmul matmul = plan_fp64_matmul(kSide, kSide, kSide);
  matmul.pack(operand.data(), packed.data());
  Digest answer = 0;
  for (int round = 0; round < kProducts; ++round) {
    matmul.multiply(operand.data(), packed.data(), product.data());
    answer = mix(answer, digest(product));
  }
  return std::bit_cast<Answer>(answer);
}

class Churn final : public Workload {
 public:
  explicit Churn(Context& context) : context_(context) {
    inherited_.write(context, {.key = context.task().seed});
    inherited_.check(context, Step::kParentsPages);
    inherited_.writer.reset();  // it wrote them right, and must not get the blame for all that happens to them later
  }

  Work step() override {
    const auto question = static_cast<int>(mix(context_.task().seed, context_.step_number()) % INT32_MAX);
    inherited_.inherited_as = mix(context_.task().seed, context_.step_number());
    const auto child = context_.spawner().spawn(0, [&](Context& self, int socket) -> bool {
      inherited_.rewrite(self, {.key = context_.task().seed, .pass = 1});
      inherited_.inherited_as.reset();
      inherited_.check(self, Step::kCopiedPages);
      exec_self({"--internal", "churn", std::to_string(socket), std::to_string(question)}, socket);
    });
    auto answer = last_message(*child);
    const Ending ending = child->reap();
    if (ending == Ending::kRestartParent) {
      throw RestartWorker();
    }
    if (ending == Ending::kGaveUp) {
      throw Obstacle("churn cannot run its child processes");
    }
    Work work = inherited_.check(context_, Step::kParentsPages);  // the child's writes must not show here
    if (ending == Ending::kFinished) {
      context_.hand_off(Step::kAnswer, answer);
      if (!std::ranges::equal(answer, answer_to(question))) {
        context_.report({.step = Step::kAnswer, .detail = "a fresh process gave the wrong answer"});
      }
      work += {.bytes = (2 * kInherited) + kAnswered};
    }
    return work;
  }

 private:
  std::vector<std::byte> last_message(const Child& child) {
    std::vector<std::byte> words;
    while (true) {
      context_.spawner().wait_for(std::array{child.socket()}, 1s);
      const auto packet = receive_packet(child.socket());
      if (packet && packet->bytes.empty()) {
        return words;
      }
      words = packet ? packet->bytes : words;
    }
  }

  Context& context_;
  Mapping memory_ = Mapping::anonymous(kInherited, Mapping::Pages::kSmall);
  Block inherited_{.words = memory_.as<std::uint64_t>()};
};

}  // namespace

void answer_churn(int socket, int question) { send_packet(socket, answer_to(question)); }

std::unique_ptr<Workload> make_churn(Context& context) { return std::make_unique<Churn>(context); }

}  // namespace rigcheck
