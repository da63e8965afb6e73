#pragma once

#include <functional>

#include "common/folder.hpp"

namespace rigcheck {

constexpr int kCorpusImages = 256;
constexpr Bytes kMostCorpusBytes = 40_MiB;

// The folder of generated JPEGs under `scratch`, written if it is not there yet. They have ImageNet's mean image size
// and file size.
Path ensure_corpus(const Folder& scratch, std::uint64_t seed, const std::function<void()>& beat);

}  // namespace rigcheck
