#include "array/faults.hpp"

#include "array/recorder.hpp"
#include "runtime/fork.hpp"
#include "runtime/memory_pool.hpp"
#include "runtime/registry.hpp"

#include <algorithm>
#include <deque>

namespace lockstep::arrays {
namespace {

struct device_faults {
  std::shared_ptr<runtime::memory> cells;
  std::size_t cells_used = 0;
  std::deque<audit> audits;  ///< in the order of their flushes
  std::exception_ptr to_throw_once;

  void settle_due() {
    for (; !audits.empty() && audits.front().is_due(); audits.pop_front())
      if (std::exception_ptr fault = audits.front().settle(); !to_throw_once) to_throw_once = std::move(fault);
  }
};

device_faults& faults_of(runtime::device& on) {
  return runtime::immortal<std::map<runtime::device*, device_faults>>()[&on];
}

bool is_in_doubt(const std::shared_ptr<runtime::verdict>& verdict) {
  return verdict && (!verdict->settled || verdict->fault);
}

}  // namespace

std::shared_ptr<ir::fault_cell> make_fault_cell(runtime::device& on) {
  constexpr std::size_t cells_in_a_block = 4096;
  runtime::set_fault_hook([](runtime::device& waited_for) { throw_faults(waited_for, nullptr); });
  device_faults& faults = faults_of(on);
  if (!faults.cells || faults.cells_used == cells_in_a_block) {
    faults.cells = on.host_pool().allocate(cells_in_a_block * sizeof(ir::fault_cell));
    faults.cells_used = 0;
  }
  return {faults.cells, new (faults.cells->data() + faults.cells_used++ * sizeof(ir::fault_cell)) ir::fault_cell{}};
}

audit::audit(runtime::device& on, const ir::graph& graph, int count, const compiler::values& inputs,
             const check_list& checks)
    : device_(&on), count_(count) {
  faults_of(on).settle_due();
  if (checks.empty() && std::ranges::none_of(inputs, [](const auto& each) { return is_in_doubt(each->verdict); }))
    return;
  graph_ = graph;
  checks_ = checks;
  for (const auto& each : inputs) inputs_.push_back(each->verdict);
}

void audit::start(const compiler::values& results) && {
  const bool needed = graph_.size() > 0;
  for (const auto& each : results)
    each->verdict = needed ? outputs_.emplace_back(std::make_shared<runtime::verdict>()) : nullptr;
  if (!needed) return;
  if (!checks_.empty()) done_ = device_->default_stream().record();
  faults_of(*device_).audits.push_back(std::move(*this));
}

void audit::wait() const {
  if (done_) done_->wait_quietly();
}

std::exception_ptr audit::settle() const {
  for (const auto& each : outputs_) each->settled = true;
  const auto failed = [](const auto& entry) { return entry.second->cell->failed != 0; };
  if (std::ranges::none_of(checks_, failed) && std::ranges::none_of(inputs_, is_in_doubt)) return nullptr;

  std::exception_ptr once;
  std::vector<std::exception_ptr> faults(count_);
  const auto fault_of = [&](const ir::operand& each) -> std::exception_ptr {
    if (each.from == ir::source::node) return faults[each.id];
    if (each.from == ir::source::input) return inputs_[each.id] ? inputs_[each.id]->fault : nullptr;
    const auto entry = each.from == ir::source::scalar ? checks_.find(each.id) : checks_.end();
    if (entry == checks_.end() || !failed(*entry)) return nullptr;
    const pending_check& check = *entry->second;
    if (check.when == thrown::at_each_read) return check.fault(check.cell->witness);
    if (!once) once = check.fault(check.cell->witness);
    check.cell->failed = 0;  // a loop's later slices have the same cell
    return nullptr;
  };
  std::vector<bool> refuses(count_);  // the nodes from a scatter's failed check up to that scatter
  const auto is_refusal = [&](const ir::operand& each) {
    if (each.from != ir::source::scalar) return each.from == ir::source::node && refuses[each.id];
    const auto entry = checks_.find(each.id);
    return entry != checks_.end() && failed(*entry) && entry->second->when == thrown::once;
  };
  for (int id = 0; id < count_; ++id) {
    std::span<const ir::operand> operands = graph_.operands_of(id);
    refuses[id] = std::ranges::any_of(operands, is_refusal);
    // It has written nothing, so after `a[outside] += 1` the fault of the values is not one of `a`.
    if (refuses[id] && graph_.nodes[id].code == ir::op::routine) {
      operands = operands.first(1);
      refuses[id] = false;
    }
    for (const ir::operand& each : operands)
      if (std::exception_ptr fault = fault_of(each); !faults[id]) faults[id] = std::move(fault);
  }
  for (std::size_t k = 0; k < outputs_.size(); ++k) outputs_[k]->fault = fault_of(graph_.outputs[k]);
  return once;
}

void throw_faults(runtime::device& on, const runtime::memory* read) {
  const recorder_lock lock;
  device_faults& faults = faults_of(on);
  faults.settle_due();
  // The caller has waited for the work, but the event that follows it may be an instant behind.
  while (read != nullptr && read->verdict && !read->verdict->settled) {
    faults.audits.front().wait();
    faults.settle_due();
  }
  if (faults.to_throw_once) std::rethrow_exception(std::exchange(faults.to_throw_once, nullptr));
  if (read != nullptr && is_in_doubt(read->verdict)) std::rethrow_exception(read->verdict->fault);
}

}  // namespace lockstep::arrays
