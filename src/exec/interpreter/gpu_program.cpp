#include "exec/interpreter/gpu_program.hpp"

#include "codegen/kernel.hpp"
#include "ir/graph/expansion.hpp"
#include "passes/cost_model.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::interpreter {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// One block has one multiprocessor, and an element costs some operations beside its arithmetic.
constexpr double operations_per_second = 1e11, handling = 12;
/// Offsets have 32 bits, and count the parts of complex numbers.
constexpr std::int64_t farthest_offset = 1 << 30;
constexpr std::size_t most_temporary_bytes = 16 << 20;

/// An operand, or where a result goes.
struct access {
  source from = source::node;
  dtype type = bool_;
  const ir::layout* layout = nullptr;  ///< null for a scalar, and for the results of a reduction
  int buffer = -1;
  ir::word address = 0;
};

/// Neighbouring axes as one, which is possible where the strides of all accesses allow it.
class joined_axis {
public:
  /// Takes axis `k`, which comes before those that it has.
  bool join(std::int64_t its_extent, int k, std::span<const access> accesses) {
    for (std::size_t a = 0; a < accesses.size(); ++a) {
      const std::int64_t stride = accesses[a].layout != nullptr ? accesses[a].layout->strides[k] : 0;
      if (extent == 1) strides[a] = stride;
      if (stride != strides[a] * extent) return false;
    }
    extent *= its_extent;
    return true;
  }

  std::int64_t extent = 1;
  std::array<std::int64_t, 1 + most_gpu_operands> strides{};
};

class translator {
public:
  translator(const ir::graph& tape, std::span<const ir::word> scalars, const compiler::values& inputs,
             const runtime::code_target& target, double most_seconds)
      : tape_(tape),
        scalars_(scalars),
        inputs_(inputs),
        speed_(target),
        seconds_left_(most_seconds),
        arena_(static_cast<int>(inputs.size())),
        values_(tape.place_count()) {
    for (int k = 0; k < arena_; ++k) values_[k].buffer = k;
    made_.new_buffers.push_back(1);
  }

  std::optional<gpu_program> run(int count) && {
    find_uses(count);
    made_.instructions.reserve(count + 1);
    made_.buffers.reserve(count);
    for (int id = 0; id < count && is_possible_; ++id) {
      if (value_of(id).uses == 0) continue;
      if (tape_.nodes[id].code == op::write) {
        write(id);
      } else if (value_of(id).may_stay_in_place && is_element_outside_arena(id)) {
        const access element = access_to(tape_.operands_of(id)[0]);
        value_of(id).buffer = element.buffer;
        value_of(id).offset = element.address;
      } else if (id + 1 < count && goes_straight_into_write(id)) {
        const operand& target = tape_.operands_of(id + 1)[0];
        compute(id, access_to(target));
        drop_operands(id);
        take_over(value_of(++id), value_of(target));
      } else {
        allocate_and_compute(id);
      }
      drop_operands(id);
    }
    for (const operand& each : tape_.outputs)
      if (is_possible_) add_output(each);
    return is_possible_ ? std::optional{std::move(made_)} : std::nullopt;
  }

private:
  struct value {
    int buffer = -1;
    int size_class = 0;  ///< in the arena: the logarithm of its room
    std::size_t offset = 0;
    int uses = 0;  ///< that are still to come
    int last_use = 0;
    bool is_output = false;
    bool may_stay_in_place = true;  ///< if it is a copy: nothing is written while it lives
  };

  value& value_of(const operand& array) { return values_[tape_.place_of(array)]; }
  value& value_of(int id) { return values_[tape_.place_of(id)]; }

  void find_uses(int count) {
    for (const operand& each : tape_.outputs)
      value_of(each) = {.uses = 1, .is_output = true, .may_stay_in_place = false};
    for (int id = count - 1, next_write = count; id >= 0; --id) {
      if (value_of(id).uses == 0) continue;
      if (value_of(id).last_use > next_write) value_of(id).may_stay_in_place = false;
      for (const operand& each : tape_.operands_of(id))
        if (each.is_array() && value_of(each).uses++ == 0) value_of(each).last_use = id;
      if (tape_.nodes[id].code != op::write) continue;
      next_write = id;
      value_of(tape_.operands_of(id)[0]).may_stay_in_place = false;
    }
  }

  void drop_operands(int id) {
    for (const operand& each : tape_.operands_of(id))
      if (each.is_array() && --value_of(each).uses == 0) release(value_of(each));
  }

  [[nodiscard]] bool is_copy(int id) const {
    return tape_.nodes[id].code == op::cast && tape_.operands_of(id)[0].type == tape_.nodes[id].type;
  }

