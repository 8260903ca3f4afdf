#include "array/primitives.hpp"

#include <lockstep/array/creation.hpp>

#include "array/checks.hpp"
#include "array/recorder.hpp"
#include "array/tape.hpp"
#include "array/trace.hpp"

namespace lockstep::arrays {

std::vector<array> call_routine(const char* call, ir::routine routine, std::span<const array> operands) {
  const recording lock;
  runtime::device& on = *state_of(call, operands[0]).device;
  std::vector<term> terms;
  for (const array& each : operands) terms.push_back(term::of(state_of(call, each)));
  if (routine.updates && !state_of(call, operands[0]).is_whole())
    throw internal_error("a routine can update only a whole storage");
  std::vector<array> results =
      scope_for(call, on, terms, false).append_routine(std::make_shared<const ir::routine>(std::move(routine)), terms);
  if (this_thread().postponing == 0) tape_for(on).flush_if_shared();
  return results;
}

array dense(array a) { return state_of("copy", a).view.walk->is_dense() ? std::move(a) : copy(std::move(a)); }

array gather(const char* call, const array& origins, const array& offsets, std::uint32_t note) {
  const recording lock;
  array_state &table = state_of(call, origins), &by = state_of(call, offsets);
  const ir::layout* const shape = common_shape(call, table.shape(), by.shape());
  const term terms[] = {term::of(table, shape), term::of(by, shape)};
  return record(call, *table.device, {.code = ir::op::gather, .type = table.type, .detail = note, .shape = shape},
                terms);
}

dtype offset_type(const array& a) {
  const recorder_lock lock;
  return state_of("take", a).storage().now.whole->size < 1 << 30 ? int32 : int64;
}

array check(const char* call, const array& holds, const array& witness, thrown when,
            std::function<std::exception_ptr(std::int64_t)> fault) {
  const recording lock;
  array_state &tested = state_of(call, holds), &shown = state_of(call, witness);
  const ir::layout* const shape = common_shape(call, tested.shape(), shown.shape());
  const auto pending =
      std::make_shared<const pending_check>(pending_check{make_fault_cell(*tested.device), when, std::move(fault)});
  term terms[] = {term::of(tested, shape), term::of(shown, shape),
                  term::number(uint64, ir::to_word(pending->cell.get()))};
  terms[2].check = &pending;
  array result = record(call, *tested.device, {.code = ir::op::check, .type = bool_, .shape = shape}, terms);
  if (trace* const loop = this_thread().innermost) loop->note_check(result);
  return result;
}

}  // namespace lockstep::arrays
