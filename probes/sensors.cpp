#include "probes/sensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/text.hpp"

namespace rigcheck {

Sensors::Sensors(SystemRoot root) : root_(std::move(root)) {
  for (const std::string& chip : root_.list("/sys/class/hwmon")) {
    add_chip(Path("/sys/class/hwmon") / chip);
  }
  for (const std::string& name : root_.list("/sys/devices/system/cpu")) {
    const Path cpu = Path("/sys/devices/system/cpu") / name;
    if (root_.number(cpu / "cpufreq/scaling_cur_freq")) {
      clocks_.push_back(cpu / "cpufreq/scaling_cur_freq");
    }
    add_counter(throttles_, cpu / "thermal_throttle/core_throttle_count");
  }
  for (const std::string& name : root_.list("/sys/class/powercap")) {
    const Path zone = Path("/sys/class/powercap") / name;
    if (name.starts_with("intel-rapl:") && root_.text(zone / "name").starts_with("package")) {  // AMD's too
      add_counter(energies_, zone / "energy_uj", root_.number(zone / "max_energy_range_uj").value_or(0));
      power_limit_ += static_cast<double>(root_.number(zone / "constraint_0_power_limit_uw").value_or(0)) / 1e6;
    }
  }
}

// A board's own chip is left out: its inputs are often not wired, and its limits not set.
void Sensors::add_chip(const Path& chip) {
  static const std::map<std::string, std::string> keys{
      {"coretemp", "cpu_temperature_c"}, {"k10temp", "cpu_temperature_c"}, {"zenpower", "cpu_temperature_c"},
      {"jc42", "ram_temperature_c"},     {"spd5118", "ram_temperature_c"}, {"nvme", "disk_temperature_c"}};
  const std::string driver = root_.text(chip / "name");
  const auto files = keys.contains(driver) ? root_.list(chip) : std::vector<std::string>{};
  const bool has_die = std::ranges::any_of(
      files, [&](const std::string& file) { return file.ends_with("_label") && root_.text(chip / file) == "Tdie"; });
  for (const std::string& file : files) {
    if (!file.starts_with("temp") || !file.ends_with("_input")) {
      continue;
    }
    const std::string stem = file.substr(0, file.find('_'));
    const std::string label = root_.text(chip / (stem + "_label"));
    // Tctl has an offset where Tdie stands beside it, and a package is as hot as its hottest core.
    if ((has_die && label == "Tctl") || label.starts_with("Core ") || label.starts_with("Sensor ")) {
      continue;
    }
    const double critical = static_cast<double>(root_.number(chip / (stem + "_crit")).value_or(0)) / 1000;
    thermometers_.push_back({.key = keys.at(driver),
                             .label = std::string(trim(fmt::format("{} {}", driver, label))),
                             .input = chip / file,
                             .critical = critical >= 70 ? std::optional(critical) : std::nullopt});
  }
}

void Sensors::add_counter(std::vector<Counter>& counters, const Path& file, std::uint64_t range) const {
  if (const auto value = root_.number(file)) {
    counters.push_back({.file = file, .last = *value, .range = range});
  }
}

double Sensors::growth(std::vector<Counter>& counters) const {
  std::uint64_t sum = 0;
  for (Counter& counter : counters) {
    const std::uint64_t before = std::exchange(counter.last, root_.number(counter.file).value_or(counter.last));
    sum += counter.last >= before ? counter.last - before : std::max(counter.range + counter.last, before) - before;
  }
  return static_cast<double>(sum);
}

Sensors::Sample Sensors::read() {
  Sample sample;
  for (const Thermometer& thermometer : thermometers_) {
    const double degrees = static_cast<double>(root_.number(thermometer.input).value_or(0)) / 1000;
    if (degrees > 0 && degrees < 150) {
      sample.values[thermometer.key] = std::max(sample.values[thermometer.key], degrees);
      if (thermometer.critical && degrees >= *thermometer.critical) {
        sample.critical = fmt::format("{} is at {:.0f} C, and its critical temperature is {:.0f} C", thermometer.label,
                                      degrees, *thermometer.critical);
      }
    }
  }
  std::uint64_t kilohertz = 0;
  for (const Path& clock : clocks_) {
    kilohertz += root_.number(clock).value_or(0);
    sample.values["cpu_clock_mhz"] =
        std::round(static_cast<double>(kilohertz) / static_cast<double>(1000 * clocks_.size()));
  }
  if (!throttles_.empty()) {
    sample.values["cpu_throttle_events"] = growth(throttles_);
  }
  if (power_limit_ > 0) {
    sample.values["cpu_power_limit_w"] = power_limit_;
  }
  const Seconds passed = monotonic_now() - last_read_;
  if (!energies_.empty() && passed > 100ms) {
    last_read_ += passed;
    sample.values["cpu_power_w"] = std::round(growth(energies_) / 1e6 / passed.count());
  }
  return sample;
}

}  // namespace rigcheck
