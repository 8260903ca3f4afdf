// Views, joining, padding, matrices and grids. lockstep/_numpy/shapes.py and grids.py add NumPy's keywords.
#include <lockstep/array/choosing.hpp>
#include <lockstep/array/grids.hpp>
#include <lockstep/array/joining.hpp>
#include <lockstep/array/matrices.hpp>
#include <lockstep/array/padding.hpp>
#include <lockstep/array/searching.hpp>
#include <lockstep/array/views.hpp>

#include "binding.hpp"

namespace lockstep::python {
namespace {

using array_list = std::vector<array>;
using maybe_axis = std::optional<int>;

/// For a function that returns no view of them, so that a scalar needs no copy.
array_list values_of(const nb::list& parts) {
  array_list values;
  values.reserve(parts.size());
  for (const nb::handle each : parts) values.push_back(is_array(each) ? as_object(each.ptr())->value : to_array(each));
  return values;
}

void def_views(core_module& m) {
  m.def("moveaxis", moveaxis, "a"_a, "source"_a, "destination"_a, "A view with these axes moved to these places.");
  m.def("rollaxis", rollaxis, "a"_a, "axis"_a, "start"_a = 0, "A view with an axis moved to just before `start`.");
  m.def("swapaxes", swapaxes, "a"_a, "axis1"_a, "axis2"_a, "A view with two axes swapped.");
  m.def("matrix_transpose", matrix_transpose, "x"_a, "A view with the last two axes swapped.");
  m.def("expand_dims", expand_dims, "a"_a, "axis"_a = 0, "A view with axes of extent 1 at these positions.");
  m.def(
      "squeeze", [](const array& a, const axes& which) { return as_ndarray(squeeze(a, which)); }, "a"_a,
      "axis"_a = nb::none(), "A view without these axes, or without all, of extent 1.");
  m.def("flip", flip, "m"_a, "axis"_a = nb::none(), "A view that is reversed along these axes, or along all.");
  m.def("flipud", flipud, "m"_a, "A view that is reversed along the first axis.");
  m.def("fliplr", fliplr, "m"_a, "A view that is reversed along the second axis.");
  m.def("diagonal", diagonal, "a"_a, "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1,
        "A writable view of the elements [i, i + offset] of two axes, as a new last axis.");
  m.def("_rot90", rot90);
  m.def("_atleast", [](const array& a, int rank) {
    return rank == 1 ? atleast_1d(a) : rank == 2 ? atleast_2d(a) : atleast_3d(a);
  });
  m.def("_broadcast_shapes", broadcast_shapes);
  m.def("_broadcast_arrays", broadcast_arrays);
  m.def("_as_strided", as_strided);
  m.def("_sliding_window_view", sliding_window_view, "x"_a, "window_shape"_a, "axis"_a.none());
  m.def("_may_share_memory", may_share_memory);
  m.def("_shares_memory", shares_memory);
}

void def_joining(core_module& m) {
  m.def(
      "_concatenate", [](const nb::list& parts, maybe_axis axis) { return concatenate(values_of(parts), axis); },
      "arrays"_a, "axis"_a.none());
  m.def("_stack", [](const nb::list& parts, int axis) { return stack(values_of(parts), axis); });
  m.def("_vstack", [](const nb::list& parts) { return vstack(values_of(parts)); });
  m.def("_hstack", [](const nb::list& parts) { return hstack(values_of(parts)); });
  m.def("dstack", dstack, "tup"_a, "Joins along the third axis, after `atleast_3d`.");
  m.def("column_stack", column_stack, "tup"_a, "Joins vectors, or matrices, as columns.");
  m.def("append", append, "arr"_a, "values"_a, "axis"_a = nb::none(),
        "A copy with the values joined to its end. Without an axis, both count as flat.");
  m.def(
      "unstack", [](const array& a, int axis) { return tuple_of(unstack(a, axis)); }, "x"_a, nb::kw_only(),
      "axis"_a = 0, "A view of each slice along the axis.");
  m.def("_split", split);
  m.def("_array_split", array_split);
  m.def("_split_at", split_at);
  m.def("tile", tile, "A"_a, "reps"_a, "The whole array, so many times along each of the last axes.");
  m.def("resize", resize, "a"_a, "new_shape"_a, "The elements in C order, over and over until they fill the shape.");
  m.def(
      "_repeat",
      [](const array& a, nb::handle counts, maybe_axis axis) {
        const bool is_number = !is_array(counts) && nb::hasattr(counts, "__index__") && !nb::hasattr(counts, "__len__");
        return is_number ? repeat(a, to_shape(counts)[0], axis) : repeat(a, to_array(counts), axis);
      },
      "a"_a, "repeats"_a, "axis"_a.none());
  m.def("_insert_at", [](const array& a, std::int64_t position, const array& values, int axis) {
    return insert(a, position, values, axis);
  });
  m.def("_insert", [](const array& a, const array& positions, const array& values, int axis) {
    return insert(a, positions, values, axis);
  });
  m.def("_delete_range", [](const array& a, std::int64_t start, std::int64_t stop, std::int64_t step, int axis) {
    return delete_(a, slice{start, stop, step}, axis);
  });
  m.def("_delete", [](const array& a, const array& positions, int axis) { return delete_(a, positions, axis); });

  m.def("roll", roll, "a"_a, "shift"_a, "axis"_a = nb::none(),
        "The elements moved along the axes, and around their ends. Without an axis, the array counts as flat.");
  nb::enum_<pad_mode> modes(m, "_PadMode");
  for (int k = 0; const char* const name : {"constant", "edge", "reflect", "symmetric", "wrap", "reflect_odd",
                                            "symmetric_odd", "linear_ramp", "minimum", "maximum", "mean", "median"})
    modes.value(name, static_cast<pad_mode>(k++));
  // Each list has the entries for the two ends of each axis in turn.
  m.def("_pad", [](const array& a, const shape& widths, pad_mode mode, const std::vector<scalar>& values) {
    std::vector<both_ends<std::int64_t>> width_pairs;
    std::vector<both_ends<scalar>> value_pairs;
    for (std::size_t k = 1; k < widths.size(); k += 2) width_pairs.emplace_back(widths[k - 1], widths[k]);
    for (std::size_t k = 1; k < values.size(); k += 2) value_pairs.emplace_back(values[k - 1], values[k]);
    return as_ndarray(pad(a, width_pairs, mode, value_pairs));
  });
}

void def_matrices(core_module& m) {
  m.def("_eye", eye, "N"_a, "M"_a.none(), "k"_a, "dtype"_a, "device"_a.none());
  m.def("_tri", tri, "N"_a, "M"_a.none(), "k"_a, "dtype"_a, "device"_a.none());
  m.def("tril", tril, "m"_a, "k"_a = 0, "A copy with zeros above diagonal `k` of the last two axes.");
  m.def("triu", triu, "m"_a, "k"_a = 0, "A copy with zeros below diagonal `k` of the last two axes.");
  m.def("diag", diag, "v"_a, "k"_a = 0,
        "Of a matrix, a view of diagonal `k`; of a vector, a matrix that has it there.");
  m.def("diagflat", diagflat, "v"_a, "k"_a = 0, "A matrix that has the elements on diagonal `k`.");
  m.def("vander", vander, "x"_a, "N"_a = nb::none(), "increasing"_a = false,
        "The powers of a vector as columns, from N - 1 down to 0.");
  m.def(
      "fill_diagonal",
      [](nb::handle a, operand values, bool wrap) { fill_diagonal(to_target(a), std::move(values), wrap); }, "a"_a,
      "val"_a, "wrap"_a = false, "Writes the elements [i, i, ...], repeating the values as needed.");
}

void def_grids(core_module& m) {
  m.def("_meshgrid", [](const array_list& vectors, bool cartesian, bool sparse) {
    return meshgrid(vectors, cartesian ? grid_order::xy : grid_order::ij, sparse);
  });
  m.def("_indices", indices, "dimensions"_a, "dtype"_a, "device"_a.none());
  m.def("_geomspace", [](const array& start, const array& stop, std::int64_t count, bool endpoint) {
    return geomspace(start, stop, count, endpoint);
  });
  m.def("_unravel_index", unravel_index);
  m.def("_ravel_multi_index", [](const array_list& index, const shape& extents, const std::vector<std::string>& names) {
    std::vector<index_mode> modes;
    for (const std::string& name : names) modes.push_back(to_mode(name));
    return ravel_multi_index(index, extents, modes);
  });

  m.def(
      "choose",
      [](const array& index, nb::handle choices, nb::handle out, std::string_view mode) {
        const nb::tuple items = to_items(choices);
        return deliver(choose(index, to_list<operand>(items), to_mode(mode)), out);
      },
      "a"_a, "choices"_a, "out"_a = nb::none(), "mode"_a = "raise",
      "Each element is that of `choices[a]`. An index out of range raises when the result is read.");
  m.def(
      "select",
      [](const array_list& conditions, nb::handle choices, operand otherwise) {
        const nb::tuple items = to_items(choices);
        return select(conditions, to_list<operand>(items), std::move(otherwise));
      },
      "condlist"_a, "choicelist"_a, "default"_a = 0, "Each element is that of the first choice whose condition holds.");
  m.def(
      "putmask",
      [](nb::handle a, const array& mask, operand values) { putmask(to_target(a), mask, std::move(values)); }, "a"_a,
      "mask"_a, "values"_a, "Where the mask holds, flat element n becomes element n of the repeating values.");
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  def_views(m);
  def_joining(m);
  def_matrices(m);
  def_grids(m);
}

}  // namespace lockstep::python
