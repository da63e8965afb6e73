// libFuzzer's entry points. RIGCHECK_FUZZ names the parser, and the last argument is its corpus folder.
#include <fmt/format.h>

#include <algorithm>

#include "common/folder.hpp"
#include "common/text.hpp"
#include "tests/fuzz/parsers.hpp"

namespace {

const rigcheck::Parser& parser() {
  static const auto found =
      std::ranges::find(rigcheck::parsers(), rigcheck::environment("RIGCHECK_FUZZ"), &rigcheck::Parser::name);
  if (found == rigcheck::parsers().end()) {
    throw std::invalid_argument("RIGCHECK_FUZZ names no parser");
  }
  return *found;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's names and types
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  if (const char* corpus = (*argv)[*argc - 1]; std::filesystem::is_directory(corpus)) {
    for (std::size_t index = 0; index < parser().samples.size(); ++index) {
      rigcheck::Folder::open(corpus).replace(fmt::format("sample-{}", index), parser().samples[index]);
    }
  }
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most, unsigned seed) {
  rigcheck::Random random(seed);
  return random.below(2) == 0 ? LLVMFuzzerMutate(data, size, most)
                              : rigcheck::damaged({data, size}, random).copy(data, most);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  rigcheck::accepts(parser(), {data, size});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