  /// As `a[i, j]` is. Only in the arena is memory used again without a write.
  bool is_element_outside_arena(int id) {
    const operand& from = tape_.operands_of(id)[0];
    return is_copy(id) && tape_.nodes[id].shape->size == 1 && from.is_array() && value_of(from).buffer != arena_;
  }

  /// Whether a write may change the value's memory, if this many operands are left to read it.
  [[nodiscard]] bool may_overwrite(const value& old, int readers) const {
    return old.uses == readers && (old.buffer >= arena_ || inputs_[old.buffer].use_count() == 1);
  }

  static void take_over(value& next, value& old) {
    next.buffer = std::exchange(old.buffer, -1);
    next.size_class = old.size_class;
    next.offset = old.offset;
  }

  /// As in `a[i, j] -= b`, which is then one instruction.
  bool goes_straight_into_write(int id) {
    const ir::node& node = tape_.nodes[id];
    if (tape_.nodes[id + 1].code != op::write || value_of(id + 1).uses == 0 || !is_pointwise(node.code)) return false;
    const operand &target = tape_.operands_of(id + 1)[0], &content = tape_.operands_of(id + 1)[1];
    const value& old = value_of(target);
    if (content.from != source::node || content.id != id || value_of(id).uses != 1 ||
        !content.view.is_whole(node.shape) || old.buffer == arena_)
      return false;
    int readers = 1;
    for (const operand& each : tape_.operands_of(id)) {
      if (!each.is_array() || value_of(each).buffer != old.buffer) continue;
      const bool is_target = &value_of(each) == &old;
      if (node.shape->size > 1 && !(is_target && each.view == target.view)) return false;
      readers += is_target ? 1 : 0;
    }
    return may_overwrite(old, readers);
  }

  /// An output gets a buffer of its own, and all else a part of one, the arena.
  void allocate(value& made, std::size_t bytes) {
    if (made.is_output) {
      made.buffer = arena_ + static_cast<int>(made_.new_buffers.size());
      made.offset = 0;
      made_.new_buffers.push_back(bytes);
      return;
    }
    made.buffer = arena_;
    made.size_class = static_cast<int>(std::bit_width(std::max(bytes, itemsize(complex128)) - 1));
    if (std::vector<std::size_t>& spare = free_[made.size_class]; !spare.empty()) {
      made.offset = spare.back();
      spare.pop_back();
      return;
    }
    made.offset = arena_bytes_;
    arena_bytes_ += std::size_t{1} << made.size_class;
    made_.new_buffers[0] = arena_bytes_;
    is_possible_ = is_possible_ && arena_bytes_ <= most_temporary_bytes;
  }

  void release(const value& dead) {
    if (dead.buffer == arena_) free_[dead.size_class].push_back(dead.offset);
  }

  static access part_of(const value& whole, dtype type, const ir::view& view) {
    return {source::node, type, view.layout, whole.buffer, whole.offset + view.offset * itemsize(type)};
  }

  access access_to(const operand& each) {
    if (each.from == source::scalar) return {each.from, each.type, nullptr, -1, scalars_[each.id]};
    if (each.from == source::index) return {each.from, each.type, each.view.layout, -1, ir::to_word(each.view.offset)};
    return part_of(value_of(each), each.type, each.view);
  }

  void copy(const access& to, const access& from) { add(-1, *to.layout, std::array{to, from}); }

  /// Gives `to` new memory with the content of `from`.
  access copy_into(value& to, const access& from) {
    allocate(to, ir::value_type{from.type, from.layout}.bytes());
    const access dense = part_of(to, from.type, {from.layout->dense});
    copy(dense, from);
    return dense;
  }

  void compute(int id, const access& result) {
    const std::span<const operand> operands = tape_.operands_of(id);
    is_possible_ = is_possible_ && operands.size() <= most_gpu_operands;
    if (!is_possible_) return;
    std::array<access, 1 + most_gpu_operands> accesses{result};
    std::ranges::transform(operands, accesses.begin() + 1, [&](const operand& each) { return access_to(each); });
    add(is_copy(id) ? -1 : id, *tape_.space_of(id), std::span{accesses}.first(1 + operands.size()));
  }

  void allocate_and_compute(int id) {
    const ir::node& node = tape_.nodes[id];
    is_possible_ = is_pointwise(node.code) || is_reduction(node.code);
    if (!is_possible_) return;
    allocate(value_of(id), node.value().bytes());
    compute(id, part_of(value_of(id), node.type, {is_reduction(node.code) ? nullptr : node.shape}));
  }

