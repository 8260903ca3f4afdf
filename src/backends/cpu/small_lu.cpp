#include "backends/cpu/small_lu.hpp"

#include <complex>

namespace lockstep::cpu {
namespace {

using libraries::factorisation;
using std::int64_t;

template <class T>
void factorise(const libraries::factorisation_problem& problem, const libraries::matrix_places& at) {
  const int64_t n = problem.n;
  T* const a = reinterpret_cast<T*>(at.results[0]);
  auto* const pivots = reinterpret_cast<std::int32_t*>(at.results[1]);
  auto& status = *reinterpret_cast<std::int32_t*>(at.results[2]) = 0;
  const auto size = [](T x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
  for (int64_t k = 0; k < n; ++k) {
    T* const column = a + k * n;
    int64_t pivot = k;
    for (int64_t i = k + 1; i < n; ++i)
      if (size(column[i]) > size(column[pivot])) pivot = i;
    pivots[k] = static_cast<std::int32_t>(pivot + 1);
    for (int64_t j = 0; j < n; ++j) std::swap(a[j * n + k], a[j * n + pivot]);
    if (column[k] == T{}) {
      if (status == 0) status = static_cast<std::int32_t>(k + 1);
      continue;
    }
    for (int64_t i = k + 1; i < n; ++i) column[i] /= column[k];
    for (int64_t j = k + 1; j < n; ++j)
      for (int64_t i = k + 1; i < n; ++i) a[j * n + i] -= column[i] * a[j * n + k];
  }
}

template <class T>
void solve(const libraries::factorisation_problem& problem, const libraries::matrix_places& at) {
  const int64_t n = problem.m;
  const T* const a = reinterpret_cast<const T*>(at.operands[1]);
  const auto* const pivots = reinterpret_cast<const std::int32_t*>(at.operands[2]);
  for (int64_t side = 0; side < problem.n; ++side) {
    T* const x = reinterpret_cast<T*>(at.results[0]) + side * n;
    for (int64_t k = 0; k < n; ++k) std::swap(x[k], x[pivots[k] - 1]);
    for (int64_t k = 0; k < n; ++k)
      for (int64_t i = k + 1; i < n; ++i) x[i] -= a[k * n + i] * x[k];
    for (int64_t k = n - 1; k >= 0; --k) {
      x[k] /= a[k * n + k];
      for (int64_t i = 0; i < k; ++i) x[i] -= a[k * n + i] * x[k];
    }
  }
}

template <class T>
matrix_function function_for(factorisation what) {
  return what == factorisation::lu ? factorise<T> : solve<T>;
}

}  // namespace

matrix_function small_lu_for(const libraries::factorisation_problem& problem) {
  const bool is_lu = problem.what == factorisation::lu || problem.what == factorisation::lu_solve;
  if (!is_lu || problem.m > 12 || problem.n > 12) return nullptr;
  switch (problem.type) {
    case float32: return function_for<float>(problem.what);
    case float64: return function_for<double>(problem.what);
    case complex64: return function_for<std::complex<float>>(problem.what);
    default: return function_for<std::complex<double>>(problem.what);
  }
}

}  // namespace lockstep::cpu
