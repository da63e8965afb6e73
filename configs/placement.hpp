#pragma once

#include <map>
#include <span>
#include <vector>

#include "configs/plan.hpp"

namespace rigcheck {

// Deals a stage's tasks out to CPUs. Few workers land far apart, on the fastest cores; many land evenly.
class Placement {
 public:
  Placement(std::span<const Cpu> cpus, const Topology& topology, Stage& stage);

  // How many CPUs work at one time.
  [[nodiscard]] int width() const { return one_core_ ? 1 : static_cast<int>(order_.size()); }
  [[nodiscard]] std::size_t cores() const { return cores_; }

  void place(Task& task);
  void place_near(Task& task, std::span<const int> nearest_cpus);

  // The NUMA node of a placed task's CPUs, if they have one in common.
  [[nodiscard]] std::optional<int> node_of(const Task& task) const;

 private:
  void put_on(Task& task, const std::vector<int>& route, int cpu);

  const Topology& topology_;
  Stage& stage_;
  bool one_core_;
  std::size_t cores_ = 0;
  std::vector<Cpu> order_;
  std::map<std::optional<int>, std::vector<int>> cpus_of_node_;
  std::size_t placed_ = 0;
};

}  // namespace rigcheck
