#include "reports/triage/triage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/text.hpp"

namespace rigcheck {
namespace {

constexpr std::size_t kMostLeads = 1000;
constexpr std::size_t kMostCrashes = 5000;
constexpr std::size_t kQuotesOfEach = 3;
constexpr std::size_t kMostQuotes = 10;

// Different faults on one core. The scheduler favours the fastest core, so one program's crashes gather there anyway.
constexpr std::size_t kCoreFaultsOfSeveralPrograms = 3;
constexpr std::size_t kCoreFaultsOfOneProgram = 6;
// A link corrects an error now and then, and is none the worse.
constexpr std::uint64_t kLinkErrors = 3;

}  // namespace

void Triage::begin(std::string source, std::uint64_t lines_skipped) {
  scanner_.finish(lines_skipped + 1);
  source_ = std::move(source);
}

void Triage::quote(Lead& lead, const Clue& clue, const std::string& source) {
  ++lead.count;
  if (lead.quotes.size() < kQuotesOfEach) {
    lead.quotes.push_back({source, clue.line, clue.text, lead.clue.meaning});
  }
}

void Triage::add(const Clue& clue) {
  if (clue.topic == Topic::kSegfault && crashes_.size() < kMostCrashes) {
    crashes_.push_back({clue, source_});
  }
  const std::string key = leads_.size() < kMostLeads ? clue.meaning : name_of(clue.cause) + subject_name(clue.subject);
  if (clue.cause != Cause::kNone) {
    quote(leads_.try_emplace(key, Lead{.clue = clue, .order = leads_.size()}).first->second, clue, source_);
  }
}

// A bug faults at one place, whichever core runs it. A bad core faults anywhere, in whatever it runs.
std::vector<Triage::Lead> Triage::leads_from_crashes() const {
  std::map<std::string, std::vector<const Crash*>> by_place;
  for (const Crash& crash : crashes_) {
    by_place[crash.clue.place].push_back(&crash);
  }
  std::vector<Lead> leads;
  const auto add_lead = [&](const Clue& clue, const std::vector<const Crash*>& crashes) {
    Lead& lead = leads.emplace_back(Lead{.clue = clue});
    std::ranges::for_each(crashes, [&](const Crash* crash) { quote(lead, crash->clue, crash->source); });
  };
  std::map<std::string, std::vector<const Crash*>> varied_by_core;
  std::size_t varied = 0;
  for (const auto& [place, crashes] : by_place) {
    if (crashes.size() >= 2 && 2 * crashes.size() >= crashes_.size()) {
      add_lead({.cause = Cause::kSoftware,
                .weight = Weight::kLikely,
                .meaning = fmt::format("{} are at one place, {}; hardware does not repeat itself so",
                                       counted(crashes.size(), "fault"), place)},
               crashes);
    }
    if (const std::string& core = crashes.front()->clue.core; !core.empty()) {
      varied_by_core[core].push_back(crashes.front());
      ++varied;
    }
  }
  for (const auto& [core, crashes] : varied_by_core) {
    std::set<std::string> programs;
    std::ranges::for_each(crashes, [&](const Crash* crash) { programs.insert(crash->clue.program); });
    if (crashes.size() >= (programs.size() > 1 ? kCoreFaultsOfSeveralPrograms : kCoreFaultsOfOneProgram) &&
        3 * crashes.size() >= 2 * varied) {
      add_lead({.cause = Cause::kHardware,
                .weight = Weight::kLikely,
                .subject = Component::kCpu,
                .meaning = fmt::format("{} different faults in {} are on one physical core ({})", crashes.size(),
                                       counted(programs.size(), "program"), core)},
               crashes);
    }
  }
  return leads;
}

std::vector<Triage::Lead> Triage::weighed_leads() const {
  const auto any = [&](const auto& condition) {
    return std::ranges::any_of(leads_, [&](const auto& entry) { return condition(entry.second.clue); });
  };
  const bool throttled = any([](const Clue& clue) { return clue.topic == Topic::kThrottleWithNotice; });
  const bool unclear =
      any([](const Clue& clue) { return clue.cause == Cause::kUndetermined && clue.weight >= Weight::kHint; });
  std::vector<Lead> leads = leads_from_crashes();
  for (const auto& [key, known] : leads_) {
    Lead& lead = leads.emplace_back(known);
    // Throttling causes such notices, and is no reason to crash.
    if ((lead.clue.topic == Topic::kMachineCheckNotice && throttled) ||
        (lead.clue.topic == Topic::kThrottleWithNotice && unclear)) {
      lead.clue.weight = Weight::kWake;
    } else if (lead.clue.topic == Topic::kPcieCorrected) {
      lead.clue.cause = lead.count >= kLinkErrors ? Cause::kHardware : Cause::kNone;
      lead.clue.weight = lead.count >= kLinkErrors ? Weight::kLikely : Weight::kWake;
    }
  }
  // Of equals, the more telling cause wins. RAM goes before the processor, which only reports its errors.
  const auto rank = [](const Lead& lead) {
    return std::tuple(lead.clue.weight, lead.clue.cause, lead.clue.subject == Subject(Component::kRam), ~lead.order);
  };
  std::ranges::sort(leads, std::greater(), rank);
  return leads;
}

TriageResult Triage::finish() {
  scanner_.finish();
  const std::vector<Lead> leads = weighed_leads();
  TriageResult finding{.summary = "no sign of a crash, a limit or a hardware error"};
  if (!leads.empty() && leads.front().clue.cause != Cause::kNone) {
    const Clue& first = leads.front().clue;
    finding = {.cause = first.cause,
               .subject = first.subject,
               .summary = first.meaning +
                          (first.topic == Topic::kSegfault || first.place.empty() ? "" : " (" + first.place + ")")};
  }
  std::set<std::pair<std::string, std::uint64_t>> quoted;
  for (const Lead& lead : leads) {
    if (lead.clue.weight == Weight::kWake && leads.front().clue.weight != Weight::kWake) {
      break;
    }
    for (const Quote& quote : std::span(lead.quotes).first(&lead == leads.data() ? lead.quotes.size() : 1)) {
      if (finding.evidence.size() < kMostQuotes && quoted.emplace(quote.source, quote.line).second) {
        finding.evidence.push_back(quote);
      }
    }
  }
  finding.next_steps = next_steps_for(finding.cause, finding.subject);
  return finding;
}

}  // namespace rigcheck
