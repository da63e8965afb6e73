#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/clock.hpp"
#include "probes/system_root.hpp"

namespace rigcheck {

// The host's temperatures, clocks, throttling and package power, from sysfs.
class Sensors {
 public:
  struct Sample {
    std::map<std::string, double> values;  // the hottest of each kind, the mean clock, and throttling so far
    std::string critical;                  // a DIMM or disk at its critical temperature, in words
  };

  explicit Sensors(SystemRoot root);
  Sample read();
  [[nodiscard]] bool has_power() const { return !energies_.empty(); }

 private:
  struct Thermometer {
    std::string key;
    std::string label;
    Path input;
    std::optional<double> critical;
    bool throttles = false;  // at that temperature, by design
  };
  struct Counter {
    Path file;
    std::uint64_t last = 0;
    std::uint64_t range = 0;  // at which it wraps
  };

  void add_chip(const Path& chip);
  void add_counter(std::vector<Counter>& counters, const Path& file, std::uint64_t range = 0) const;
  double growth(std::vector<Counter>& counters) const;
  bool read_temperatures(Sample& sample) const;
  void read_clocks(Sample& sample);
  void read_throttling(Sample& sample);

  SystemRoot root_;
  std::vector<Thermometer> thermometers_;
  std::vector<Counter> clocks_;  // in kHz, as last read
  std::size_t next_clock_ = 0;
  std::vector<Counter> throttles_;
  std::vector<Counter> throttle_times_;  // in ms, as at the start
  double throttle_events_ = 0;
  Seconds at_limit_{};
  std::vector<Counter> energies_;
  double power_limit_ = 0;
  Seconds last_read_ = monotonic_now();
};

}  // namespace rigcheck