  void write(int id) {
    const operand &target = tape_.operands_of(id)[0], &given = tape_.operands_of(id)[1];
    value &old = value_of(target), &next = value_of(id), temporary;
    const bool from_itself = given.from == target.from && given.id == target.id;
    const access content = from_itself ? copy_into(temporary, access_to(given)) : access_to(given);
    if (may_overwrite(old, from_itself ? 2 : 1))
      take_over(next, old);
    else
      copy_into(next, access_to(tape_.whole(target.from, target.id)));
    copy(part_of(next, target.type, target.view), content);
    release(temporary);
  }

  void add_output(const operand& each) {
    if (value_of(each).buffer == arena_) copy_into(value_of(each), access_to(each));
    made_.outputs.push_back(value_of(each).buffer);
  }

  /// Its place in the program's list.
  int opcode_for(int id, std::span<const access> accesses) {
    // A copy has the code of a write.
    std::uint64_t key = static_cast<std::uint8_t>(id < 0 ? op::write : tape_.nodes[id].code);
    for (const access& each : accesses)
      key = key << 12 | static_cast<unsigned>(each.type) << 3 | (static_cast<unsigned>(each.from) + 1);
    key |= std::uint64_t{accesses.size()} << 60;
    const auto known = std::ranges::find(made_.opcodes, key, &opcode::key);
    if (known != made_.opcodes.end()) return static_cast<int>(known - made_.opcodes.begin());

    opcode& added = made_.opcodes.emplace_back(opcode{key, accesses[0].type});
    for (const access& each : accesses.subspan(1)) added.operands.push_back({each.from, each.type});
    if (id >= 0 && is_reduction(tape_.nodes[id].code))
      added.reduction = &reduction_code_of(tape_, id);
    else if (id >= 0)
      added.pointwise = &ir::expand(tape_, id).body;
    element_seconds_.push_back((handling + (id < 0 ? 0 : speed_.element_operations(tape_, id))) /
                               operations_per_second);
    return static_cast<int>(made_.opcodes.size()) - 1;
  }

  /// Appends the instruction for node `id`, or for a copy if that is -1.
  void add(int id, const ir::layout& space, std::span<const access> accesses) {
    const bool reduces = id >= 0 && is_reduction(tape_.nodes[id].code);
    joined_axis rows, columns;
    for (int k = space.rank() - 1; k >= 0 && is_possible_; --k) {
      const std::int64_t extent = space.shape[k];
      if (extent == 1) continue;
      if (reduces)
        is_possible_ =
            ((tape_.nodes[id].attributes.reduced_axes >> k & 1U) != 0 ? columns : rows).join(extent, k, accesses);
      else
        is_possible_ = (rows.extent == 1 && columns.join(extent, k, accesses)) || rows.join(extent, k, accesses);
    }
    if (reduces) rows.strides[0] = 1;
    const std::int64_t terms =
        reduces ? compiler::power_of_two_above(compiler::divide_up(columns.extent, gpu_threads)) : 1;

    gpu_instruction& made = made_.instructions.emplace_back(
        gpu_instruction{opcode_for(id, accesses), static_cast<std::int32_t>(rows.extent),
                        static_cast<std::int32_t>(columns.extent), static_cast<std::int32_t>(terms)});
    std::ranges::fill(made_.buffers.emplace_back(), -1);
    for (std::size_t a = 0; a < accesses.size(); ++a) {
      const access& each = accesses[a];
      made.accesses[a] = {each.address, static_cast<std::int32_t>(rows.strides[a]),
                          static_cast<std::int32_t>(columns.strides[a])};
      made_.buffers.back()[a] = each.buffer;
      if (each.layout != nullptr && each.layout->high - each.layout->low >= farthest_offset) is_possible_ = false;
    }
    seconds_left_ -= gpu_instruction_seconds * static_cast<double>(reduces ? rows.extent : 1) +
                     element_seconds_[made.opcode] * static_cast<double>(space.size);
    is_possible_ = is_possible_ && terms <= most_terms_of_a_thread && seconds_left_ >= 0;
  }

  const ir::graph& tape_;
  std::span<const ir::word> scalars_;
  const compiler::values& inputs_;
  compiler::cost_model speed_;
  double seconds_left_;
  int arena_;  ///< its number as a buffer
  std::size_t arena_bytes_ = 0;
  std::array<std::vector<std::size_t>, 64> free_;  ///< the offsets in the arena, by size class
  std::vector<value> values_;                      ///< of the inputs, then the nodes
  std::vector<double> element_seconds_;            ///< of each opcode
  gpu_program made_;
  bool is_possible_ = true;
};

}  // namespace

std::optional<gpu_program> translate_for_gpu(const ir::graph& tape, int count, std::span<const ir::word> scalars,
                                             const compiler::values& inputs, const runtime::code_target& target,
                                             double most_seconds) {
  return translator{tape, scalars, inputs, target, most_seconds}.run(count);
}

}  // namespace lockstep::interpreter
