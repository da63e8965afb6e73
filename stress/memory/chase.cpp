// Random reads over 4 KiB pages, each address made from the word before, as an interpreter follows pointers. Nearly
// every read misses the TLB and opens a new DRAM row, so it finds faults in page walks and in row timings.
#include <array>

#include "stress/memory/arena.hpp"

namespace rigcheck {
namespace {

class Chase final : public ArenaWorkload {
 public:
  explicit Chase(Context& context) : ArenaWorkload(context, Mapping::Pages::kSmall) {}

  Work step() override {
    constexpr std::size_t kReads = 8192;
    // The start depends on the step, so that a uniform pattern cannot trap a chain in a short cycle.
    std::array<std::uint64_t, 4> chains{};
    std::ranges::generate(chains, Random(mix(context().task().seed, context().step_number())));
    for (std::size_t read = 0; read < kReads; ++read) {
      std::uint64_t& chain = chains[read % chains.size()];
      const Block& block = blocks()[((chain >> 32U) * blocks().size()) >> 32U];
      std::uint64_t& word = block.words[chain % (kMemoryBlock / sizeof word)];
      const std::uint64_t seen = word;
      block.check_word(context(), Step::kRandomRead, word, seen);
      chain = mix(chain ^ seen);
    }
    const auto [block, next] = next_visit();
    return {.bytes = (kReads * sizeof(std::uint64_t)) + block.rewrite(context(), next).bytes};
  }
};

}  // namespace

std::unique_ptr<Workload> make_chase(Context& context) { return std::make_unique<Chase>(context); }

}  // namespace rigcheck
