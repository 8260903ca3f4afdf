#include "codegen/cpu/stencil_source.hpp"

#include "ir/kernel/expand.hpp"

#include <algorithm>
#include <cstddef>

namespace lockstep::compiler::stencil {
namespace {

using ir::pointer;
using ir::prim;
using ir::value;

/// A plain row's loop is unrolled twice if its body has no more instructions than this.
constexpr int most_unrolled_cost = 24;

tap plane_of(const tap& each) { return {each.field, {each.by[z_axis], 0, 0}}; }

/// Of the `patch` at these bytes.
value member(pointer bytes, std::size_t offset, dtype type) {
  return (bytes + static_cast<int>(offset)).as(type).read_constant();
}

/// `in` has the place, and perhaps the lanes that want their element, which are seldom any.
value look_up(pointer table, std::span<const value> in) {
  if (!is_vector(in[0])) return table.read_constant(in[0]);
  const ir::place found = variable(broadcast(ir::constant(table.type(), 0)), "found");
  ir::when_rarely(any_lane(in[1]), [&] {
    const int lanes = ir::builder::current().module()->lanes;
    const pointer places = ir::local_array(in[0].type, lanes, "places");
    const pointer elements = ir::local_array(table.type(), lanes, "elements");
    places.write_vector(0, in[0]);
    for (const value lane : ir::range{.to = lanes, .unroll = 1}) elements[lane] = table.read_constant(places[lane]);
    found = elements.read_vector();
  });
  return found;
}

/// Reduces each `fan` neighbours in `fan` vectors, in one vector.
value reduce_vectors(const ir::program& combine, pointer from, int fan, int lanes) {
  if (fan == 1) return from.read_vector();
  const int half = fan / 2;
  const value a = reduce_vectors(combine, from, half, lanes);
  const value b = reduce_vectors(combine, from + half * lanes, half, lanes);
  return ir::call_inline(combine, std::array{even_lanes(a, b), odd_lanes(a, b)})[0];
}

void reduce_pieces(const array& log, dtype type, pointer at, int lanes) {
  const pointer planes = pointer_at(uint64, member(at, offsetof(patch, planes), uint64));
  const pointer to = pointer_at(type, planes.read_constant(1));
  const value pieces = member(at, offsetof(patch, all) + offsetof(patch::rectangle, right), int64);
  pointer from = pointer_at(type, planes.read_constant(0));
  for (int left = log.piece; left > 1; from = to) {
    const int fan = std::min(left, widest_fan);
    left /= fan;
    for (const value x : ir::range{0, pieces * left, lanes, 1})
      to.write_vector(x, reduce_vectors(log.combine, from + x * fan, fan, lanes));
  }
}

class stage_writer {
public:
  stage_writer(const step& work, const stage& of, pointer at)
      : work_(work), stage_(of), at_(at), planes_(planes_read(of)) {}

  /// Each row has a stretch that is not plain, and then perhaps a plain one and another that is not.
  void write(int lanes) const {
    const rectangle all = rectangle_at(offsetof(patch, all)), plain = rectangle_at(offsetof(patch, plain));
    const int unroll = stage_.plain.cost() <= most_unrolled_cost ? 2 : 1;
    for (const value y : ir::range{all.top, all.bottom}) {
      const ir::place from = variable(all.left, "from");
      const ir::place to = variable(select((y >= plain.top) & (y < plain.bottom), plain.left, all.right), "to");
      ir::forever([&] {
        for (const value x : ir::range{from, to, lanes, 1}) compute(stage_.anywhere, y, x);
        leave_unless(to != all.right);
        for (const value x : ir::range{plain.left, plain.right, lanes, unroll}) compute(stage_.plain, y, x);
        from = plain.right;
        to = all.right;
      });
    }
  }

private:
  struct rectangle {
    value top, bottom, left, right;
  };

  [[nodiscard]] rectangle rectangle_at(std::size_t offset) const {
    const auto side = [&](std::size_t within) { return member(at_, offset + within, int64); };
    return {side(offsetof(patch::rectangle, top)), side(offsetof(patch::rectangle, bottom)),
            side(offsetof(patch::rectangle, left)), side(offsetof(patch::rectangle, right))};
  }

