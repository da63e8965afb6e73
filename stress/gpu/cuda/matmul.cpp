#include "stress/gpu/cuda/matmul.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "stress/gpu/cuda/cublaslt.hpp"

namespace rigcheck {
namespace {

constexpr Bytes kMostWorkspace = 32_MiB;             // what NVIDIA recommends for Hopper
constexpr std::int64_t kMostPlainTerms = 1L << 33U;  // in one launch, far inside a display's watchdog

// All products run on one stream, one after another, so they can share a workspace.
struct Session {
  explicit Session(Card& card) : library(find_cublaslt(driver().cuda_major())) {
    if (library) {
      workspace = card.allocate(std::min(kMostWorkspace, round_up(card.total_memory() / 64, 1_MiB)));
      require_success(library->create(&handle));
    }
  }

  std::optional<CublasLt> library;
  Region workspace;
  cublasLtHandle_t handle = nullptr;
};

const Session& session(Card& card) {
  static const Session instance(card);
  return instance;
}

}  // namespace

std::optional<std::string> lack_of(Card& card, Format format) {
  constexpr std::array kNeededCapability{0, 80, 53, 80, 89, 61};
  const int needed = kNeededCapability.at(static_cast<std::size_t>(format));
  const int capability = (10 * card.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                         card.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (capability < needed) {
    return fmt::format("it needs compute capability {:.1f}, and the card has {:.1f}", needed / 10.0, capability / 10.0);
  }
  if (format != Format::kFp32 && !session(card).library) {
    return "cuBLASLt was not found; activate an environment with PyTorch, or name the file in RIGCHECK_CUBLASLT";
  }
  return {};
}

Matmul::Matmul(Card& card, const Product& product) : card_(&card), product_(product) {
  if (const auto lack = lack_of(card, product.format)) {
    throw Unsupported(*lack);
  }
  const Session& shared = session(card);
  if (!shared.library) {
    return;
  }
  card.use();
  const CublasLt& library = *shared.library;
  const LtDescription it(library, product, shared.workspace.size);
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status = library.choose_algorithm(shared.handle, it.operation, it.first, it.second, it.result,
                                                         it.result, it.preference, 1, &best, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH ||
      (status == CUBLAS_STATUS_SUCCESS && found == 0)) {
    throw Unsupported("this cuBLASLt has no kernel for it on this card");
  }
  require_success(status);

  const std::uint32_t one = product.format == Format::kInt8 ? 1 : same_bits<std::uint32_t>(1.0F);
  by_library_ = [&card, &shared, &library, it, best, one](std::uint64_t a, std::uint64_t b, std::uint64_t c) {
    const std::uint32_t zero = 0;
    card.use();
    const cublasStatus_t queued = library.multiply(
        shared.handle, it.operation, &one, at<void>(b), it.first, at<void>(a), it.second, &zero, at<void>(c), it.result,
        at<void>(c), it.result, &best.algo, at<void>(shared.workspace.start), shared.workspace.size, card.stream());
    if (queued != CUBLAS_STATUS_SUCCESS) {
      card.time([] {});  // if a sticky error is behind it, only the driver says so
      require_success(queued);
    }
  };
}

void Matmul::operator()(std::uint64_t a, std::uint64_t b, std::uint64_t c, Engine engine) const {
  if (by_library_ && engine == Engine::kFastest) {
    by_library_(a, b, c);
    return;
  }
  const std::int64_t slab =
      PlainProduct::kSide * std::max(1L, kMostPlainTerms / (PlainProduct::kSide * product_.columns * product_.terms));
  for (std::int64_t row = 0; row < product_.rows; row += slab) {
    Product part = product_;
    part.rows = std::min(slab, product_.rows - row);
    card_->launch(
        PlainProduct{part, a + (row * part.terms * size_of(part.format)), b, c + (row * part.columns * sizeof(float))});
  }
}

}  // namespace rigcheck
