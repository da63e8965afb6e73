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
    if (std::error_code absent; std::filesystem::exists(root_.at(cpu / "cpufreq/scaling_cur_freq"), absent)) {
      clocks_.push_back({.file = cpu / "cpufreq/scaling_cur_freq"});
    }
    add_counter(throttles_, cpu / "thermal_throttle/core_throttle_count");
    add_counter(throttle_times_, cpu / "thermal_throttle/core_throttle_total_time_ms");
    add_counter(throttle_times_, cpu / "thermal_throttle/package_throttle_total_time_ms");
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
                             .critical = critical >= 70 ? std::optional(critical) : std::nullopt,
                             .throttles = keys.at(driver) == keys.at("coretemp")});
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

// True if the processor is at its limit. For coretemp that is TjMax, where a stock desktop part sits under load.
bool Sensors::read_temperatures(Sample& sample) const {
  bool at_limit = false;
  for (const Thermometer& thermometer : thermometers_) {
    const double degrees = static_cast<double>(root_.number(thermometer.input).value_or(0)) / 1000;
    if (degrees <= 0 || degrees >= 150) {
      continue;
    }
    sample.values[thermometer.key] = std::max(sample.values[thermometer.key], degrees);
    if (!thermometer.critical || degrees < *thermometer.critical) {
      continue;
    }
    at_limit = at_limit || thermometer.throttles;
    if (!thermometer.throttles) {
      sample.critical = fmt::format("{} is at {:.0f} C, and its critical temperature is {:.0f} C", thermometer.label,
                                    degrees, *thermometer.critical);
    }
  }
  return at_limit;
}

// Linux 5.15 sleeps 10 ms in each read of a clock, so each sample reads only as many as fit in a moment.
void Sensors::read_clocks(Sample& sample) {
  const Seconds deadline = monotonic_now() + 50ms;
  for (std::size_t count = 0; count < clocks_.size() && monotonic_now() < deadline; ++count) {
    Counter& clock = clocks_[next_clock_++ % clocks_.size()];
    clock.last = root_.number(clock.file).value_or(0);
  }
  double kilohertz = 0;
  double known = 0;
  for (const Counter& clock : clocks_) {
    kilohertz += static_cast<double>(clock.last);
    known += clock.last > 0 ? 1 : 0;
  }
  if (known > 0) {
    sample.values["cpu_clock_mhz"] = std::round(kilohertz / known / 1000);
  }
}

// The kernel adds to its times only when a spell of throttling ends, so the time seen at the limit counts too.
void Sensors::read_throttling(Sample& sample) {
  if (!throttles_.empty()) {
    throttle_events_ += growth(throttles_);
    sample.values["cpu_throttle_events"] = throttle_events_;
  }
  double seconds = at_limit_.count();
  for (const Counter& time : throttle_times_) {
    const std::uint64_t now = std::max(root_.number(time.file).value_or(0), time.last);
    seconds = std::max(seconds, static_cast<double>(now - time.last) / 1000);
  }
  if (seconds > 0) {
    sample.values["cpu_throttled_s"] = std::round(seconds * 10) / 10;
  }
}

Sensors::Sample Sensors::read() {
  constexpr Seconds kLongestGap = 2s;  // any longer, and the job was paused
  Sample sample;
  const Seconds passed = monotonic_now() - last_read_;
  const bool at_limit = read_temperatures(sample);
  if (passed > 100ms) {
    last_read_ += passed;
    at_limit_ += at_limit ? std::min(passed, kLongestGap) : Seconds{};
    if (!energies_.empty()) {
      sample.values["cpu_power_w"] = std::round(growth(energies_) / 1e6 / passed.count());
    }
  }
  if (power_limit_ > 0) {
    sample.values["cpu_power_limit_w"] = power_limit_;
  }
  read_throttling(sample);
  read_clocks(sample);
  return sample;
}

}  // namespace rigcheck
