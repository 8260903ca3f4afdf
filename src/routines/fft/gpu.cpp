// The fixed-order FFT on a GPU, with a launch for each step.
#include "routines/fft/fft.hpp"
#include "routines/fft/plan.hpp"
#include "routines/gpu/source.hpp"

namespace lockstep::routines {
namespace {

gpu::kernel kernel_for(const call_site& site, const fft::plan& work, i64 form) {
  constexpr int largest_unrolled = 13;
  gpu::source source = gpu::source::computing(site, work.part);
  source.define_as("Number", work.part == float32 ? "f32_pair" : "f64_pair");
  source.define_type("Index", work.outer * (work.longest() + 1) * work.inner <= INT32_MAX ? uint32 : int64);
  source.define("FORM", form > largest_unrolled ? fft::any_odd_radix : form);
  const gpu::job_layout layout{offsetof(fft::fft_job, inner), sizeof(fft::fft_job)};
  return source.compile("routines/fft/kernels.h", layout, math_mode::strict)["run_step"];
}

}  // namespace

ir::prepared_routine fft_on_gpu(const call_site& site, const kind::fft& asked) {
  const fft::plan work{site, asked};
  std::vector<gpu::kernel> kernels;
  for (const fft::fft_step& each : work.steps) kernels.push_back(kernel_for(site, work, each.form));
  return {work.staging_bytes(), [work, kernels](const ir::routine_arguments& given) {
            const void* from = given.operands[0];
            for (std::size_t k = 0; k < kernels.size(); ++k) {
              const i64 threads = work.outer * work.steps[k].items * work.inner;
              const fft::fft_job job{given.operands[1], from,    work.target_of(k, given),
                                     work.inner,        threads, ir::word_as(work.part, work.scale_of(k)),
                                     work.steps[k]};
              kernels[k].run_threads(threads, job);
              from = job.to;
            }
          }};
}

}  // namespace lockstep::routines
