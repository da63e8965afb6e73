#include "stress/cpu/onednn.hpp"

#include <dnnl.hpp>

#include "common/errors.hpp"

namespace rigcheck {
namespace {

using dnnl::memory;
using Type = memory::data_type;
using Layout = memory::format_tag;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

void execute(const dnnl::primitive& primitive, const std::unordered_map<int, memory>& arguments) {
  static dnnl::stream stream(engine());
  primitive.execute(stream, arguments);
  stream.wait();
}

void reorder(const memory& from, const memory& to) {
  execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

// Version 2 describes an operation in a step of its own. `hint` is empty, or the forward pass of a gradient.
template <class Primitive, class... Hint, class... Arguments>
Primitive::primitive_desc describe(const std::tuple<Hint...>& hint, const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  return typename Primitive::primitive_desc(engine(), arguments..., std::get<Hint>(hint)...);
#else
  return typename Primitive::primitive_desc(typename Primitive::desc(arguments...), engine(), std::get<Hint>(hint)...);
#endif
}

template <class Primitive>
PackedMatmul packed(const typename Primitive::primitive_desc& plan, const memory::desc& plain) {
  return {.packed_bytes = plan.weights_desc().get_size(),
          .pack = [=](void* from,
                      void* to) { reorder(memory(plain, engine(), from), memory(plan.weights_desc(), engine(), to)); },
          .multiply =
              [plan, product = Primitive(plan)](void* a, void* b, void* c) {
                execute(product, {{DNNL_ARG_SRC, memory(plan.src_desc(), engine(), a)},
                                  {DNNL_ARG_WEIGHTS, memory(plan.weights_desc(), engine(), b)},
                                  {DNNL_ARG_DST, memory(plan.dst_desc(), engine(), c)}});
              }};
}

bool has(dnnl::cpu_isa wanted) {
  const auto bits = static_cast<unsigned>(wanted);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

}  // namespace

void require_instructions(CpuPrecision precision, Isa cap) {
  using enum dnnl::cpu_isa;
  if (cap != Isa::kBest) {
    // It holds from the first call on; a worker has one cap for life.
    dnnl::set_max_cpu_isa(std::array{sse41, avx2, avx512_core_bf16}.at(static_cast<std::size_t>(cap)));
  }
  const std::string where = cap == Isa::kBest ? "this processor" : "this processor under isa: " + name_of(cap);
  if (precision == CpuPrecision::kBf16 && !has(avx512_core_bf16)) {
    throw Unsupported("no AVX-512 BF16 or AMX on " + where);
  }
  if (precision == CpuPrecision::kInt8 && !has(avx512_core_vnni) && !has(avx2_vnni)) {
    throw Unsupported("no VNNI or AMX on " + where);
  }
}

PackedMatmul plan_matmul(CpuPrecision precision, std::int64_t rows, std::int64_t columns, std::int64_t terms) {
  constexpr std::array<std::array<Type, 3>, 3> kTypes{
      {{Type::f32, Type::f32, Type::f32}, {Type::bf16, Type::bf16, Type::f32}, {Type::u8, Type::s8, Type::s32}}};
  const auto [a_type, b_type, c_type] = kTypes.at(static_cast<std::size_t>(precision));
  // Below AVX-512, the matmul primitive packs both operands again in every product. A 1x1 convolution is the same
  // product without that.
  if (precision == CpuPrecision::kFp32 && has(dnnl::cpu_isa::avx2) && !has(dnnl::cpu_isa::avx512_core)) {
    const memory::dims weights{columns, terms, 1, 1};
    return packed<dnnl::convolution_forward>(
        describe<dnnl::convolution_forward>(
            std::tuple(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
            memory::desc({1, terms, 1, rows}, a_type, Layout::nhwc), memory::desc(weights, b_type, Layout::any),
            memory::desc({1, columns, 1, rows}, c_type, Layout::nhwc), memory::dims{1, 1}, memory::dims{0, 0},
            memory::dims{0, 0}),
        memory::desc(weights, b_type, Layout::hwio));
  }
  return packed<dnnl::matmul>(describe<dnnl::matmul>(std::tuple(), memory::desc({rows, terms}, a_type, Layout::ab),
                                                     memory::desc({terms, columns}, b_type, Layout::any),
                                                     memory::desc({rows, columns}, c_type, Layout::ab)),
                              memory::desc({terms, columns}, b_type, Layout::ab));
}

std::vector<std::function<void()>> plan_convolution(const ConvShape& shape, const ConvBuffers& buffers) {
  const memory::desc in({shape.images, shape.channels, shape.size, shape.size}, Type::f32, Layout::nhwc);
  const memory::desc out({shape.images, shape.filters, shape.output_size(), shape.output_size()}, Type::f32,
                         Layout::nhwc);
  const memory::dims filter{shape.filters, shape.channels, shape.kernel, shape.kernel};
  const memory::desc plain(filter, Type::f32, Layout::ohwi);
  const memory::desc any(filter, Type::f32, Layout::any);
  const memory::dims strides{shape.stride, shape.stride};
  const memory::dims padding{shape.padding(), shape.padding()};
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;  // Winograd would not be exact

  const auto forward = describe<dnnl::convolution_forward>(std::tuple(), dnnl::prop_kind::forward_training, kDirect, in,
                                                           any, out, strides, padding, padding);
  const auto data =
      describe<dnnl::convolution_backward_data>(std::tuple(forward), kDirect, in, any, out, strides, padding, padding);
  const auto weights = describe<dnnl::convolution_backward_weights>(std::tuple(forward), kDirect, in, any, out, strides,
                                                                    padding, padding);

  const memory x(in, engine(), buffers.input);
  const memory w(plain, engine(), buffers.weights);
  const memory dy(out, engine(), buffers.output_gradient);
  // As in training, the weights go into each pass's own layout at every step.
  return {
      [=, pass = dnnl::convolution_forward(forward), packed = memory(forward.weights_desc(), engine())] {
        reorder(w, packed);
        execute(pass,
                {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, packed}, {DNNL_ARG_DST, memory(out, engine(), buffers.output)}});
      },
      [=, pass = dnnl::convolution_backward_data(data), packed = memory(data.weights_desc(), engine())] {
        reorder(w, packed);
        execute(pass, {{DNNL_ARG_DIFF_DST, dy},
                       {DNNL_ARG_WEIGHTS, packed},
                       {DNNL_ARG_DIFF_SRC, memory(in, engine(), buffers.input_gradient)}});
      },
      [=, pass = dnnl::convolution_backward_weights(weights), packed = memory(weights.diff_weights_desc(), engine())] {
        execute(pass, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_WEIGHTS, packed}});
        reorder(packed, memory(plain, engine(), buffers.weight_gradient));
      }};
}

}  // namespace rigcheck
