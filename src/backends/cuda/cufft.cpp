// Transforms through cuFFT. Its work area comes from our pool.
#include "backends/cuda/math_library.hpp"
#include "backends/math_libraries.hpp"
#include "runtime/counters.hpp"
#include "runtime/lru_cache.hpp"

namespace lockstep::cuda {
namespace {

using libraries::transform;

/// `cufftType`.
int type_code(const libraries::fourier_problem& problem) {
  const int narrow = problem.what == transform::from_real ? 0x2a : problem.what == transform::to_real ? 0x2c : 0x29;
  return problem.part == float64 ? narrow + 0x40 : narrow;
}

class fft_plan {
public:
  fft_plan(const math_library& fft, context& gpu)
      : gpu_(&gpu), set_work_area_(fft["SetWorkArea"]), execute_(fft["XtExec"]), destroy_(fft["Destroy"]) {
    fft["Create"](&handle_);
  }
  fft_plan(const fft_plan&) = delete;
  fft_plan& operator=(const fft_plan&) = delete;

  ~fft_plan() {
    try {
      const context::scope scope{*gpu_};
      gpu_->api.context_synchronize();  // queued work may still read the plan's tables
      destroy_.attempt(handle_);
    } catch (const device_error&) {  // NOLINT(*-empty-catch): the plan has gone with the context
    }
  }

  void fit(const math_library& fft, void* stream, libraries::fourier_problem problem) {
    std::int64_t* const lengths = problem.lengths.data();
    // Without these, cuFFT takes the arrays as dense and ignores strides and distances.
    std::int64_t* const stored = problem.inner > 1 ? lengths : nullptr;
    const std::int64_t distance = 1;
    fft["SetAutoAllocation"](handle_, 0);
    fft["MakePlanMany64"](handle_, static_cast<int>(problem.lengths.size()), lengths, stored, problem.inner, distance,
                          stored, problem.inner, distance, type_code(problem), problem.outer * problem.inner,
                          &work_bytes_);
    fft["SetStream"](handle_, stream);
  }

  [[nodiscard]] std::size_t work_bytes() const { return work_bytes_; }

  void run(void* from, void* to, void* work, int direction) const {
    const context::scope scope{*gpu_};
    if (work_bytes_ > 0) set_work_area_(handle_, work);
    execute_(handle_, from, to, direction);
    runtime::count(runtime::counter::launches);
  }

private:
  context* gpu_;
  math_function set_work_area_, execute_, destroy_;
  int handle_ = 0;
  std::size_t work_bytes_ = 0;
};

/// Roughly what a plan's tables take, which cuFFT does not report. A length with a prime factor above 127 goes through
/// Bluestein's convolution, whose filter is up to four times as long.
std::size_t estimated_bytes(const libraries::fourier_problem& problem) {
  std::size_t bytes = 2 << 20;
  for (const std::int64_t length : problem.lengths) {
    std::int64_t rest = length;
    for (int factor = 2; factor <= 127; ++factor)
      while (rest % factor == 0) rest /= factor;
    bytes += static_cast<std::size_t>(rest > 1 ? 5 * length : length) * 2 * itemsize(problem.part);
  }
  return bytes;
}

struct plan_cache
    : runtime::lru_cache<std::pair<runtime::device*, libraries::fourier_problem>, std::unique_ptr<fft_plan>> {
  plan_cache() : lru_cache(std::size_t{512} << 20) {}
};

/// Valid until the next call.
const fft_plan& plan_for(runtime::device& on, libraries::fourier_problem problem) {
  auto& plans = os::immortal<plan_cache>();
  if (problem.what == transform::inverse) problem.what = transform::forward;  // one plan serves both
  if (const auto* const known = plans.find({&on, problem})) return **known;

  const math_library& fft = math_library::get(math_library::name::fft, on);
  const context::scope scope{context_of(on)};
  auto made = std::make_unique<fft_plan>(fft, context_of(on));
  made->fit(fft, on.default_stream().native_handle(), problem);
  return *plans.insert({&on, problem}, std::move(made), estimated_bytes(problem));
}

}  // namespace

// Compiled graphs live long and may have any number of transforms, so only the cache owns plans. One that it has
// dropped is made again when it is run.
ir::prepared_routine prepare_transform(runtime::device& on, const libraries::fourier_problem& problem) {
  const std::size_t work_bytes = plan_for(on, problem).work_bytes();
  return {work_bytes, [&on, problem, work_bytes](const ir::routine_arguments& at) {
            const fft_plan& plan = plan_for(on, problem);
            if (plan.work_bytes() > work_bytes) throw internal_error("a cuFFT plan needs more scratch than before");
            plan.run(problem.what == transform::to_real ? at.results[0] : at.operands[0], at.results.back(), at.scratch,
                     libraries::is_forward(problem.what) ? -1 : 1);
          }};
}

}  // namespace lockstep::cuda
