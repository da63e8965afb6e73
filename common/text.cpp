#include "common/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>

namespace rigcheck {
namespace {
constexpr std::string_view kSpace = " \t\r\n";
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> words(std::string_view text) {
  std::vector<std::string_view> found;
  for (text = trim(text); !text.empty(); text = trim(text.substr(found.back().size()))) {
    found.push_back(text.substr(0, text.find_first_of(kSpace)));
  }
  return found;
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    const auto next = static_cast<unsigned char>(at + 1 < text.size() ? text[at + 1] : 0);
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // the C1 controls, in UTF-8
      result += fmt::format("\\u{:04x}", next);
      ++at;
    } else {
      result += text[at];
    }
  }
  return result;
}

std::string printable_lines(std::string_view text) {
  std::string result;
  for (auto end = text.find_first_of(kSpace); end != std::string_view::npos; end = text.find_first_of(kSpace)) {
    result += printable(text.substr(0, end)) +
              (text.substr(end).starts_with("\r\n") ? "" : std::string(1, text[end] == '\r' ? '\n' : text[end]));
    text.remove_prefix(end + 1);
  }
  return result + printable(text);
}

std::string quote(std::string_view text) { return fmt::format("'{}'", printable(shortened(text, 80))); }

std::string upper(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return result;
}

std::string shortened(std::string_view text, std::size_t most) {
  if (text.size() <= most || most < 4) {
    return std::string(text.size() <= most ? text : "");
  }
  std::size_t end = most - 3;
  while (end > 0 && (text[end] & 0xc0) == 0x80) {
    --end;
  }
  return std::string(text.substr(0, end)) + "...";
}

std::string with_line_feeds(std::string text) {
  for (std::size_t at = 0; (at = text.find('\r', at)) != std::string::npos; ++at) {
    text[at] = text[at + 1] == '\n' ? '\r' : '\n';
  }
  return text;
}

std::string plain_text(std::string text) {
  std::erase(text, '\0');
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
    text.erase(0, text.starts_with(mark) ? mark.size() : 0);
  }
  return with_line_feeds(std::move(text));
}

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace rigcheck
