#include "numpy/linalg/fft_plans.hpp"

#include <lockstep/array/creation.hpp>

#include "os/fork.hpp"
#include "routines/fft/plan.hpp"
#include "runtime/lru_cache.hpp"
#include "runtime/registry.hpp"

namespace lockstep::arrays::algebra {
namespace {

using plan_key = std::tuple<runtime::device*, libraries::transform, dtype, std::int64_t>;

struct plan_cache : runtime::lru_cache<plan_key, fft_plan> {
  plan_cache() : lru_cache(std::size_t{256} << 20) {}
};

array uploaded(const routines::fft::table& factors, dtype part, device on) {
  if (part == float64) return asarray(factors, on);
  return asarray(std::vector<float>(factors.begin(), factors.end()), on);
}

}  // namespace

const fft_plan& fft_plan_for(runtime::device& on, libraries::transform what, dtype part, std::int64_t length) {
  auto& plans = os::immortal<plan_cache>();
  const plan_key key{&on, what, part, length};
  if (const fft_plan* const known = plans.find(key)) return *known;

  routines::fft::plan made = routines::fft::plan_for(what, length);
  array factors = uploaded(made.factors, part, runtime::handle_of(on));
  return plans.insert(key, {std::move(made.steps), std::move(factors)}, made.factors.size() * itemsize(part));
}

}  // namespace lockstep::arrays::algebra
