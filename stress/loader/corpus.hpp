#pragma once

#include <functional>

#include "common/digest.hpp"
#include "common/folder.hpp"

namespace rigcheck {

constexpr int kCorpusImages = 256;
constexpr Bytes kMostCorpusBytes = 40_MiB;

// What a generated file held when it was made, from its name.
struct GeneratedFile {
  Bytes size = 0;
  Digest digest = 0;
};
GeneratedFile generated_file(const Path& path);

// The folder of generated JPEGs under `scratch`, written if it is not there yet. They have ImageNet's mean image size
// and file size.
Path ensure_corpus(const Folder& scratch, std::uint64_t seed, const std::function<void()>& beat);

}  // namespace rigcheck
