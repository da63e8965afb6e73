#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/handles.hpp"
#include "stress/checks/exact.hpp"
#include "stress/workload.hpp"

namespace rigcheck {

// One set of inputs.
struct Draw {
  std::uint64_t seed = 0;
  bool exact = true;  // numbers are small integers, so that a checksum can prove a product; otherwise DenseFloats
};

// Something that gives the same bytes from the same inputs every time. Its inputs and output are one buffer each.
class Computation {
 public:
  Computation() = default;
  Computation(const Computation&) = delete;
  Computation& operator=(const Computation&) = delete;
  virtual ~Computation() = default;

  virtual void make_inputs(Draw draw) = 0;
  virtual Work compute() = 0;
  // Whether the output is right, by other means than compute() and without trusting the inputs.
  // Nothing if there are no such means. Another core must then give the same.
  [[nodiscard]] virtual std::optional<bool> output_is_right(Draw /*draw*/) const { return {}; }

  [[nodiscard]] std::span<std::byte> inputs() const { return inputs_; }
  [[nodiscard]] std::span<std::byte> output() const { return output_; }

 protected:
  void allocate(Bytes inputs, Bytes output);

 private:
  Mapping memory_;
  std::span<std::byte> inputs_;
  std::span<std::byte> output_;
};

// Runs the computations in turn, with new inputs about every second. Each result is compared with a reference that was
// first proved right, so a bad core cannot spoil it unnoticed. After a mismatch it works out whether the core, the
// inputs or the reference was wrong.
std::unique_ptr<Workload> repeat(Context& context, std::vector<std::unique_ptr<Computation>> computations);
std::unique_ptr<Workload> repeat(Context& context, std::unique_ptr<Computation> computation);

// u'·C·r for a row-major matrix (see stress/checks/exact.hpp); nothing if an element is not a whole number.
template <class Number>
std::optional<std::uint64_t> matrix_checksum(std::span<const Number> matrix, std::size_t columns) {
  std::uint64_t sum = 0;
  for (std::size_t index = 0; index < matrix.size(); ++index) {
    if constexpr (std::is_floating_point_v<Number>) {
      if (!is_whole(matrix[index])) {
        return {};
      }
    }
    sum += row_weight(index / columns) * column_weight(index % columns) *
           static_cast<std::uint64_t>(static_cast<std::int64_t>(matrix[index]));
  }
  return sum;
}

}  // namespace rigcheck
