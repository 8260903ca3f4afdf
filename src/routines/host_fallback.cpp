#include "routines/host_fallback.hpp"

#include "runtime/diagnostics.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::routines {

ir::prepared_routine factorise_on_cpu(const ir::routine_site& site, const libraries::factorisation_problem& problem) {
  runtime::warn_once(
      fmt::format("{} has no library for factorisations, so their matrices go to the CPU and back", site.device.id()));
  runtime::device& host = runtime::find_device("cpu", "a factorisation");
  const std::size_t operands = site.operands.size(), results = site.asked.results.size();
  return {.run = [=, &host, &stream = site.device.default_stream(),
                  there = cpu::prepare(host, problem)](const ir::routine_arguments& at) {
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

}  // namespace lockstep::routines
