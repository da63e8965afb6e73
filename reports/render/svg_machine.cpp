// Cores in their L3 domains, NUMA nodes and packages, then the DIMMs and the GPUs, coloured by errors.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "reports/render/svg.hpp"

namespace rigcheck {
namespace {

constexpr double kGap = 8;
constexpr double kCore = 27;

// Lays boxes out in rows.
class Flow {
 public:
  Flow(double left, double top, double width) : left_(left), right_(left + width), x_(left), y_(top), bottom_(top) {}

  std::pair<double, double> place(double width, double height, double gap = kGap) {
    if (x_ > left_ && x_ + width > right_ + 0.5) {
      x_ = left_;
      y_ = bottom_ + gap;
    }
    bottom_ = std::max(bottom_, y_ + height);
    return {std::exchange(x_, x_ + width + gap), y_};
  }
  [[nodiscard]] double bottom() const { return bottom_; }

 private:
  double left_, right_, x_, y_, bottom_;
};

using Cores = std::map<int, std::vector<int>>;
using Domains = std::map<std::optional<int>, Cores>;

class Painter {
 public:
  explicit Painter(const Report& report) : report_(report), machine_(report.start.machine) {}

  std::string paint() {
    paint_nodes();
    paint_dimms();
    paint_gpus();
    double x = 0;
    for (const auto& [style, meaning] : {std::pair("clean", "tested, no error"),
                                         {"some", "saw errors"},
                                         {"bad", "suspect"},
                                         {"doubt", "may hold the fault"},
                                         {"panel", "not singled out"}}) {
      svg_.rect(x, top_ + 2, 14, 14, style);
      svg_.text(x + 20, top_ + 13, meaning, "soft");
      x += 160;
    }
    return svg_.finish(top_ + 20, "The machine, coloured by errors");
  }

 private:
  bool accused(const std::function<bool(const Suspect&)>& names) const {
    return std::ranges::any_of(report_.suspects, [&](const Suspect& suspect) {
      return (&suspect == report_.suspects.data() || suspect.confidence > Confidence::kLow) && names(suspect);
    });
  }

  static std::uint64_t count_in(const std::map<int, std::uint64_t>& counts, int place) {
    return counts.contains(place) ? counts.at(place) : 0;
  }

  static const char* style_of(bool suspect, std::uint64_t errors, bool tested) {
    if (suspect || errors > 0) {
      return suspect ? "bad" : "some";
    }
    return tested ? "clean" : "panel";
  }

  void paint_core(Svg& svg, std::pair<double, double> place, const std::vector<int>& cpus) const {
    std::uint64_t errors = 0;
    for (const int cpu : cpus) {
      errors += count_in(report_.tallies.by_cpu, cpu);
    }
    const bool suspect = accused([&](const Suspect& one) { return contains(one.cpus, cpus.front()); });
    const bool tested =
        !report_.workloads.empty() && std::ranges::count(report_.start.plan.cpus, cpus.front(), &Cpu::id) > 0;
    svg.rect(place.first, place.second, kCore, kCore - 4, style_of(suspect, errors, tested),
             fmt::format("CPU {}: {}", format_id_list(cpus), counted(errors, "error")));
    svg.text(place.first + (kCore / 2), place.second + 16, std::to_string(cpus.front()),
             suspect ? "middle on-bad" : "middle");
  }

  double paint_domains(Svg& svg, double left, double top, double width, const Domains& domains) const {
    Flow flow(left, top, width);
    for (const auto& [l3, cores] : domains) {
      const double step = kCore + 2;
      const double across = std::min(static_cast<double>(cores.size()), std::floor((width - 28) / step));
      const double height = (std::ceil(static_cast<double>(cores.size()) / across) * (step - 4)) + 6;
      const auto [x, y] = flow.place((across * step) + 28, height, 4);
      svg.rect(x, y, (across * step) + 28, height, "box");
      svg.text(x + 5, y + 20, l3 ? "L3" : "", "soft");
      Flow inside(x + 26, y + 4, across * step);
      for (const auto& [core, cpus] : cores) {
        paint_core(svg, inside.place(kCore, kCore - 4, 2), cpus);
      }
    }
    return flow.bottom() - top;
  }

