#include "tests/fuzz/parsers.hpp"

#include <gtest/gtest.h>

#include "common/text.hpp"

namespace rigcheck {
namespace {

class EveryParser : public testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(Parsers, EveryParser, testing::Range<std::size_t>(0, parsers().size()),
                         [](const auto& test) { return std::string(parsers()[test.param].name); });

TEST_P(EveryParser, TakesItsSamplesAndSurvivesDamageToThem) {
  const Parser& parser = parsers()[GetParam()];
  for (const std::string& sample : parser.samples) {
    EXPECT_TRUE(accepts(parser, sample)) << printable(sample);
  }
  int accepted = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    std::string input = parser.samples[seed % parser.samples.size()];
    for (std::uint64_t changes = 1 + random.below(4); changes > 0; --changes) {
      input = damaged(input, random);
    }
    ASSERT_NO_THROW(accepted += accepts(parser, input) ? 1 : 0) << "seed " << seed;
  }
  EXPECT_GT(accepted, 10) << "damage that is always refused reaches none of the code behind the parser";
}

}  // namespace
}  // namespace rigcheck
