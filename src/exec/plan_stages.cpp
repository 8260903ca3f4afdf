#include "exec/plan_stages.hpp"

#include <algorithm>

namespace lockstep::compiler {

step step_of_stages(std::vector<stage> stages, std::int64_t rows, planner& owner) {
  step made;
  launch kernel{};
  std::vector<task> tasks;
  for (stage& each : stages) {
    // A later stage may still read what an earlier one could overwrite, and other rows may be at any stage.
    const auto is_still_read = [&](int slot) {
      const auto scatters = [&](const stage& other) { return std::ranges::count(other.scattered_reads, slot) > 0; };
      return &each != &stages.back() || std::ranges::any_of(stages, scatters);
    };
    for (allocation& result : each.allocations) {
      std::erase_if(result.donatable, is_still_read);
      made.allocations.push_back(std::move(result));
    }
    kernel.addresses.insert(kernel.addresses.end(), each.written.addresses.begin(), each.written.addresses.end());
    for (const int id : each.written.scalars)
      kernel.scalars.push_back(id >= 0 ? id : ~(~id + static_cast<int>(kernel.constants.size())));
    kernel.constants.insert(kernel.constants.end(), each.constants.begin(), each.constants.end());
    kernel.reads_table = kernel.reads_table || each.written.work.code.count(ir::prim::table) > 0;
    tasks.push_back(std::move(each.written.work));
  }
  const bool is_gpu = owner.target().model == runtime::execution_model::simt;
  kernel.how = (is_gpu ? schedule_simt_stages : schedule_simd_stages)(std::move(tasks), rows, owner.target());
  kernel.entry = owner.entry_for(*kernel.how);
  made.kernel = std::move(kernel);
  return made;
}

}  // namespace lockstep::compiler
