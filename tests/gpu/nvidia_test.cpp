// What NVIDIA's own headers and libraries can confirm without a card.
#include <gtest/gtest.h>

#include <cstddef>

#include "probes/nvml_api.hpp"
#include "stress/gpu/cuda/cublaslt.hpp"
#include "stress/gpu/cuda/driver.hpp"

#if __has_include(<nvml.h>)
#include <nvml.h>
#endif

namespace rigcheck {
namespace {

TEST(CublasLt, TheRealLibraryAcceptsEveryDescription) {
  const auto library = find_cublaslt(CUDA_VERSION / 1000);
  if (!library) {
    GTEST_SKIP() << "cuBLASLt is not installed";
  }
  for (const Format format :
       {Format::kFp32, Format::kTf32, Format::kFp16, Format::kBf16, Format::kFp8, Format::kInt8}) {
    const LtDescription description(*library, {.format = format, .rows = 4096, .columns = 2048, .terms = 1024}, 32_MiB);
    std::int8_t fast = 1;
    std::size_t written = 0;
    require_success(
        library->library.require<decltype(cublasLtMatmulDescGetAttribute)>("cublasLtMatmulDescGetAttribute")(
            description.operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast, sizeof fast, &written));
    EXPECT_EQ(fast, 0);
    EXPECT_NE(library->set_operation(description.operation, CUBLASLT_MATMUL_DESC_TRANSA, &fast, sizeof fast),
              CUBLAS_STATUS_SUCCESS)
        << "the library does not check sizes, so this test proves little";
  }
}

TEST(Driver, NvidiasStubExportsEveryFunction) {
  const Library stub(RIGCHECK_DRIVER_STUB);
  if (!stub) {
    GTEST_SKIP() << "the toolkit has no stub driver";
  }
  EXPECT_EQ(Driver{stub}.init(0), CUDA_ERROR_STUB_LIBRARY);
}

#if __has_include(<nvml.h>)
using namespace nvml;

// NVIDIA's types, in the terms of probes/nvml_api.hpp.
template <class Type>
struct Ours {
  using Is = std::conditional_t<std::is_enum_v<Type> && sizeof(Type) == sizeof(Enum), Enum, Type>;
};
template <class Type>
struct Ours<Type*> {
  using Is = Ours<Type>::Is*;
};
template <>
struct Ours<nvmlDevice_t> {
  using Is = Device;
};
template <>
struct Ours<nvmlEventSet_t> {
  using Is = EventSet;
};
template <>
struct Ours<nvmlEventData_t> {
  using Is = EventData;
};
template <class Result, class... Arguments>
struct Ours<Result(Arguments...)> {
  using Is = Ours<Result>::Is(typename Ours<Arguments>::Is...);
};

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // their successors are missing from older drivers
TEST(Nvml, OurDeclarationsAreThoseOfItsHeader) {
#define RIGCHECK_COMPARE(name, ...) static_assert(std::is_same_v<Ours<decltype(::name)>::Is, Enum(__VA_ARGS__)>);
  RIGCHECK_NVML_FUNCTIONS(RIGCHECK_COMPARE)
  static_assert(sizeof(EventData) == sizeof(nvmlEventData_t) &&
                offsetof(EventData, data) == offsetof(nvmlEventData_t, eventData));
  EXPECT_EQ((std::vector<Wide>{kSuccess, kGpuIsLost, kCoreSensor, kSlowdown, kSmClock, kMemoryClock, kCorrected,
                               kUncorrected, kSinceDriverLoad, kXidEvent}),
            (std::vector<Wide>{NVML_SUCCESS, NVML_ERROR_GPU_IS_LOST, NVML_TEMPERATURE_GPU,
                               NVML_TEMPERATURE_THRESHOLD_SLOWDOWN, NVML_CLOCK_SM, NVML_CLOCK_MEM,
                               NVML_MEMORY_ERROR_TYPE_CORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED, NVML_VOLATILE_ECC,
                               nvmlEventTypeXidCriticalError}));
}
#else
TEST(Nvml, OurDeclarationsAreThoseOfItsHeader) { GTEST_SKIP() << "nvml.h is not installed"; }
#endif

}  // namespace
}  // namespace rigcheck
