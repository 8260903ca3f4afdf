#include "routines/library/library.hpp"

#include "routines/matmul/matmul.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::routines {
namespace {

runtime::device& host_device() { return runtime::find_device("cpu", "a factorisation"); }

/// Copies the operands to the CPU, factorises there, and copies the results back. It says so once, and a run waits.
ir::prepared_routine factorise_on_cpu(const call_site& site, const libraries::factorisation_problem& problem) {
  runtime::warn_once(
      fmt::format("{} has no library for factorisations, so their matrices go to the CPU and back", site.device.id()));
  runtime::device& host = host_device();
  const std::size_t operands = site.operands.size(), results = site.results.size();
  return {.run = [=, &host, &stream = site.device.default_stream(),
                  there = host.math_libraries()->prepare(host, problem)](const ir::routine_arguments& at) {
    std::vector<std::shared_ptr<runtime::memory>> held;
    const auto allocate = [&](std::int64_t bytes) { return held.emplace_back(host.allocate(bytes))->data(); };
    libraries::matrix_places copies;
    for (std::size_t k = 0; k < results; ++k) copies.results[k] = allocate(problem.count * problem.result_bytes[k]);
    for (std::size_t k = 0; k < operands; ++k)
      copies.operands[k] = k == 0 ? copies.results[0] : allocate(problem.count * problem.operand_bytes[k]);
    std::byte* const scratch = allocate(static_cast<std::int64_t>(there.scratch_bytes));

    host.default_stream().synchronize();  // the pool's memory may have had another use
    for (std::size_t k = 0; k < operands; ++k)
      stream.download(copies.operands[k], at.operands[k], problem.count * problem.operand_bytes[k]);
    there.run({std::span{copies.operands}.first(operands), std::span{copies.results}.first(results), scratch});
    host.default_stream().synchronize();
    for (std::size_t k = 0; k < results; ++k)
      stream.upload(at.results[k], copies.results[k], problem.count * problem.result_bytes[k]);
  }};
}

}  // namespace

bool uses_library(runtime::device& on, libraries::family needed) {
  libraries::provider* const own = on.math_libraries();
  return own != nullptr && own->opens(on, needed);
}

void require_library(runtime::device& on, ir::factorisation needed) {
  runtime::device& where = on.math_libraries() != nullptr ? on : host_device();
  where.math_libraries()->require(where, needed);
}

ir::prepared_routine call_library(const call_site& site, const kind::library_matmul& /*asked*/) {
  return site.device.math_libraries()->prepare(site.device, product_at(site));
}

ir::prepared_routine call_library(const call_site& site, const kind::library_fft& asked) {
  const libraries::fourier_problem problem{asked.what, ir::part_type(site.operands[0].type), asked.outer, asked.inner,
                                           asked.lengths};
  return site.device.math_libraries()->prepare(site.device, problem);
}

ir::prepared_routine call_library(const call_site& site, const kind::factorise& asked) {
  const auto [type, a] = site.operands[0];
  const std::int64_t m = a->shape[a->rank() - 1], n = a->shape[a->rank() - 2];
  libraries::factorisation_problem problem{asked.what, type, a->size / (m * n), m, n, asked.vectors};
  const auto for_one_matrix = [&](ir::value_type each) {
    return static_cast<std::int64_t>(each.bytes()) / problem.count;
  };
  std::ranges::transform(site.operands, problem.operand_bytes.begin(), for_one_matrix);
  std::ranges::transform(site.results, problem.result_bytes.begin(), for_one_matrix);
  libraries::provider* const own = site.device.math_libraries();
  return own != nullptr ? own->prepare(site.device, problem) : factorise_on_cpu(site, problem);
}

}  // namespace lockstep::routines
