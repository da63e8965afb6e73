// Times the GPU tests beside the same work unchecked, then plants faults in the card's memory and sees them caught.
// Usage: card_check [SECONDS for each measure]. It exits with 1 on a false error or a missed fault.
#include <fmt/format.h>

#include "stress/gpu/cuda/matmul.hpp"
#include "stress/gpu/load/round_trip.hpp"
#include "tests/fakes/rig.hpp"

using namespace rigcheck;

namespace {

class CardCheck {
 public:
  CardCheck(const GpuSurvey& survey, Seconds each)
      : rig_("gpu: {}", survey), card_(Card::of(rig_.context())), each_(each) {}

  bool run() {
    fmt::print("| Measure | Verified | Unchecked | Ratio | Target |\n|---|---|---|---|---|\n");
    compare("gemm-bf16", "FLOP/s", [&] { return unchecked_gemm(); }, 0.90);
    compare("transfer", "B/s", [&] { return unchecked_transfer(); }, 0.90);
    for (const char* test : {"gemm-fp16", "gemm-tf32", "gemm-fp32", "gemm-fp8", "gemm-int8", "conv"}) {
      compare(test, "FLOP/s");
    }
    compare("vram", "B/s", [&] { return unchecked_copy(); }, 0.85);  // last, because it takes all the memory
    return sound_;
  }

 private:
  double rate(const std::function<double()>& work) const {
    work();
    const Seconds began = monotonic_now();
    double done = 0;
    do {
      done += work();
    } while (monotonic_now() < began + each_);
    return done / (monotonic_now() - began).count();
  }

  double rate_of_queued(double amount, const std::function<void()>& queue) {
    constexpr int kQueued = 16;
    return rate([&] {
      card_.time([&] {
        for (int count = 0; count < kQueued; ++count) {
          queue();
        }
      });
      return kQueued * amount;
    });
  }

  double unchecked_gemm() {
    const std::int64_t side = std::min(8192, 128 * card_.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    const Product product{.format = Format::kBf16, .rows = side, .columns = side, .terms = side};
    const Matmul matmul(card_, product);
    const Region operands = card_.allocate(4 * side * side);
    const Region result = card_.allocate(4 * side * side);
    card_.launch(WriteOperand{.region = operands, .format = Format::kBf16, .full_entropy = true});
    return rate_of_queued(product.flops(),
                          [&] { matmul(operands.start, operands.start + (operands.size / 2), result.start); });
  }

  double unchecked_transfer() {
    const RoundTrip trip(card_);
    const Bytes size = trip.sent().size;
    const Region host = region_of(card_.allocate_pinned(2 * size));
    CUstream down = card_.new_stream();
    CUevent done = card_.new_event();
    return rate_of_queued(2.0 * static_cast<double>(size), [&] {
      card_.copy(trip.sent(), host.start, down);
      card_.record(done, down);
      card_.copy(host.part(size, size), trip.returned().start);
      card_.queue_after(done);
    });
  }

  // A copy reads and writes each byte once, as a check that rewrites does.
  double unchecked_copy() {
    const Bytes size = std::min(1_GiB, card_.total_memory() / 32);
    const Region both = card_.allocate(2 * size);
    return rate_of_queued(static_cast<double>(size), [&] { card_.copy(both.part(0, size), both.start + size); });
  }

  void compare(const char* test, const char* unit, const std::function<double()>& unchecked = {}, double target = 0) {
    try {
      const double peer = unchecked ? unchecked() : 0;
      const auto workload = rig_.make(test);
      const double ours = rate([&] {
        const Work work = rig_.run(*workload, 1);
        return work.flops + static_cast<double>(work.bytes);
      });
      workload->finish();
      fmt::print("| {} | {} | {} |\n", test, format_scaled(ours, unit),
                 unchecked
                     ? fmt::format("{} | {:.1f}% | {:.0f}%", format_scaled(peer, unit), 100 * ours / peer, 100 * target)
                     : " | |");
      expect(rig_.faults().size() == seen_, fmt::format("{} gave a false error", test));
      plant_in(*workload, test);
    } catch (const Unsupported& lack) {
      fmt::print("| {} | not tested: {} | | | |\n", test, lack.what());
    }
  }

  // A product's checksum cannot say which word was wrong.
  void plant_in(Workload& workload, const char* test) {
    Hex address;
    rig_.plant(Step::kCard, [&](std::span<std::byte> data) {
      FlipBits& order = view_as<FlipBits>(data).front();
      order.mask = 1;
      address = Hex{order.address};
    });
    rig_.run(workload, 3);
    workload.finish();
    const auto faults = rig_.faults();
    expect(faults.size() == seen_ + 1 && faults.back().gpu() == card_.id() &&
               faults.back().device_address().value_or(address) == address,
           fmt::format("{} did not place the bit that was flipped at {:#x}", test, address.value));
  }

  void expect(bool fine, const std::string& complaint) {
    seen_ = rig_.faults().size();
    if (!fine) {
      sound_ = false;
      fmt::print("WRONG: {}\n", complaint);
    }
  }

  Rig rig_;
  Card& card_;
  Seconds each_;

  std::size_t seen_ = 0;
  bool sound_ = true;
};

}  // namespace

int main(int argc, char** argv) try {
  const GpuSurvey survey = list_cards();
  if (survey.gpus.empty()) {
    throw Obstacle(survey.problem);
  }
  fmt::print("{}\n\n", survey.gpus.front().name);
  const bool sound = CardCheck(survey, argc > 1 ? parse_duration(argv[1]) : 5s).run();
  fmt::print("\n{}\n", sound ? "No false error, and every planted fault was placed." : "FAILED");
  return sound ? 0 : 1;
} catch (const FatalFault& fatal) {
  fmt::print("FAILED: {}\n", fatal.fault.detail);
  return 1;
} catch (const std::exception& error) {
  fmt::print("FAILED: {}\n", error.what());
  return 1;
}
