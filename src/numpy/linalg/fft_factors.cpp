#include "numpy/linalg/fft_factors.hpp"

#include <lockstep/array/creation.hpp>

#include "os/fork.hpp"
#include "routines/fft/plan.hpp"
#include "runtime/lru_cache.hpp"
#include "runtime/registry.hpp"

namespace lockstep::arrays::algebra {
namespace {

using table_key = std::tuple<runtime::device*, ir::transform, dtype, std::int64_t>;

struct table_cache : runtime::lru_cache<table_key, array> {
  table_cache() : lru_cache(std::size_t{256} << 20) {}
};

array uploaded(const routines::fft::table& factors, dtype part, device on) {
  if (part == float64) return asarray(factors, on);
  return asarray(std::vector<float>(factors.begin(), factors.end()), on);
}

}  // namespace

const array& fft_factors(runtime::device& on, ir::transform what, dtype part, std::int64_t length) {
  auto& tables = os::immortal<table_cache>();
  const table_key key{&on, what, part, length};
  if (const array* const known = tables.find(key)) return *known;

  const routines::fft::table made = routines::fft::factors_for(what, length);
  return tables.insert(key, uploaded(made, part, runtime::handle_of(on)), made.size() * itemsize(part));
}

}  // namespace lockstep::arrays::algebra
