#include "routines/fft/fft.hpp"

#include "routines/fft/plan.hpp"
#include "routines/opencl/program.hpp"
#include "runtime/fork.hpp"

#include <bit>
#include <map>

namespace lockstep::routines {
namespace {

libraries::fourier_problem problem_at(const ir::routine_site& site) {
  const std::vector<std::int64_t>& numbers = site.asked.parameters;
  return {.what = static_cast<libraries::transform>(numbers[0]),
          .part = ir::part_type(site.operands[0].type),
          .outer = numbers[1],
          .inner = numbers[2],
          .lengths = {numbers.begin() + 4, numbers.end()}};
}

/// Steps and tables for single lines. It starts afresh when it is full.
class plan_cache {
public:
  const fft::job& get(runtime::device& on, libraries::transform what, dtype part, std::int64_t length) {
    const key wanted{&on, what, part, length};
    if (const auto known = jobs_.find(wanted); known != jobs_.end()) return known->second;
    if (bytes_ > most_bytes || jobs_.size() >= most_plans) *this = {};

    fft::plan made = fft::plan_for(what, length);
    const std::vector<float> narrow(made.factors.begin(), part == float32 ? made.factors.end() : made.factors.begin());
    const std::size_t bytes = made.factors.size() * itemsize(part);
    std::shared_ptr<runtime::memory> factors = on.allocate(bytes);
    on.default_stream().upload(factors->data(),
                               part == float32 ? static_cast<const void*>(narrow.data()) : made.factors.data(), bytes);
    bytes_ += bytes;
    return jobs_[wanted] = {part, 1, 1, std::move(made.steps), std::move(factors)};
  }

private:
  using key = std::tuple<runtime::device*, libraries::transform, dtype, std::int64_t>;
  static constexpr std::size_t most_bytes = std::size_t{512} << 20, most_plans = 256;

  std::map<key, fft::job> jobs_;
  std::size_t bytes_ = 0;
};

}  // namespace

std::vector<std::int64_t> parameters_of(const libraries::fourier_problem& problem, double scale) {
  std::vector<std::int64_t> numbers{static_cast<std::int64_t>(problem.what), problem.outer, problem.inner,
                                    std::bit_cast<std::int64_t>(scale)};
  for (const std::int64_t length : problem.lengths) numbers.push_back(length);
  return numbers;
}

ir::prepared_routine library_fft(const ir::routine_site& site) { return cuda::prepare(site.device, problem_at(site)); }

ir::prepared_routine fixed_order_fft(const ir::routine_site& site) {
  const libraries::fourier_problem problem = problem_at(site);
  fft::job work = runtime::immortal<plan_cache>().get(site.device, problem.what, problem.part, problem.lengths[0]);
  work.outer = problem.outer;
  work.inner = problem.inner;
  work.steps.back().scale = std::bit_cast<double>(site.asked.parameters[3]);
  if (opencl::is_opencl(site.device)) return fft::prepare_on_opencl(site.device, site.mode, std::move(work));
  return site.device.description().is_accelerator ? fft::prepare_on_gpu(site.device, std::move(work))
                                                  : fft::prepare_on_host(site.device, std::move(work));
}

}  // namespace lockstep::routines
