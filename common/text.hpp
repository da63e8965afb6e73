#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rigcheck {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);  // never empty
std::vector<std::string_view> words(std::string_view text);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");
std::string counted(std::uint64_t count, std::string_view noun);  // "1 error", "2 errors"

// Text from users, files and firmware, with control characters spelled out so that a terminal only shows it.
std::string printable(std::string_view text);
std::string printable_lines(std::string_view text);  // keeps line breaks and tabs

// At most so many bytes, cut between characters and marked if it was.
std::string shortened(std::string_view text, std::size_t most);

// With a line feed for each carriage return that stands alone.
std::string with_line_feeds(std::string text);

// A command's output, however it was saved: also without a byte-order mark, and the zero bytes of UTF-16.
std::string plain_text(std::string text);

// A variable's value, or nothing.
std::string environment(const char* name);

// The start of a user's text, in quotes, for a message.
std::string quote(std::string_view text);

template <class Number>
std::optional<Number> to_number(std::string_view text, int base = 10) {
  text = trim(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::ranges::find(range, value) != std::ranges::end(range);
}

}  // namespace rigcheck
