#include "stress/cpu/other_cores.hpp"

#include <algorithm>

#include "common/text.hpp"
#include "stress/cpu/x86/processor.hpp"

namespace rigcheck {
namespace {

using Sample = OtherCores::Sample;

constexpr std::size_t kMostVoters = 4;
constexpr int kMostRunsOnACore = 4;

std::optional<Sample> run_until_repeated(int cpu, const std::function<Digest()>& run, std::vector<Sample>& samples) {
  std::vector<Digest> results;
  for (int attempt = 0; attempt < kMostRunsOnACore; ++attempt) {
    const Sample sample = samples.emplace_back(cpu, run());
    if (contains(results, sample.result)) {
      return sample;
    }
    results.push_back(sample.result);
  }
  return {};
}

}  // namespace

Fault OtherCores::Finding::fault(Step step, const std::string& detail) const {
  return {.step = step,
          .detail = detail + (or_cpu ? "; two cores disagree, and there is no third to say which is right" : ""),
          .cpu = wrong.cpu,
          .writer_cpu = or_cpu};
}

std::uint64_t OtherCores::design_of(int cpu) {
  if (!designs_.contains(cpu)) {
    context_.visit(cpu);
    designs_[cpu] = x86::core_design();
  }
  return designs_[cpu];
}

bool OtherCores::visit_one_like(std::span<const int> cpus) {
  const std::span all = context_.cpus();
  const auto find = [&](int id) { return std::ranges::find(all, id, &Cpu::id); };
  const std::uint64_t design = design_of(cpus.front());
  // Counted from here, so that the workers do not all visit one CPU.
  const auto start = static_cast<std::size_t>(find(cpus.front()) - all.begin());
  for (std::size_t tried = 0; tried < all.size(); ++tried) {
    const Cpu& other = all[(start + ++visits_) % all.size()];
    const auto is_its_core = [&](int id) { return find(id) != all.end() && find(id)->core == other.core; };
    if (std::ranges::none_of(cpus, is_its_core) && design_of(other.id) == design) {
      context_.visit(other.id);
      return true;
    }
  }
  return false;
}

OtherCores::Vote OtherCores::vote(std::vector<Sample> samples, const std::function<Digest()>& run) {
  const int began_on = context_.cpu();
  Vote vote;
  std::optional<Digest> right;
  std::vector<int> voters;
  context_.visit(samples.front().cpu);
  while (!right && voters.size() < kMostVoters && (voters.empty() || visit_one_like(voters))) {
    voters.push_back(context_.cpu());
    if (const auto steady = run_until_repeated(voters.back(), run, samples)) {
      if (std::ranges::count(vote.steady, steady->result, &Sample::result) > 0) {
        right = steady->result;
      }
      vote.steady.push_back(*steady);
    }
  }
  context_.visit(began_on);

  if (!right && vote.steady.size() > 1) {
    vote.findings = {{.wrong = vote.steady[0], .right = vote.steady[1].result, .or_cpu = vote.steady[1].cpu}};
    return vote;
  }
  right = right.value_or(vote.steady.empty() ? samples.back().result : vote.steady.front().result);
  for (const Sample& sample : samples) {
    if (sample.result != right && std::ranges::count(vote.findings, sample, &Finding::wrong) == 0) {
      vote.findings.push_back({.wrong = sample, .right = *right});
    }
  }
  return vote;
}

}  // namespace rigcheck
