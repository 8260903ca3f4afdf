// The fixed-order product and FFT.
#include "routines/fft/plan.hpp"
#include "routines/matmul/matmul.hpp"
#include "routines/opencl/program.hpp"

#include <fmt/core.h>

namespace lockstep::routines {

using opencl::routine_kernel;

ir::prepared_routine fixed_order_on_opencl(runtime::device& on, math_mode mode, const libraries::product& problem) {
  const int square = problem.m > 32 && problem.n > 32 ? 4 : 1, side = 16 * square;
  const routine_kernel multiply{
      on,
      fmt::format("{}#define R {}\n#define MULTIPLY_ADD(a, b, c) {}", opencl::definitions_for(on, problem.type, mode),
                  square, ir::is_float(problem.type) ? "fma(a, b, c)" : "(a * b + c)"),
      {opencl::sources::matmul},
      "matmul"};
  const std::int64_t groups = problem.count * ((problem.m - 1) / side + 1) * ((problem.n - 1) / side + 1);
  return {.run = [=](const ir::routine_arguments& at) {
    const auto& [type, count, m, n, k, a, b] = problem;
    multiply.run(groups * routine_kernel::group, {at.operands[0], at.operands[1], at.results[0]},
                 {m, n, k, a.stack, a.row, a.column, b.stack, b.row, b.column});
  }};
}

ir::prepared_routine fft::prepare_on_opencl(runtime::device& on, math_mode mode, job work) {
  constexpr int largest_unrolled = 13;
  const bool narrow = work.part == float32;
  const std::string choices = fmt::format(
      "{}typedef {} Pair;\n#define ROOT_HALF 0.70710678118654752440{}\n#define MODULATION {}\n#define FOLDING {}\n"
      "#define LARGEST_RADIX {}\n#define FORM ",
      opencl::definitions_for(on, work.part, mode), narrow ? "float2" : "double2", narrow ? "f" : "", modulation,
      folding, largest_radix);
  std::vector<routine_kernel> kernels;
  for (const step& each : work.steps)
    kernels.push_back({on,
                       choices + std::to_string(each.form > largest_unrolled ? any_odd_radix : each.form),
                       {opencl::sources::fft},
                       "fft_step"});
  return {work.staging_bytes(), [=](const ir::routine_arguments& at) {
            const std::byte* from = at.operands[0];
            for (std::size_t k = 0; k < kernels.size(); ++k) {
              const step& now = work.steps[k];
              const std::int64_t threads = work.outer * now.items * work.inner;
              const ir::word scale = narrow ? ir::to_word(static_cast<float>(now.scale)) : ir::to_word(now.scale);
              kernels[k].run(threads, {at.operands[1], from, work.target_of(k, at)},
                             {work.inner, threads, now.form, now.direction, now.in_length, now.out_length, now.items,
                              now.span, now.table, now.roots, static_cast<std::int64_t>(scale)});
              from = work.target_of(k, at);
            }
          }};
}

}  // namespace lockstep::routines