  [[nodiscard]] pointer list(std::size_t offset, dtype element) const {
    return pointer_at(element, member(at_, offset, uint64));
  }

  [[nodiscard]] value word(int number) const { return list(offsetof(patch, words), uint64).read_constant(number); }

  [[nodiscard]] pointer row_of(std::size_t plane, int field, value y) const {
    const value address = list(offsetof(patch, planes), uint64).read_constant(static_cast<int>(plane));
    return pointer_at(work_.fields[field].type, address) + y * member(at_, offsetof(patch, pitch), int64);
  }

  [[nodiscard]] value read_argument(int number, dtype type, value y) const {
    switch (number) {
      case plane_argument: return member(at_, offsetof(patch, plane), int32);
      case row_argument: return list(offsetof(patch, rows), int32).read_constant(y);
      case iteration_argument: return member(at_, offsetof(patch, iteration), int32);
      default: return (list(offsetof(patch, words), uint64) + work_.word_of(number)).as(type).read_constant();
    }
  }

  /// One vector of cells.
  void compute(const ir::program& code, value y, value x) const {
    const auto access = [&](const ir::instruction& each, int, std::span<const value> in) {
      const auto k = static_cast<int>(each.immediate);
      if (each.code == prim::parameter && k == parity_parameter) return ir::lane_index(int32);
      if (each.code == prim::parameter) return list(offsetof(patch, columns), int32).read_vector(x);
      if (each.code == prim::argument) return read_argument(k, each.type, y);
      if (each.code == prim::table && k == 0)
        return (pointer_at(uint64, word(work_.table_word())) + in[0]).as(each.type).read_constant();
      if (each.code == prim::table) return look_up(pointer_at(each.type, word(work_.single_word(k - 1))), in);
      const tap& from = stage_.taps[k];
      const std::size_t plane = std::ranges::find(planes_, plane_of(from)) - planes_.begin();
      return (row_of(plane, from.field, y + from.by[y_axis]) + x).read_vector(from.by[x_axis]);
    };
    const std::vector<value> results = ir::expand(code, 1, access)[0];
    for (std::size_t k = 0; k < results.size(); ++k)
      row_of(planes_.size() + k, stage_.results[k], y).write_vector(x, results[k]);
  }

  const step& work_;
  const stage& stage_;
  pointer at_;
  std::vector<tap> planes_;
};

}  // namespace

std::vector<tap> planes_read(const stage& of) {
  std::vector<tap> planes;
  for (const tap& each : of.taps)
    if (std::ranges::find(planes, plane_of(each)) == planes.end()) planes.push_back(plane_of(each));
  return planes;
}

int lane_bytes_of(const step& work) {
  int bytes = ir::bytes_of(int32);
  for (const stage& each : work.stages) bytes = std::max(bytes, ir::widest_lane(each.anywhere));
  for (const array& each : work.logs)
    if (each.piece > 1) bytes = std::max(bytes, ir::widest_lane(each.combine));
  return bytes;
}

ir::kernel_module write_simd_kernel(const step& work, int lanes) {
  ir::kernel_module module{lanes, lane_bytes_of(work)};
  const auto stages = static_cast<int>(work.stages.size());
  for (int k = 0; k < stages; ++k) {
    ir::procedure_builder one{module, "stage" + std::to_string(k), ir::linkage::outlined};
    stage_writer{work, work.stages[k], one.pointer_parameter(uint8, "patch")}.write(lanes);
    one.finish();
  }
  ir::procedure_builder entry{module, "lockstep_run"};
  const pointer at = entry.pointer_parameter(uint8, "patch");
  const value wanted = member(at, offsetof(patch, stage), int32);
  for (int k = 0; k < stages; ++k) when(wanted == k, [&] { ir::invoke_procedure(k, {at.address}); });
  for (int k = stages; const array& each : work.logs) {
    if (each.piece > 1) when(wanted == k, [&] { reduce_pieces(each, work.fields[each.field].type, at, lanes); });
    ++k;
  }
  entry.finish();
  return module;
}

}  // namespace lockstep::compiler::stencil
