#include "probes/part_numbers.hpp"

#include <cmath>
#include <map>
#include <vector>

#include "common/regex.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

// How the first group of a scheme gives the speed.
enum class Code : std::uint8_t {
  kPlain,      // 3200
  kHundreds,   // 32, or 26 for 2666
  kBandwidth,  // 12800, in MB/s
  kGrade,      // the maker's own letters
};

struct Scheme {
  Regex pattern;
  Code code;
  bool by_profile;
};

const std::vector<Scheme>& schemes() {
  using enum Code;
  constexpr bool kKit = true;
  constexpr bool kJedec = false;
  static const std::vector<Scheme> all{
      {R"(^CM[A-Z0-9]+?[A-Z](\d{4})[CZ]\d)", kPlain, kKit},  // Corsair
      {R"(^F[23]-(\d{4,5})CL)", kBandwidth, kKit},           // G.Skill
      {R"(^F[345]-(\d{4})[A-Z]\d)", kPlain, kKit},
      {R"(^K(?:HX|F)(\d{4})C\d)", kPlain, kKit},  // Kingston Fury and HyperX
      {R"(^(?:KF|HX)[345](\d\d)[A-Z]{1,2}\d)", kHundreds, kKit},
      {R"(^KVR(\d{4})D)", kPlain, kJedec},
      {R"(^K(?:VR|SM)(\d\d)[A-Z])", kHundreds, kJedec},
      {R"(^BL[A-Z]?(?:\dK)?\d+G(\d\d)C\d\d)", kHundreds, kKit},  // Crucial Ballistix
      {R"(^BL[STE](?:\d[KC]P?)?\d+G[34][DSN](\d\d))", kHundreds, kKit},
      {R"(^CP(?:\dK)?\d+G(48C40|52C42|56C46|64C52))", kGrade, kJedec},  // Crucial; these are JEDEC's latencies
      {R"(^CP(?:\dK)?\d+G(\d\d)C\d\d)", kHundreds, kKit},
      {R"(^CT(?:\dK)?\d+G(\d\d)C\d\d)", kHundreds, kJedec},
      {R"(^C[PT](?:\dK)?\d+G4[A-Z]{3}[A-Z0-9](\d\d))", kHundreds, kJedec},
      {R"(^CT\d+(?:64|72)B[A-Z](1[0368])\d)", kHundreds, kJedec},
      {R"(^(?:TEAMGROUP-)?[US]D[345]-(\d{4}))", kPlain, kKit},  // TeamGroup
      {R"(^(?:T[A-Z]|F[A-Z]|CT)[A-Z0-9]*D[45]\d+G(\d{4})H?C\d\d)", kPlain, kKit},
      {R"(^(\d{4}) (?:CL?\d+ )?Series)", kPlain, kKit},  // Patriot
      {R"(^PV[A-Z0-9]*[45]\d+G(\d\d)\d?C\d)", kHundreds, kKit},
      {R"(^PSD[345]\d+G(\d{4}))", kPlain, kJedec},
      {R"(^AX[45]U(\d{4}))", kPlain, kKit},  // ADATA and XPG
      {R"(^AD[45][US](\d{4}))", kPlain, kJedec},
      {R"(^DDR[345][ -](\d{4})\b)", kPlain, kKit},
      {R"(^CL\d+-[\d-]+ D[345]-(\d{4}))", kPlain, kKit},                       // GeIL
      {R"(^R[A-Z0-9]{3}[A-Z][45]\d\dG[A-Z0-9]*-(\d{4})C\d\d)", kPlain, kKit},  // Thermaltake
      {R"(^LD[45][A-Z0-9]+-?[RB](\d{4}))", kPlain, kKit},                      // Lexar
      {R"(^IR[A-Z]?-?[A-Z]*(\d{4})D[345])", kPlain, kKit},                     // Goodram
      {R"(^GR(\d{4})[DS][345])", kPlain, kJedec},
      {R"(^SP\d{3}G[A-Z]{4}(\d\d)\d)", kHundreds, kKit},          // Silicon Power
      {R"(^KD[45][A-Z0-9]+-(\d\d)[A-Z]\d{3})", kHundreds, kKit},  // Klevv
      {R"(^M\d{3}A[A-Z0-9]+-(CPB))", kGrade, kJedec},             // Samsung
      {R"(^M\d{3}[ABR][A-Z0-9]+-[BCY]([A-Z][A-Z0-9]))", kGrade, kJedec},
      {R"(^HM[AT][A-Z0-9]+ ?-([A-Z][A-Z0-9]))", kGrade, kJedec},  // SK hynix
      {R"(^HMCG[A-Z0-9]{3}([EGH]B))", kGrade, kJedec},
      {R"(^(?:MTA?)?\d+[AJK][ST][FS][A-Z0-9]+-(\dG\d))", kGrade, kJedec},  // Micron
      {R"(^MTC\d+[A-Z][A-Z0-9]+C(\d\d)B)", kHundreds, kJedec},
  };
  return all;
}

int decode(Code code, std::string_view group) {
  static const std::map<std::string, int> grades{
      {"cpb", 2133},   {"pb", 1600},    {"h9", 1333},    {"k0", 1600},   {"ma", 1866},  {"rc", 2400},  {"td", 2666},
      {"vf", 2933},    {"we", 3200},    {"qk", 4800},    {"rd", 1866},   {"tf", 2133},  {"uh", 2400},  {"vk", 2666},
      {"xn", 3200},    {"1g4", 1333},   {"1g6", 1600},   {"1g9", 1866},  {"2g1", 2133}, {"2g3", 2400}, {"2g6", 2666},
      {"2g9", 2933},   {"3g2", 3200},   {"wm", 5600},    {"cp", 6400},   {"eb", 4800},  {"gb", 5600},  {"hb", 6400},
      {"48c40", 4800}, {"52c42", 5200}, {"56c46", 5600}, {"64c52", 6400}};
  static const std::map<int, int> thirds{{10, 1066}, {13, 1333}, {18, 1866}, {21, 2133}, {26, 2666}, {29, 2933},
                                         {33, 3333}, {34, 3466}, {37, 3733}, {41, 4133}, {42, 4266}};
  const int number = to_number<int>(group).value_or(0);
  if (code == Code::kGrade) {
    return grades.contains(lower(group)) ? grades.at(lower(group)) : 0;
  }
  if (code == Code::kPlain) {
    return number;
  }
  const int hundreds = code == Code::kBandwidth ? number / 800 : number;
  return thirds.contains(hundreds) ? thirds.at(hundreds) : 100 * hundreds;
}

}  // namespace

std::optional<Rating> rating_of(std::string_view part_number) {
  for (const Scheme& scheme : schemes()) {
    if (const int mts = decode(scheme.code, scheme.pattern.group(part_number)); mts >= 800 && mts <= 12800) {
      return Rating{.mts = mts, .by_profile = scheme.by_profile};
    }
  }
  return {};
}

int nominal_speed(int mts) {
  constexpr double kStep = 200.0 / 3;
  const auto nearest = static_cast<int>(std::lround(std::round(mts / kStep) * kStep));
  return std::abs(nearest - mts) <= 2 ? nearest : mts;
}

}  // namespace rigcheck
