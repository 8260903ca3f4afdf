// The fixed-order FFT on a GPU: a launch for each step, and a thread for each item of each line.
#include "routines/fft/fft.hpp"
#include "routines/fft/plan.hpp"
#include "routines/opencl/program.hpp"

#include <fmt/core.h>

namespace lockstep::routines::fft {
namespace {

constexpr int block_threads = 256;

struct parameters {
  const std::byte *factors, *from;
  std::byte* to;
  std::int64_t inner, threads;
  step now;
};

/// Expects steps.hpp, the types T and Index, and FORM.
constexpr std::string_view kernel_text = R"(
using namespace lockstep::routines::fft;

struct alignas(2 * sizeof(T)) complex { T x, y; };
LS_FN complex operator+(complex a, complex b) { return {a.x + b.x, a.y + b.y}; }
LS_FN complex operator-(complex a, complex b) { return {a.x - b.x, a.y - b.y}; }
LS_FN complex operator*(complex a, T b) { return {a.x * b, a.y * b}; }
LS_FN complex operator*(complex a, complex b) { return {a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y}; }
LS_FN complex turned(complex a, T sign) { return {a.y * -sign, a.x * sign}; }
LS_FN complex conj(complex a) { return {a.x, -a.y}; }
LS_FN complex real_part(complex a) { return {a.x, 0}; }

struct line {
  typedef T real;
  typedef complex number;
  const complex *from, *factors, *own_roots;
  complex* to;
  Index stride;
  LS_FN complex in(Index j) const { return from[j * stride]; }
  LS_FN complex mirrored(Index j) const { return in(j); }
  LS_FN void out(Index j, complex value) const { to[j * stride] = value; }
  LS_FN complex factor(Index i) const { return factors[i]; }
  LS_FN const T* roots() const { return &own_roots->x; }
};

struct parameters { const complex *factors, *from; complex* to; long long inner, threads; step now; };

extern "C" __global__ void __launch_bounds__(256) fft_step(const parameters p) {
  const Index thread = (Index)blockIdx.x * 256 + threadIdx.x, inner = p.inner, items = p.now.items;
  if (thread >= (Index)p.threads) return;
  const Index i = thread % inner, j = thread / inner % items, block = thread / inner / items;
  const line own{p.from + (block * (Index)p.now.in_length * inner + i), p.factors + p.now.table, p.factors + p.now.roots,
                 p.to + (block * (Index)p.now.out_length * inner + i), inner};
  run_item<FORM>(p.now, own, j, j % (Index)p.now.span);
}
)";

void* kernel_for(runtime::device& on, const job& work, int form) {
  constexpr int largest_unrolled = 13;
  const std::string source = fmt::format(
      "#define LS_FN __device__ __forceinline__\ntypedef {} T;\ntypedef {} Index;\nconstexpr int FORM = {};\n{}{}",
      work.part == float32 ? "float" : "double",
      work.outer * (work.longest() + 1) * work.inner <= INT32_MAX ? "unsigned" : "long long",
      form > largest_unrolled ? any_odd_radix : form, steps_text, kernel_text);
  return on.compile(source, math_mode::strict)->function("fft_step");
}

ir::prepared_routine prepare_on_gpu(runtime::device& on, job work) {
  std::vector<void*> kernels;
  for (const step& each : work.steps) kernels.push_back(kernel_for(on, work, each.form));
  return {
      work.staging_bytes(), [work, kernels, &on](const ir::routine_arguments& at) {
        const std::byte* from = at.operands[0];
        for (std::size_t k = 0; k < kernels.size(); ++k) {
          const parameters given{
              at.operands[1], from, work.target_of(k, at), work.inner, work.outer * work.steps[k].items * work.inner,
              work.steps[k]};
          on.default_stream().launch(kernels[k], (given.threads + block_threads - 1) / block_threads, block_threads,
                                     std::as_bytes(std::span{&given, 1}));
          from = given.to;
        }
      }};
}

}  // namespace
}  // namespace lockstep::routines::fft

lockstep::ir::prepared_routine lockstep::routines::fft_on_gpu(const call_site& site, const kind::fft& asked) {
  if (opencl::is_opencl(site.device)) return fft::prepare_on_opencl(site.device, site.mode, {site, asked});
  return fft::prepare_on_gpu(site.device, {site, asked});
}
