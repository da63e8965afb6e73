// Checks and rewrites in place, as fast as the bus allows. It finds stuck and coupled bits, lost writes, aliased
// addresses, and timings that fail only when reads and writes keep turning the bus around.
#include "stress/memory/arena.hpp"
#include "stress/memory/lookahead.hpp"

namespace rigcheck {
namespace {

class Sweep final : public ArenaWorkload {
 public:
  explicit Sweep(Context& context) : ArenaWorkload(context) {}

  Work step() override {
    constexpr int kBlocksPerStep = 8;
    Work work;
    for (int count = 0; count < kBlocksPerStep; ++count) {
      const auto [block, next] = next_visit();
      const Seconds began = monotonic_now();
      work += block.rewrite(context(), next, {.lookahead = lookahead_.distance()});
      lookahead_.took(monotonic_now() - began);
    }
    return work;
  }

 private:
  Lookahead lookahead_;
};

}  // namespace

std::unique_ptr<Workload> make_sweep(Context& context) { return std::make_unique<Sweep>(context); }

}  // namespace rigcheck
