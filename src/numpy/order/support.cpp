#include "numpy/order/support.hpp"

#include "trace/recorder.hpp"

namespace lockstep::arrays {

std::vector<array> run_routine(const char* call, ir::routine routine, std::vector<array> operands,
                               std::initializer_list<result_kind> results) {
  const recording lock;
  for (array& each : operands) {
    require_same_device(call, *state_of(call, operands[0]).device, *state_of(call, each).device);
    each = dense(std::move(each));
  }
  for (const result_kind& each : results) routine.results.push_back({each.type, checked_shape(call, each.extents)});
  return call_routine(call, std::move(routine), operands);
}

void require_vector(const char* call, const char* name, const array& a) {
  if (a.ndim() != 1)
    fail<value_error>(call, "{} must have one axis, but has shape {}; see ls::ravel", name, to_string(a.shape()));
}

void refuse_complex(const char* call, const array& a) {
  if (ir::is_complex(a.dtype()))
    fail<type_error>(call, "complex numbers have no place on a line; take ls::real of them");
}

array pick(const char* call, array vector, const array& positions) {
  if (positions.size() == 0) return empty_like(positions, vector.dtype());
  return gather(call, dense(std::move(vector))[0], positions);
}

array pick_in_rows(const char* call, array rows, const array& positions) {
  return gather(call, dense(std::move(rows))(ellipsis, slice{0, 1}), positions);
}

array slices_at(const char* call, const array& a, int axis, const array& positions) {
  const shape extents = with_extent(a, axis, positions.size());
  if (a.size() == 0 || positions.size() == 0) return empty(extents, a.dtype(), a.device());
  return gather(call, slice_along_axis(a, {0, 1}, axis), along(positions * strides_of(a)[axis], axis, a.ndim()));
}

array provided(const char* call, const array& holds, std::string_view problem, const array& value) {
  const auto fault = [message = fmt::format("ls::{}: {}", call, problem)](std::int64_t) {
    return std::make_exception_ptr(value_error(message));
  };
  return where(check(call, holds, zeros_like(holds, int32), fault), value, false);
}

}  // namespace lockstep::arrays
