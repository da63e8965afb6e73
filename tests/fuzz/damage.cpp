#include <array>

#include "common/names.hpp"
#include "tests/fuzz/parsers.hpp"

namespace rigcheck {

std::string damaged(std::string input, Random& random) {
  constexpr auto kValues = name_list("0", "-1", "1", "2", "7", "0.5", "1e-300", "1e300", "-1e300", "1e18", "4096",
                                     "65535", "2147483647", "-2147483648", "18446744073709551615", "null", "true", "[]",
                                     "{}", "\"\"", R"("\u001b<script>")", "", ",", "*a", "&a ");
  if (input.empty()) {
    return input;
  }
  const std::size_t at = random.below(input.size());
  const auto around = [&](std::size_t place, std::string_view bounds) {
    const std::size_t start = input.find_last_of(bounds, place) + 1;
    return std::pair(start, input.find_first_of(bounds, start) - start);
  };
  const auto [line, line_length] = around(at, "\n");
  switch (random.below(12)) {
    case 0:
      return input.substr(0, at);
    case 1:
      return input.erase(line, line_length);
    case 2:
      return input.insert(line, input.substr(line, line_length) + '\n');
    case 3:
    case 4:
      input[at] = static_cast<char>(random());
      return input;
    case 5: {
      const auto [word, length] = around(at, " \n:,[]{}");
      return input.replace(word, length, kValues.at(random.below(kValues.size())));
    }
    default: {
      const std::size_t number = std::min(input.find_first_of("0123456789", at), input.size());
      return input.replace(number, input.find_first_not_of("0123456789.", number) - number,
                           kValues.at(random.below(16)));
    }
  }
}

}  // namespace rigcheck
