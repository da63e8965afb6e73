#pragma once

#include <functional>
#include <map>

#include "common/digest.hpp"
#include "stress/workload.hpp"

namespace rigcheck {

// Holds one core's results against other physical cores of the same design (see x86::core_design).
class OtherCores {
 public:
  explicit OtherCores(Context& context) : context_(context) {}

  // Moves to such a core, another each time, that is none of those of `cpus`. It is like the first of them.
  // False if there is none, and then it may be on any CPU.
  bool visit_one_like(std::span<const int> cpus);

  struct Sample {
    int cpu = 0;
    Digest result = 0;
    bool operator==(const Sample&) const = default;
  };
  struct Finding {
    Sample wrong;
    Digest right = 0;
    std::optional<int> or_cpu;  // it gave `right`, and there was no third core to decide between the two

    [[nodiscard]] Fault fault(Step step, const std::string& detail) const;
  };
  struct Vote {
    std::vector<Sample> steady;  // what each core gave twice
    std::vector<Finding> findings;
  };
  // Calls `run` on one core after another, from the first sample's, until two agree. It finds which of the samples and
  // of these runs were wrong, and ends on the CPU that it began on.
  Vote vote(std::vector<Sample> samples, const std::function<Digest()>& run);

 private:
  std::uint64_t design_of(int cpu);

  Context& context_;
  std::map<int, std::uint64_t> designs_;
  std::size_t visits_ = 0;
};

}  // namespace rigcheck
