find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(test_rig STATIC fakes/rig.cpp)
target_link_libraries(test_rig PUBLIC rigcheck_stress)

add_library(test_parsers STATIC fuzz/parsers.cpp fuzz/damage.cpp)
target_link_libraries(test_parsers PUBLIC rigcheck_reports)
target_compile_definitions(test_parsers PRIVATE RIGCHECK_STORED_RUNS="${CMAKE_CURRENT_SOURCE_DIR}/stored")
add_library(fuzz_main OBJECT fuzz/main.cpp)
target_link_libraries(fuzz_main PUBLIC test_parsers)
if(RIGCHECK_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_main)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE test_rig test_parsers GTest::gtest GTest::gmock rapidcheck)
target_compile_options(unit_tests PRIVATE -O1)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

# Several run at once, so one can starve another, and rigcheck rightly says so. Only that is tried again.
add_test(NAME system COMMAND /usr/bin/python3 -m pytest -q -n 4 -p no:cacheprovider --reruns 4 --only-rerun "was starved"
                             ${CMAKE_CURRENT_SOURCE_DIR}/system)
set_tests_properties(system PROPERTIES ENVIRONMENT "RIGCHECK_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")

if(NOT RIGCHECK_CUDA)
  return()
endif()

# Under the names that the real ones have, in a folder for LD_LIBRARY_PATH.
set_target_properties(rigcheck_common PROPERTIES POSITION_INDEPENDENT_CODE ON)
function(add_fake source name version)
  add_library(fake_${name} SHARED fakes/${source})
  target_link_libraries(fake_${name} PRIVATE rigcheck_common)
  target_include_directories(fake_${name} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_options(fake_${name} PRIVATE -O2 -fopenmp-simd -fno-sanitize=all)
  set_target_properties(fake_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY fakes)
endfunction()
add_fake(driver.cpp cuda 1)
add_fake(cublaslt.cpp cublasLt ${CUDAToolkit_VERSION_MAJOR})
add_fake(nvml.cpp nvidia-ml 1)

add_executable(card_check card/card_check.cpp)
target_link_libraries(card_check PRIVATE test_rig)

# The kernels' bodies, under the sanitizers, and what can be asked of NVIDIA's own files without a card.
file(GLOB gpu_unit_sources CONFIGURE_DEPENDS gpu/*.cpp)
add_executable(gpu_tests ${gpu_unit_sources})
target_link_libraries(gpu_tests PRIVATE rigcheck_stress GTest::gtest_main)
target_compile_options(gpu_tests PRIVATE -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(gpu_tests PRIVATE -fsanitize=address,undefined)
find_library(DRIVER_STUB cuda PATHS ${CUDAToolkit_LIBRARY_DIR}/stubs NO_DEFAULT_PATH)
target_compile_definitions(gpu_tests PRIVATE RIGCHECK_DRIVER_STUB="${DRIVER_STUB}")
find_path(NVML_INCLUDE_DIR nvml.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/tools/targets/x86_64-linux/include)
if(NVML_INCLUDE_DIR)
  target_include_directories(gpu_tests SYSTEM PRIVATE ${NVML_INCLUDE_DIR})
endif()
add_test(NAME gpu COMMAND gpu_tests --gtest_brief=1)
set_tests_properties(gpu PROPERTIES ENVIRONMENT "ASAN_OPTIONS=detect_leaks=0")
