// Which kernel a matrix product goes to, and in what form.
#include <lockstep/array/joining.hpp>
#include <lockstep/array/products.hpp>

#include "numpy/alignment.hpp"
#include "numpy/linalg/support.hpp"
#include "passes/component_splitter.hpp"
#include "passes/cost_model.hpp"
#include "routines/library/library.hpp"

namespace lockstep::arrays::algebra {
namespace {

/// Along an axis this short, a library spends longer on moving the operands than on the terms.
constexpr std::int64_t short_side = 4;

bool has_few_terms(const array& a, dtype type) { return a.shape(-1) <= short_side && !ir::is_complex(type); }

/// Whether the product is long enough for a watchdog to end it, with room for a GPU that is slower than estimated.
bool is_too_long(const runtime::code_target& target, const ir::layout& result, std::int64_t depth, dtype type) {
  if (!target.watchdog) return false;
  const compiler::cost_model speed{target};
  const double operations = static_cast<double>(depth) * speed.weight_of(type) * (ir::is_complex(type) ? 4 : 1);
  return operations > 2 * speed.slice_operations(static_cast<double>(result.size));
}

/// The two have shapes (count, m, k) and (count, k, n). Under a watchdog, a long product is done in halves.
array run(const char* call, const ir::routine_kind::any& kernel, const array& a, const array& b) {
  const recording lock;
  const ir::layout* const result = checked_shape(call, {a.shape(0), a.shape(1), b.shape(2)});
  constexpr std::int64_t least_to_halve = 1 << 16;  // elements; smaller products do not fill a GPU
  if (result->size >= least_to_halve &&
      is_too_long(state_of(call, a).device->target(), *result, a.shape(2), a.dtype())) {
    const int axis = a.shape(0) > 1 ? 0 : a.shape(1) >= b.shape(2) ? 1 : 2;
    const auto part = [&](slice range) {
      return run(call, kernel, axis == 2 ? a : slice_along_axis(a, range, axis),
                 axis == 1 ? b : slice_along_axis(b, range, axis));
    };
    const std::int64_t half = result->shape[axis] / 2;
    return concatenate({part({0, half}), part({half, end})}, axis);
  }
  const double operations = static_cast<double>(result->size) * static_cast<double>(a.shape(2));
  const array operands[] = {a, b};
  return call_routine(call, {.kind = kernel, .results = {{a.dtype(), result}}, .operations = operations}, operands)[0];
}

/// Of a stack in which one matrix repeats, it changes only that one.
template <class Change>
array changed(const array& stack, Change change) {
  if (axes_of(stack)[0].stride != 0) return change(stack);
  const array one = change(stack(slice{0, 1}));
  return broadcast_to(one, {stack.shape(0), one.shape(1), one.shape(2)});
}

array in_type(const array& stack, dtype type) {
  return changed(stack, [&](const array& each) { return as_type(each, type); });
}

array for_blas(const array& stack, dtype type) {
  array typed = in_type(stack, type);
  const ir::axis_list by = axes_of(typed);
  const bool has_form =
      libraries::blas_matrix::of(by[1].extent, by[2].extent, {by[0].stride, by[1].stride, by[2].stride}).has_value();
  if (has_form && starts_aligned(typed, type)) return typed;
  return changed(typed, [](const array& each) { return copy(each); });
}

bool uses_library(const char* call, const array& a) {
  return get_math_mode() != math_mode::strict &&
         routines::uses_library(*state_of(call, a).device, libraries::family::blas);
}

/// As a real product of twice the depth and width: each term adds its real part of `a` first, and then its imaginary.
array fixed_order_complex(const char* call, const array& a, const array& b) {
  const array second = astype(arange(2, int32, a.device()), bool_);
  const auto interleaved = [&](const array& even, const array& odd) {
    return reshape(where(second, odd(ellipsis, newaxis), even(ellipsis, newaxis)), {even.shape(0), even.shape(1), -1});
  };
  const array a_parts = changed(a, [&](const array& x) { return interleaved(real(x), imag(x)); });
  const array b_parts = changed(b, [&](const array& x) {
    const array upper = interleaved(real(x), imag(x)), lower = interleaved(-imag(x), real(x));
    return reshape(where(second(all, newaxis), lower(all, all, newaxis), upper(all, all, newaxis)),
                   {x.shape(0), 2 * x.shape(1), -1});
  });
  const array parts = run(call, ir::routine_kind::matmul{}, a_parts, b_parts);
  return make_complex(parts(ellipsis, slice{0, end, 2}), parts(ellipsis, slice{1, end, 2}));
}

array product_of_stacks(const char* call, const array& a, const array& b, dtype type) {
  if (ir::is_inexact(type) && !has_few_terms(a, type) && uses_library(call, a))
    return run(call, ir::routine_kind::library_matmul{}, for_blas(a, type), for_blas(b, type));
  if (ir::is_complex(type)) return fixed_order_complex(call, in_type(a, type), in_type(b, type));
  // The low bits of a wrapped product depend neither on its sign nor on its width. Booleans are counted.
  const bool wide = ir::bytes_of(type) == 8 || a.shape(2) > UINT32_MAX;
  const dtype computed = ir::is_float(type) ? type : wide ? uint64 : uint32;
  return as_type(run(call, ir::routine_kind::matmul{}, in_type(a, computed), in_type(b, computed)), type);
}

/// The bits of the fixed-order kernel, from elementwise operations.
array fused_product(const array& a, const array& b) {
  array total = zeros({}, a.dtype(), a.device());
  for (std::int64_t k = 0; k < a.shape(-1); ++k) {
    const array x = a(ellipsis, slice{k, k + 1}), y = b(ellipsis, slice{k, k + 1}, all);
    total = ir::is_float(a.dtype()) ? fma(x, y, total) : x * y + total;
  }
  return dense(std::move(total));
}

/// One sum of products for each row or column of the result, of which there are few. They share a pass over the larger
/// operand, and fuse with whatever computes that.
array skinny_product(const array& a, const array& b) {
  const std::int64_t m = a.shape(-2), n = b.shape(-1);
  const bool by_columns = n <= m;
  const auto line = [&](std::int64_t k) {
    return by_columns ? sum_of_products(a, dense(b(ellipsis, newaxis, all, k)), -1)
                      : sum_of_products(dense(a(ellipsis, k, all, newaxis)), b, -2);
  };
  if (std::min(m, n) == 1) return expand_dims(dense(line(0)), by_columns ? -1 : -2);
  std::vector<array> lines;
  for (std::int64_t k = 0; k < std::min(m, n); ++k) lines.push_back(line(k));
  return dense(stack(lines, by_columns ? -1 : -2));
}

/// Whether it is a vector and one tall matrix with short rows, as in a linear fit. A library is several times as fast
/// at those as a reduction, unless that has so few terms that it becomes elementwise.
bool has_tall_matrix(const array& a, const array& b) {
  constexpr std::int64_t least_size = 1 << 16, longest_row = 63;
  const std::int64_t terms = a.shape(-1), results = std::max(a.shape(-2), b.shape(-1));
  const bool has_short_rows = (terms > compiler::component_axes::largest_vector && terms <= longest_row) ||
                              (results > short_side && results <= longest_row && terms > longest_row);
  return a.ndim() == 2 && b.ndim() == 2 && std::min(a.shape(0), b.shape(1)) == 1 && has_short_rows &&
         terms * results >= least_size;
}

/// Whether the product is better as fused sums: each element of the larger operand is used only a few times. In strict
/// mode, a product of floats keeps the order of our kernel.
bool is_skinny(const array& a, const array& b, std::int64_t results, dtype type) {
  const std::int64_t side = std::min(a.shape(-2), b.shape(-1));
  if (!ir::is_inexact(type)) return side == 1;
  if (get_math_mode() == math_mode::strict) return false;
  if (a.shape(-2) == 1 && b.shape(-1) == 1) return true;
  return ir::is_float(type) && side <= short_side && !has_tall_matrix(a, b) &&
         results <= short_side * std::max(a.size(), b.size()) / a.shape(-1);
}

array product_of_matrices(const char* call, const array& a, const array& b, dtype type) {
  const std::int64_t m = a.shape(-2), k = a.shape(-1), n = b.shape(-1);
  extents stack = joined(call, extents_of(a, 2), extents_of(b, 2)), result = stack;
  result.insert(result.end(), {m, n});
  if (k == 0 || product_of(result) == 0) return zeros(result, type, a.device());
  // A CPU's generated code puts its vectors along the rows, so many short ones are quicker in our kernel.
  const bool fuses_well =
      state_of(call, a).device->description().is_accelerator || n >= 16 || product_of(result) <= 256;
  if (has_few_terms(a, type) && fuses_well) return fused_product(as_type(a, type), dense(as_type(b, type)));
  if (!has_few_terms(a, type) && is_skinny(a, b, product_of(result), type))
    return skinny_product(as_type(a, type), as_type(b, type));

  // A whole stack times one matrix is one tall product.
  if (b.size() == k * n && state_of(call, a).view.layout->is_dense())
    return reshape(product_of_stacks(call, reshape(a, {1, -1, k}), reshape(b, {1, k, n}), type), result);
  const auto flattened = [&](const array& x) {
    extents full = stack;
    full.insert(full.end(), {x.shape(-2), x.shape(-1)});
    return reshape(broadcast_to(x, full), {-1, x.shape(-2), x.shape(-1)});
  };
  return reshape(product_of_stacks(call, flattened(a), flattened(b), type), result);
}

}  // namespace

array matrix_product(const char* call, const array& a, const array& b) {
  const recording lock;
  require_same_device(call, *state_of(call, a).device, *state_of(call, b).device);
  if (a.ndim() == 0 || b.ndim() == 0)
    fail<value_error>(call, "shapes {} and {}: a single number is no matrix; multiply by it with *",
                      to_string(a.shape()), to_string(b.shape()));
  const std::int64_t rows = b.shape(b.ndim() == 1 ? -1 : -2);
  if (a.shape(-1) != rows)
    fail<value_error>(call, "shapes {} and {} are not aligned: the first has {} columns, and the second {} rows",
                      to_string(a.shape()), to_string(b.shape()), a.shape(-1), rows);
  const dtype type = promote_types(a.dtype(), b.dtype());
  if (a.ndim() == 1 && b.ndim() == 1) return sum_of_products(as_type(a, type), as_type(b, type), 0);
  if (a.ndim() == 1) return product_of_matrices(call, a(newaxis), b, type)(ellipsis, 0, all);
  if (b.ndim() == 1) return product_of_matrices(call, a, b(all, newaxis), type)(ellipsis, 0);
  return product_of_matrices(call, a, b, type);
}

}  // namespace lockstep::arrays::algebra

lockstep::array lockstep::matmul(const array& a, const array& b) {
  return arrays::algebra::matrix_product("matmul", a, b);
}
