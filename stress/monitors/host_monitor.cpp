#include "stress/monitors/host_monitor.hpp"

#include "probes/sensors.hpp"
#include "stress/monitors/host_errors.hpp"

namespace rigcheck {

void monitor_host(const SystemRoot& root, const MonitorLink& link) {
  HostErrors errors(root, link);
  errors.list_blind_spots(root);
  Sensors sensors(root);
  const auto first = sensors.read().values;
  if (!first.contains("cpu_temperature_c")) {
    link.send(NotTested{"CPU temperature", "no sensor driver (coretemp or k10temp)"});
  }
  if (!sensors.has_power()) {
    link.send(NotTested{"CPU power", "no RAPL counter can be read"});
  }
  link.send(Reading{.time = unix_now(), .values = first});

  HeatGuard heat;
  link.poll_until_told([&](MonitorLink::Turn turn) {
    errors.poll(turn);
    link.beat();
    const Sensors::Sample sample = sensors.read();
    heat.observe(link, sample.critical);
    if (turn.for_journal && !sample.values.empty()) {
      link.send(Reading{.time = unix_now(), .values = sample.values});
    }
  });
}

}  // namespace rigcheck
