#include "probes/dimm_reading.hpp"

#include <algorithm>
#include <cctype>

#include "common/regex.hpp"
#include "common/text.hpp"
#include "probes/part_numbers.hpp"

namespace rigcheck {
namespace {

std::optional<std::string> in_capitals(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(upper(text));
}

void place(Dimm& dimm) {
  static const Regex socket(R"((?:^|[ _/-])(?:P|CPU|PROC|SOCKET|NODE)[ _]?(\d)(?:$|\D))");
  static const Regex controller(R"(Controller(\d))");
  static const Regex channel(R"(Chan(?:nel)?[ _]?([A-L]|\d+)(?:$|[ _/-]))");
  static const Regex lettered_slot(R"((?:DIMM[ _-]?|DDR\d[_-])([A-P])\d$)");  // a bare "A1" is no channel on Dell's
  const std::string both = dimm.locator.value_or("") + '/' + dimm.bank_locator.value_or("");
  dimm.socket = in_capitals(socket.group(both));
  dimm.channel = in_capitals(std::string(controller.group(both)) + std::string(channel.group(both)));
  dimm.channel = dimm.channel ? dimm.channel : in_capitals(lettered_slot.group(dimm.locator.value_or("")));
}

std::optional<int> generation(const Dimm& dimm) {
  static const Regex by_type(R"(^(?:LP)?DDR(\d))");
  static const Regex by_part(R"(^(?:CM\w+GX|F|KF|UD|AX)([345])\D*\d)");  // an old dmidecode has no name for a new type
  static const Regex only_ddr5(R"(^(C[PT](\dK)?\d+G\d\dC\d\d|HMCG|MTC\d|M\d{3}R|K(SM|VR)(48|52|56|64)))");
  if (const auto stated = to_number<int>(by_type.group(dimm.type.value_or("")))) {
    return stated;
  }
  const std::string part = dimm.part_number.value_or("");
  const auto coded = only_ddr5.occurs_in(part) ? 5 : to_number<int>(by_part.group(part));
  // Up to systemd 255, udev has no name for DDR5 either. No older type has a JEDEC speed this high.
  return !coded && !dimm.type && dimm.speed_mts >= 4800 && dimm.speed_mts < 100'000 ? 5 : coded;
}

// Some boards give the clock in MHz, which is half the transfer rate.
bool is_halved(const Dimm& dimm, int mts) {
  const auto twice_is = [&](std::optional<int> other) { return other && std::abs((2 * mts) - *other) <= 3; };
  const int slowest_usual = dimm.generation == 5 ? 3200 : 2133;
  const bool full_server = dimm.ecc == true && nominal_speed(mts) == 1333;  // three modules on a channel
  if (dimm.generation == 4 && mts < 1600 && !full_server) {
    return true;
  }
  return mts < slowest_usual &&
         (twice_is(dimm.speed_mts) || ((dimm.rated_by_profile || mts < 800) && twice_is(dimm.rated_mts)));
}

void rate(Dimm& dimm, std::span<const Spd> spds) {
  const auto spd = std::ranges::find(spds, dimm.part_number, &Spd::part_number);
  if (spd != spds.end()) {
    dimm.generation = spd->generation;
    dimm.jedec_mts = spd->jedec_mts;
    dimm.rated_mts = spd->rated_mts;
    dimm.rated_by_profile = spd->rated_mts > spd->jedec_mts;
  } else if (const auto rating = rating_of(dimm.part_number.value_or(""))) {
    dimm.rated_mts = rating->mts;
    dimm.rated_by_profile = rating->by_profile;
  }
}

std::optional<int> slowest(std::span<const Dimm> dimms, std::optional<int> Dimm::* speed) {
  std::optional<int> least;
  for (const Dimm& dimm : dimms) {
    least = dimm.*speed && (!least || dimm.*speed < least) ? dimm.*speed : least;
  }
  return least;
}

}  // namespace

void interpret(std::vector<Dimm>& dimms, std::span<const Spd> spds) {
  for (Dimm& dimm : dimms) {
    place(dimm);
    dimm.generation = generation(dimm);
    rate(dimm, spds);
    // Tables from before 2011 have one speed only, and put the running one there.
    if (const auto stated = dimm.configured_speed_mts ? dimm.configured_speed_mts : dimm.speed_mts;
        stated && stated < 100'000) {
      dimm.running_mts = nominal_speed(is_halved(dimm, *stated) ? 2 * *stated : *stated);
    }
  }
}

std::optional<int> running_speed(std::span<const Dimm> dimms) { return slowest(dimms, &Dimm::running_mts); }
std::optional<int> rated_speed(std::span<const Dimm> dimms) { return slowest(dimms, &Dimm::rated_mts); }

}  // namespace rigcheck
