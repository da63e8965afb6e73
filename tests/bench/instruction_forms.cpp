// Prints the share of this processor's safe instruction forms that one `instructions` worker runs in a minute.
#include <fmt/format.h>

#include <set>

#include "stress/cpu/instructions/repertoire.hpp"
#include "tests/fakes/rig.hpp"

int main() {
  using namespace rigcheck;
  using namespace rigcheck::instructions;
  Rig rig("cpu: {kernels: instructions}");
  const auto workload = rig.make();
  for (const Seconds end = monotonic_now() + 1min; monotonic_now() < end;) {
    rig.run(*workload, 1);
  }
  Sandbox sandbox;
  const Repertoire repertoire(sandbox, Isa::kBest, [] {});
  std::set<const Form*> visited;
  for (std::uint64_t step = 0; step < rig.context().step_number(); ++step) {
    const std::uint64_t number = rig.context().task().seed + step;
    const auto choice = repertoire.choose(number);
    for (const Exercise& exercise : write_program(choice.forms, choice.style, mix(number)).exercises) {
      visited.insert(exercise.form);
    }
  }
  fmt::print("{} of {}, in {} programs\n", visited.size(), repertoire.forms().size(), rig.context().step_number());
}
