#include <gtest/gtest.h>

#include <cstdlib>

#include "stress/cpu/churn.hpp"

int main(int argc, char** argv) {
  // The churn kernel executes its own program again, which here is this one.
  if (argc == 5 && std::string_view(argv[2]) == "churn") {
    rigcheck::answer_churn(std::stoi(argv[3]), std::stoi(argv[4]));
    return 0;
  }
  setenv("RC_PARAMS", "seed=1", 0);  // NOLINT(concurrency-mt-unsafe): no thread runs yet
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
