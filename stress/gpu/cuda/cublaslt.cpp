#include "stress/gpu/cuda/cublaslt.hpp"

#include <fmt/format.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <span>
#include <vector>

#include "common/files.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

constexpr int kOldestVersion = 12;

// Root must not run code that another user could have put there. In a sticky folder nobody can replace root's files.
bool safe_to_load(const Path& file) {
  std::error_code missing;
  Path path = std::filesystem::canonical(file, missing);
  for (struct stat status{}; geteuid() == 0 && path.has_relative_path(); path = path.parent_path()) {
    if (stat(path.c_str(), &status) != 0 || status.st_uid != 0 ||
        ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0)) {
      return false;
    }
  }
  return !missing;
}

void add_matches(std::vector<std::string>& files, const std::string& pattern) {
  glob_t found{};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {  // NOLINT(concurrency-mt-unsafe): only with GLOB_TILDE
    for (const char* file : std::span(found.gl_pathv, found.gl_pathc)) {
      if (safe_to_load(file)) {
        files.push_back(std::filesystem::canonical(file));
      }
    }
  }
  globfree(&found);
}

std::vector<std::string> candidates(int newest) {
  std::vector<std::string> environments;
  std::vector<std::string> system;
  for (int version = newest; version >= kOldestVersion; --version) {
    const std::string name = fmt::format("libcublasLt.so.{}", version);
    for (const std::string& prefix : {environment("VIRTUAL_ENV"), environment("CONDA_PREFIX")}) {
      if (!prefix.empty()) {
        add_matches(environments, fmt::format("{}/lib/python3*/site-packages/nvidia/*/lib/{}", prefix, name));
        add_matches(environments, fmt::format("{}/lib/{}", prefix, name));
      }
    }
    system.push_back(name);
    add_matches(system, "/usr/local/cuda*/lib64/" + name);
    add_matches(system, fmt::format("{}/.local/lib/python3*/site-packages/nvidia/*/lib/{}", environment("HOME"), name));
    add_matches(system, "/usr/local/lib/python3*/*-packages/nvidia/*/lib/" + name);
  }
  environments.insert(environments.end(), system.begin(), system.end());
  return environments;
}

}  // namespace

std::optional<CublasLt> find_cublaslt(int newest) {
  const std::string named = environment("RIGCHECK_CUBLASLT");
  if (named == "none") {
    return {};
  }
  for (const std::string& file : named.empty() ? candidates(newest) : std::vector{named}) {
    if (const Library library(file); library) {
      return CublasLt{library};
    }
  }
  if (!named.empty()) {
    throw Obstacle(fmt::format("cannot load RIGCHECK_CUBLASLT={}", quote(named)));
  }
  return {};
}

void require_success(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Obstacle(fmt::format(
        "cuBLASLt failed with status {}; see that the card has free memory, or name another copy in RIGCHECK_CUBLASLT",
        static_cast<int>(status)));
  }
}

LtDescription::LtDescription(const CublasLt& library, const Product& product, Bytes workspace) {
  struct Types {
    cudaDataType operand;
    cublasComputeType_t compute;
    cudaDataType sum;
  };

  constexpr std::array kByFormat{Types{CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F},
                                 Types{CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F},
                                 Types{CUDA_R_16F, CUBLAS_COMPUTE_32F, CUDA_R_32F},
                                 Types{CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F},
                                 Types{CUDA_R_8F_E4M3, CUBLAS_COMPUTE_32F, CUDA_R_32F},
                                 Types{CUDA_R_8I, CUBLAS_COMPUTE_32I, CUDA_R_32I}};
  const Types types = kByFormat.at(static_cast<std::size_t>(product.format));
  const std::int32_t transposed = CUBLAS_OP_T;
  const std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;  // the others round, or vary in order

  // Fast accumulation for fp8 is off unless asked for.
  require_success(library.create_operation(&operation, types.compute, types.sum));
  require_success(library.set_operation(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed));
  require_success(library.create_layout(&first, types.operand, product.terms, product.columns, product.terms));
  require_success(library.create_layout(&second, types.operand, product.terms, product.rows, product.terms));
  require_success(library.create_layout(&result, types.sum, product.columns, product.rows, product.columns));
  require_success(library.create_preference(&preference));
  require_success(
      library.set_preference(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace, sizeof workspace));
  require_success(
      library.set_preference(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &reductions, sizeof reductions));
}

}  // namespace rigcheck
