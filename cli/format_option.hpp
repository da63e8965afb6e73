#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "cli/output.hpp"

namespace rigcheck {

// The --format of `report` and `compare`.
class FormatOption {
 public:
  explicit FormatOption(CLI::App& command)
      : option_(command.add_option("--format", "How to print it")
                    ->check(CLI::IsMember({"text", "json", "html"}))
                    ->default_str("text")) {}

  template <class Document>
  void print(const Document& document, bool json, auto as_text, auto as_json, auto as_html) const {
    const std::string format = json ? "json" : option_->as<std::string>();
    if (format == "text") {
      print_text(as_text(document));
    } else {
      rigcheck::print(format == "json" ? as_json(document) : as_html(document));
    }
  }

 private:
  const CLI::Option* option_;
};

}  // namespace rigcheck
