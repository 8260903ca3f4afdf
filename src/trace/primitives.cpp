#include "trace/primitives.hpp"

#include "ir/graph/shift.hpp"
#include "trace/axis_order.hpp"
#include "trace/checks.hpp"
#include "trace/loop_trace.hpp"
#include "trace/recorder.hpp"
#include "trace/stored_type.hpp"
#include "trace/tape.hpp"

#include <algorithm>

namespace lockstep::arrays {
namespace {

array record_check(const char* call, const array& holds, const array& witness, array_state* written,
                   fault_factory fault) {
  const recording lock;
  array_state &tested = state_of(call, holds), &shown = state_of(call, witness);
  runtime::device& on = *tested.device;
  const ir::layout* const shape = common_shape(call, tested.shape(), shown.shape());
  const std::shared_ptr<const pending_check> pending = make_check(on, written, std::move(fault));
  term terms[] = {term::of(tested, shape), term::of(shown, shape),
                  term::number(uint64, ir::to_word(pending->cell.get()))};
  terms[2].check = &pending;
  array result = record_in_order(call, on, {.code = ir::op::check, .type = bool_, .shape = shape}, terms,
                                 axis_order::of_operand(terms[0].view.layout));
  if (loop_trace* const loop = this_thread().innermost) loop->note_check(result);

  // If nothing else needs the check, the tape asks for this one element of it. All of a check is then made.
  array_state& made = state_of(call, result);
  if (made.now.pending != nullptr && made.now.pending->depth() == 0) {
    const term first{ir::source::input, bool_, {ir::dense_layout(lockstep::shape{})}, &made};
    static_cast<void>(
        made.now.pending->append({.code = ir::op::cast, .type = bool_, .shape = first.view.layout}, {&first, 1}));
  }
  return result;
}

}  // namespace

std::vector<array> call_routine(const char* call, ir::routine routine, std::span<const array> operands) {
  const recording lock;
  runtime::device& on = *state_of(call, operands[0]).device;
  std::vector<term> terms;
  terms.reserve(operands.size());
  for (const array& each : operands) terms.push_back(term::of(state_of(call, each)));
  if (routine.updates && !state_of(call, operands[0]).is_whole())
    throw internal_error("a routine can update only a whole storage");
  std::vector<array> results =
      scope_for(call, on, terms, false).append_routine(std::make_shared<const ir::routine>(std::move(routine)), terms);
  if (this_thread().postponing == 0) flush_if_shared(on);
  return results;
}

array dense(array a) { return laid_out(std::move(a), {}); }

array gather(const char* call, const array& origins, const array& offsets) {
  const recording lock;
  array_state &table = state_of(call, origins), &by = state_of(call, offsets);
  if (table.is_stored_as_another_type())
    return from_stored(table, gather(call, stored_elements(table), stored_offsets(table, offsets)));
  const ir::layout* const shape = common_shape(call, table.shape(), by.shape());
  const term terms[] = {term::of(table, shape), term::of(by, shape)};
  return record(call, *table.device, {.code = ir::op::gather, .type = table.type, .shape = shape}, terms);
}

array shifted(const char* call, const array& a, std::span<const axis_shift> shifts, ir::boundary rule,
              const shape& extents) {
  const recording lock;
  array_state& table = state_of(call, a);
  if (table.is_stored_as_another_type())
    return from_stored(table, shifted(call, stored_elements(table), shifts, rule, extents));
  const ir::layout* const result = extents == table.shape()->shape ? table.shape() : checked_shape(call, extents);
  constexpr std::int64_t longest_narrow_axis = 1 << 29;
  const dtype type = std::ranges::max(extents) < longest_narrow_axis ? offset_type(a) : int64;
  std::array<int, ir::max_rank> axes;  // NOLINT(*-member-init): one for each shift
  std::vector<term> terms;
  terms.reserve(1 + shifts.size());
  terms.push_back(term::of(table));
  for (const axis_shift& each : shifts) {
    axes[terms.size() - 1] = each.axis;
    ir::axis_list counting = result->axes();
    for (int axis = 0; axis < counting.size(); ++axis) counting[axis].stride = axis == each.axis ? 1 : 0;
    term positions{ir::source::index, type, {ir::intern(counting), -each.amount}};
    if (each.period > 0) {
      const term operands[] = {positions, term::number(type, ir::word_as(type, each.period))};
      positions = term::holding(record(call, *table.device, {ir::op::remainder, type, result}, operands), result);
    }
    terms.push_back(std::move(positions));
  }
  const ir::shift_layouts layouts =
      ir::layouts_for_shift(table.view.layout, std::span{axes}.first(shifts.size()), result);
  terms[0].view.layout = layouts.origins;
  const ir::attributes how{.shifted_axes = layouts.shifted_axes, .boundary = rule};
  return record(call, *table.device, {ir::op::shift, table.type, result, how}, terms);
}

dtype offset_type(const array& a) {
  const recorder_lock lock;
  return stored_size(state_of("take", a)) < 1 << 30 ? int32 : int64;
}

array check(const char* call, const array& holds, const array& witness, fault_factory fault) {
  return record_check(call, holds, witness, nullptr, std::move(fault));
}

array check_write(const char* call, const array& target, const array& holds, const array& witness,
                  fault_factory fault) {
  return record_check(call, holds, witness, &state_of(call, target).storage(), std::move(fault));
}

}  // namespace lockstep::arrays
