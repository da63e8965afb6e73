#include "configs/yaml_bounds.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <sstream>
#include <utility>

namespace rigcheck {
namespace {

constexpr int kDeepest = 32;
constexpr int kMostAliases = 10'000;

// NOLINTBEGIN(readability-named-parameter)
class Bounds final : public YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;

 public:
  // At a stray comma, yaml-cpp finds one empty document after another without moving on.
  void OnDocumentStart(Mark mark) override {
    if (mark.pos == std::exchange(document_, mark.pos)) {
      throw YAML::ParserException(mark, "a stray comma or bracket");
    }
  }

  void OnAlias(Mark mark, YAML::anchor_t) override {
    if (++aliases_ > kMostAliases) {
      throw YAML::ParserException(mark, fmt::format("more than {} aliases", kMostAliases));
    }
  }

  void OnSequenceStart(Mark mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override { descend(mark); }
  void OnMapStart(Mark mark, Text, YAML::anchor_t, YAML::EmitterStyle::value) override { descend(mark); }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}

 private:
  void descend(Mark mark) {
    if (++depth_ > kDeepest) {
      throw YAML::ParserException(mark, fmt::format("nested too deeply, past {} levels", kDeepest));
    }
  }

  int document_ = -1;
  int aliases_ = 0;
  int depth_ = 0;
};
// NOLINTEND(readability-named-parameter)

}  // namespace

void require_bounded_yaml(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  for (Bounds bounds; parser.HandleNextDocument(bounds);) {
  }
}

}  // namespace rigcheck
