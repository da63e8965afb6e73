#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/errors.hpp"

namespace rigcheck {

// A strict view of one YAML value. Whatever it refuses becomes an InputError that gives file, line and key.
class YamlValue {
 public:
  using Reader = std::function<void(const YamlValue&)>;
  using Fields = std::vector<std::pair<std::string, Reader>>;

  static YamlValue parse(const std::string& text, const std::string& file);

  [[nodiscard]] bool is_text() const { return node_.IsScalar(); }
  [[nodiscard]] std::string text() const;

  // Passes the text through a parser, and gives its InputError a place.
  template <class Parser>
  auto as(Parser parser) const {
    const std::string value = text();
    try {
      return parser(value);
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

  // The position of the text among `choices`, in any letter case.
  [[nodiscard]] std::size_t one_of(const std::vector<std::string>& choices) const;

  // The items of a list that is not empty. A lone value is a list of one.
  [[nodiscard]] std::vector<YamlValue> items() const;

  // Calls the reader of each key present. An unknown or repeated key is refused. No value at all is an empty map.
  void read(const Fields& fields) const;

  [[noreturn]] void refuse(std::string_view problem) const;

 private:
  YamlValue(const YAML::Node& node, std::string file, std::string key, int line)
      : node_(node), file_(std::move(file)), key_(std::move(key)), line_(line) {}

  YAML::Node node_;
  std::string file_;
  std::string key_;
  int line_;
};

}  // namespace rigcheck