  void paint_nodes() {
    std::map<std::pair<int, std::optional<int>>, Domains> nodes;
    for (const Cpu& cpu : machine_.topology.cpus) {
      nodes[{cpu.package, cpu.numa_node}][cpu.l3][cpu.core].push_back(cpu.id);
    }
    const double width = nodes.size() > 2 ? (Svg::kWidth - kGap) / 2 : Svg::kWidth;
    Flow flow(0, top_, Svg::kWidth);
    for (const auto& [key, domains] : nodes) {
      Svg trial;
      const double height = paint_domains(trial, 0, 0, width - (2 * kGap), domains) + 26 + kGap;
      const auto [x, y] = flow.place(width, height);
      const auto node = key.second;
      const std::uint64_t errors = count_in(report_.tallies.by_numa_node, node.value_or(-1));
      svg_.rect(x, y, width, height,
                accused([&](const Suspect& one) {
                  return nodes.size() > 1 && one.component == Component::kRam && one.numa_node == node;
                })
                    ? "doubt"
                    : "panel");
      svg_.text(
          x + kGap, y + 17,
          fmt::format("Package {}, {}{}", key.first, node ? fmt::format("NUMA node {}", *node) : "no memory of its own",
                      errors > 0 ? ": " + counted(errors, "error") : ""));
      paint_domains(svg_, x + kGap, y + 26, width - (2 * kGap), domains);
    }
    top_ = flow.bottom() + kGap;
  }

  void paint_card(Flow& flow, const char* style, const std::vector<std::string>& lines) {
    const double width = (Svg::kWidth - (3 * kGap)) / 4;
    const auto [x, y] = flow.place(width, 56);
    svg_.rect(x, y, width, 56, style, join(lines, "; "));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      svg_.text(x + kGap, y + 17 + (16.0 * static_cast<double>(line)), lines[line],
                std::string_view(style) == "bad" ? "on-bad" : "", width - kGap);
    }
    top_ = flow.bottom() + kGap;
  }

  void paint_dimms() {
    Flow flow(0, top_, Svg::kWidth);
    for (const Dimm& dimm : machine_.firmware.dimms) {
      const bool named = accused([&](const Suspect& one) { return one.dimm == dimm.slot(); });
      const bool doubted = accused([&](const Suspect& one) { return contains(one.candidate_dimms, dimm.slot()); });
      const char* otherwise = doubted ? "doubt" : "panel";
      paint_card(
          flow, named ? "bad" : otherwise,
          {dimm.slot(), fmt::format("{} {}", format_bytes(dimm.size_bytes.value_or(0)), dimm.part_number.value_or("")),
           fmt::format("{}, {}", dimm.running_mts ? fmt::format("{} MT/s", *dimm.running_mts) : "speed unknown",
                       dimm.rated_mts ? fmt::format("rated {}", *dimm.rated_mts) : "rating unknown")});
    }
  }

  void paint_gpus() {
    Flow flow(0, top_, Svg::kWidth);
    for (const Gpu& gpu : machine_.gpu.gpus) {
      const Series* generation = report_.series(gpu.id, "pcie_generation");
      const Series* lanes = report_.series(gpu.id, "pcie_width");
      const std::uint64_t errors = count_in(report_.tallies.by_gpu, gpu.id.index);
      const bool tested = std::ranges::any_of(report_.start.plan.stages,
                                              [&](const Stage& stage) { return contains(stage.gpus, gpu.id); });
      paint_card(flow, style_of(accused([&](const Suspect& one) { return one.gpu == gpu.id; }), errors, tested),
                 {fmt::format("GPU {}{}", gpu.id.index, errors > 0 ? ": " + counted(errors, "error") : ""), gpu.name,
                  gpu.id.pci_address + (generation != nullptr && lanes != nullptr
                                            ? fmt::format(", Gen{} x{}", generation->most(), lanes->most())
                                            : "")});
    }
  }

  const Report& report_;
  const Machine& machine_;
  Svg svg_;
  double top_ = 0;
};

}  // namespace

std::string machine_picture(const Report& report) { return Painter(report).paint(); }

}  // namespace rigcheck
