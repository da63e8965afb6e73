#include "reports/render/json.hpp"

#include "probes/machine_json.hpp"
#include "reports/render/wording.hpp"

namespace rigcheck {
namespace {

// Inside rigcheck an unknown text is empty; to scripts, unknown is null.
Json with_nulls(Json object) {
  for (Json& value : object) {
    if (value.is_string() && value.get_ref<const std::string&>().empty()) {
      value = nullptr;
    }
  }
  return object;
}

Json machine_json(const Machine& machine) {
  Json gpus = Json::array();
  for (const Gpu& gpu : machine.gpu.gpus) {
    gpus.push_back(gpu.id);
    gpus.back().update({{"name", gpu.name}, {"memory_bytes", gpu.memory_bytes}});
  }
  return with_nulls({{"host", machine.host},
                     {"kernel", machine.kernel},
                     {"topology", with_nulls(machine.topology)},
                     {"memory", machine.memory.total_bytes == 0 ? Json() : Json(machine.memory)},
                     {"slots_total", machine.ram.slots_total},
                     {"dimms", machine.ram.dimms},
                     {"gpus", gpus}});
}

Json totals_json(const TestTotals& totals) {
  return {{"seconds", totals.seconds},
          {"verified_bytes", totals.work.bytes},
          {"verified_flops", totals.work.flops},
          {"verified_images", totals.work.images}};
}

Json workloads_json(const Report& report) {
  Json list = Json::array();
  for (const auto& [kind, totals] : report.workloads) {
    Json entry = totals_json(totals);
    entry["kind"] = kind;
    for (const auto& [name, test] : totals.tests) {
      entry["tests"][name] = totals_json(test);
    }
    list.push_back(entry);
  }
  return list;
}

Json stages_json(const Report& report) {
  Json list = Json::array();
  for (const Stage& stage : report.start.plan.stages) {
    const Progress& progress = report.stages[list.size()];
    list.push_back({{"name", stage.name},
                    {"shape", stage.shape.kind},
                    {"planned_seconds", stage.duration},
                    {"seconds", progress.seconds},
                    {"edges", progress.edges},
                    {"late_edges", progress.late_edges},
                    {"processes", stage.tasks.size()},
                    {"memory_bytes", stage.tested_bytes}});
  }
  return list;
}

Json errors_json(const Report& report) {
  Json list = Json::array();
  for (const Fault& fault : report.errors) {
    list.push_back(with_nulls(fault));
    list.back()["bits"] = fault.expected && fault.actual ? Json(wrong_bits(fault)) : Json();
  }
  return list;
}

Json tally_json(const std::map<int, std::uint64_t>& counts) {
  Json object = Json::object();
  for (const auto& [place, count] : counts) {
    object[std::to_string(place)] = count;
  }
  return object;
}

Json telemetry_json(const Report& report) {
  Json list = Json::array();
  for (const GpuTelemetry& card : report.telemetry) {
    Json entry{{"gpu", card.gpu}, {"clock_reasons", clock_reason_names(card.clock_reasons)}};
    for (const auto& [name, range] : card.ranges) {
      entry[name] = {{"min", range.least}, {"max", range.most}};
    }
    list.push_back(entry);
  }
  return list;
}

}  // namespace

std::string report_json(const Report& report) {
  const RunStart& start = report.start;
  return to_text({{"format", kFormat},
                  {"version", start.version},
                  {"verdict", verdict_name(report.verdict())},
                  {"shortfalls", report.shortfalls},
                  {"profile", start.plan.profile},
                  {"seed", start.plan.seed},
                  {"start_time", start.time},
                  {"end_time", report.end_time},
                  {"machine", machine_json(start.machine)},
                  {"advisories", Json::array()},
                  {"not_tested", report.not_tested},
                  {"notes", report.notes},
                  {"stages", stages_json(report)},
                  {"workloads", workloads_json(report)},
                  {"gpu_telemetry", telemetry_json(report)},
                  {"error_count", report.error_count},
                  {"errors", errors_json(report)},
                  {"errors_by",
                   {{"workload", report.tallies.by_workload},
                    {"cpu", tally_json(report.tallies.by_cpu)},
                    {"numa_node", tally_json(report.tallies.by_numa_node)},
                    {"gpu", tally_json(report.tallies.by_gpu)}}},
                  {"suspects", Json::array()},
                  {"min_failing_workers", nullptr}},
                 2);
}

std::string probe_json(const Machine& machine) {
  return to_text({{"machine", machine_json(machine)}, {"advisories", Json::array()}}, 2);
}

}  // namespace rigcheck
