#include "codegen/cpu/source.hpp"

#include "codegen/partial.hpp"

#include <algorithm>
#include <map>

namespace lockstep::compiler {
namespace {

using ir::pointer;
using ir::prim;
using ir::value;
using ir::when;

constexpr int cache_line_bytes = 64;

/// What the feeder gives for one vector of an access.
struct feed {
  pointer data;
  value mode;
  value first;  ///< the number of its first element in the group

  [[nodiscard]] value is(feed_mode wanted) const { return mode == static_cast<int>(wanted); }
  /// In `listed` mode, the element of one lane.
  [[nodiscard]] pointer listed(value lane) const { return pointer_at(data.type(), data.as(uint64)[first + lane]); }
};

/// Writes the loads and stores of accesses that move.
class moving_accesses {
public:
  explicit moving_accesses(ir::kernel_module& module) : module_(module), lanes_(module.lanes) {}

  value load(const feed& from, value offset) {
    const ir::place found = variable(broadcast(ir::constant(from.data.type(), 0)), "found");
    if (is_vector(offset)) {
      gather(found, from, offset);
      return found;
    }
    const auto from_list = [&] {
      const pointer each = ir::local_array(from.data.type(), lanes_, "lanes");
      for (const value lane : ir::range{.to = lanes_}) each[lane] = from.listed(lane)[offset];
      found = each.read_vector();
    };
    when(
        from.is(feed_mode::contiguous), [&] { found = (from.data + from.first).read_vector(offset); },
        [&] { when(from.is(feed_mode::repeated), [&] { found = from.data[offset]; }, from_list); });
    return found;
  }

  void store(const feed& to, value offset, value content) const {
    const auto to_list = [&] {
      const pointer each = ir::local_array(to.data.type(), lanes_, "lanes");
      each.write_vector(0, content);
      for (const value lane : ir::range{.to = lanes_}) to.listed(lane)[offset] = each[lane];
    };
    when(
        to.is(feed_mode::contiguous), [&] { (to.data + to.first).write_vector(offset, content); },
        [&] { when(to.is(feed_mode::repeated), [&] { to.data[offset] = first_lane(content); }, to_list); });
  }

private:
  /// The lanes of a roll or a pad lie side by side, except at its seams. Others go through memory, which is quicker
  /// than taking vectors apart in registers.
  void gather(const ir::place& found, const feed& from, value offsets) {
    const value is_repeated = from.is(feed_mode::repeated), is_listed = from.is(feed_mode::listed);
    const value spread = ir::lane_index(offsets.type) * convert(offsets.type, is_repeated);
    const value are_apart = any_lane(offsets - first_lane(offsets) != spread);
    const value first = select(is_repeated, 0, from.first);
    const auto one_by_one = [&] {
      const pointer each = ir::local_array(from.data.type(), lanes_, "lanes");
      const pointer at = ir::local_array(offsets.type, lanes_, "offsets");
      at.write_vector(0, offsets);
      // The list has an address for each element.
      const value skipped = select(is_listed, from.first * ir::bytes_of(uint64), first * ir::bytes_of(each.type()));
      const pointer data = (from.data.as(uint8) + skipped).as(each.type());
      ir::invoke_procedure(gatherer(each.type(), at.type()), {each.address, at.address, data.address, from.mode});
      found = each.read_vector();
    };
    when(are_apart | is_listed, one_by_one, [&] { found = (from.data + first).read_vector(first_lane(offsets)); });
  }

  /// The number of the procedure that gathers lane by lane, for these types.
  int gatherer(dtype element, dtype offset) {
    if (const auto known = gatherers_.find({element, offset}); known != gatherers_.end()) return known->second;
    ir::procedure_builder made{module_, "gather" + std::to_string(gatherers_.size()), ir::linkage::outlined};
    const pointer found = made.pointer_parameter(element, "found", ir::memory_space::local);
    const pointer at = made.pointer_parameter(offset, "offsets", ir::memory_space::local);
    const feed from{made.pointer_parameter(element, "data"), made.parameter(int64, "mode"), ir::constant(int32, 0)};
    const auto gather_from = [&](ir::range lanes, const std::function<pointer(value)>& origin) {
      for (const value lane : lanes) found[lane] = origin(lane)[at[lane]];
    };
    when(from.is(feed_mode::repeated), [&] { gather_from(ir::unrolled(lanes_), [&](value) { return from.data; }); });
    when(from.is(feed_mode::contiguous), [&] { gather_from({.to = lanes_}, [&](value k) { return from.data + k; }); });
    when(from.is(feed_mode::listed), [&] { gather_from({.to = lanes_}, [&](value k) { return from.listed(k); }); });
    return gatherers_[{element, offset}] = made.finish();
  }

  ir::kernel_module& module_;
  int lanes_;
  std::map<std::pair<dtype, dtype>, int> gatherers_;
};

/// Writes a reduction's tree. Its stack works as a binary counter: a level holds a subtree if that bit of the number of
/// groups or rows is set.
class reduction_writer {
public:
  reduction_writer(const kernel& code, const simd_variant& variant, value stack)
      : code_(code), variant_(variant), stack_(stack) {
    // The stack's traffic bounds the speed, so it holds only the parts that are read again. Finishing makes the others.
    std::vector<bool> is_read(code.parts(), !has_shortcut());
    for (const ir::instruction& each : code.shortcut.code)
      if (each.code == prim::parameter) is_read[each.immediate % code.parts()] = true;
    for (int part = 0; part < code.parts(); ++part)
      if (is_read[part]) saved_parts_.push_back(part);
    slot_bytes_ = static_cast<int>(saved_parts_.size()) * variant.vector_bytes;
    level_bytes_ = slot_bytes_ * slots_per_level(variant);
  }

  /// Adds a group to the `done` on the stack. Only its first `valid` elements count.
  void push_group(std::vector<partial> leaves, value done, value valid) const {
    const value is_partial = valid < variant_.group();
    const partial_place total{identity_of(code_), "total"};
    const auto fold_exactly = [&] {
      total.set(join_tree(padded(leaves, is_partial, valid), [&](auto& a, auto& b, int) { return fold(a, b); }));
    };
    if (has_shortcut()) {
      // One test serves the whole tree of a group.
      value holds = ir::constant(bool_, 1);
      total.set(join_tree(leaves, [&](auto& a, auto& b, int) { return shortcut(evens(a, b), odds(a, b), holds); }));
      ir::when_rarely(is_partial | any_lane(!holds), fold_exactly);
    } else {
      fold_exactly();
    }
    const value slot = carry(done, stack_, [&](value full) { total.set(fold(load(full), total.get())); });
    save(slot, total.get());
  }

  /// Adds some vectors of a row to the `done` rows on the stack, from vector `first` of the strip on.
  void push_row(const std::vector<partial>& leaves, value done, value first) const {
    std::vector<partial_place> totals;
    for (const partial& each : leaves) totals.emplace_back(each, "total");
    const value slot = carry(done, slot_at(first * slot_bytes_), [&](value full) {
      for (int k = 0; k < variant_.unroll; ++k) totals[k].set(join(load(full + k * slot_bytes_), totals[k].get()));
    });
    for (int k = 0; k < variant_.unroll; ++k) save(slot + k * slot_bytes_, totals[k].get());
  }

  void finish_rows(pointer results, value done) const {
    const partial_place total{identity_of(code_), "total"};
    for_each_level(done, [&](value level, value is_full) {
      const partial_place left{total.get(), "left"}, right{identity_of(code_), "right"};
      when(is_full, [&] {
        right.set(left.get());
        left.set(load(slot_at(level * level_bytes_)));
      });
      total.set(fold(left.get(), right.get()));
    });
    for ([[maybe_unused]] const value halving : ir::range{.to = std::countr_zero<unsigned>(variant_.lanes)})
      total.set(fold(total.get(), identity_of(code_)));
    const partial parts = total.get();
    for (int k = 0; k < code_.parts(); ++k) pointer_at(parts[k].type, results[k])[0] = first_lane(parts[k]);
  }

  void finish_columns(pointer results, value done, value vectors) const {
    for (const value vector : ir::range{.to = vectors}) {
      const partial_place total{identity_of(code_), "total"};
      for_each_level(done, [&](value level, value is_full) {
        when(is_full,
             [&] { total.set(join(load(slot_at(level * level_bytes_ + vector * slot_bytes_)), total.get())); });
      });
      const partial parts = total.get();
      for (int k = 0; k < code_.parts(); ++k)
        pointer_at(parts[k].type, results.read_constant(k)).write_vector(vector * variant_.lanes, parts[k]);
    }
  }

private:
  [[nodiscard]] bool has_shortcut() const { return !code_.shortcut.results.empty(); }

  /// Clears the lanes of `holds` in which the result is not that of `combine`.
  [[nodiscard]] partial shortcut(const partial& a, const partial& b, value& holds) const {
    partial results = combine(code_.shortcut, a, b);
    holds = holds & results.back();
    results.pop_back();
    return results;
  }

  [[nodiscard]] partial join(const partial& a, const partial& b) const {
    if (!has_shortcut()) return combine(code_.combine, a, b);
    value holds = ir::constant(bool_, 1);
    const partial_place joined{shortcut(a, b, holds), "joined"};
    ir::when_rarely(any_lane(!holds), [&] { joined.set(combine(code_.combine, a, b)); });
    return joined.get();
  }

  [[nodiscard]] partial evens(const partial& a, const partial& b) const {
    return for_each_part(code_, [&](int part) { return even_lanes(a[part], b[part]); });
  }
  [[nodiscard]] partial odds(const partial& a, const partial& b) const {
    return for_each_part(code_, [&](int part) { return odd_lanes(a[part], b[part]); });
  }
  /// A vector holds partial results of neighbouring ranges. Folding two vectors halves their number.
  [[nodiscard]] partial fold(const partial& a, const partial& b) const { return join(evens(a, b), odds(a, b)); }

  [[nodiscard]] std::vector<partial> padded(std::vector<partial> leaves, value is_partial, value valid) const {
    const dtype number = ir::unsigned_type(variant_.lane_bytes);  // a group has at most 256 elements
    std::vector<partial_place> places;
    for (const partial& each : leaves) places.emplace_back(each, "leaf");
    ir::when_rarely(is_partial, [&] {
      for (int k = 0; k < variant_.unroll; ++k) {
        const value counts = ir::lane_index(number) + k * variant_.lanes < convert(number, valid);
        places[k].set(choose(counts, leaves[k], identity_of(code_)));
      }
    });
    std::ranges::transform(places, leaves.begin(), &partial_place::get);
    return leaves;
  }

  /// Calls `merge` with the slot in each level that adding 1 to `done` empties, and returns the slot that it fills.
  [[nodiscard]] value carry(value done, value first_slot, const std::function<void(value)>& merge) const {
    const ir::place bits = variable(done, "bits"), slot = variable(first_slot, "slot");
    ir::forever([&] {
      leave_unless((bits & 1) != 0);
      merge(slot);
      bits = bits >> 1;
      slot = slot + level_bytes_;
    });
    return slot;
  }

  /// Up to the highest that is full.
  static void for_each_level(value done, const std::function<void(value level, value is_full)>& visit) {
    const ir::place level = variable(ir::constant(int64, 0), "level");
    ir::forever([&] {
      const value bits = done >> level;
      leave_unless(bits != 0);
      visit(level, (bits & 1) != 0);
      level = level + 1;
    });
  }

  [[nodiscard]] value slot_at(value bytes) const { return stack_ + convert(uint64, bytes); }

  /// Of saved part number `k`.
  [[nodiscard]] pointer address_of(value slot, int k) const {
    return (pointer_at(uint8, slot) + k * variant_.vector_bytes).as(code_.part_type(saved_parts_[k]));
  }

  [[nodiscard]] partial load(value slot) const {
    partial parts = identity_of(code_);
    for (int k = 0; k < std::ssize(saved_parts_); ++k) parts[saved_parts_[k]] = address_of(slot, k).read_vector();
    return parts;
  }

  void save(value slot, const partial& parts) const {
    for (int k = 0; k < std::ssize(saved_parts_); ++k) address_of(slot, k).write_vector(0, parts[saved_parts_[k]]);
  }

  const kernel& code_;
  const simd_variant& variant_;
  value stack_;                   ///< its address
  int slot_bytes_, level_bytes_;  ///< a slot holds one partial result, and is known by its address
  std::vector<int> saved_parts_;
};

/// Expands the kernel's body for one group, and returns its results for each vector.
std::vector<partial> compute(const kernel& code, const simd_variant& variant, std::span<const feed> feeds,
                             pointer words, moving_accesses& moving) {
  const bool may_stream = code.count(prim::loop) == 0;
  return expand(code.body, variant.unroll, [&](const ir::instruction& each, int copy, std::span<const value> in) {
    const auto k = static_cast<int>(each.immediate);
    if (each.code == prim::argument) return (words + (k + 1)).as(each.type).read_constant();
    if (each.code == prim::table)
      return (pointer_at(uint64, words.read_constant()) + in[0]).as(each.type).read_constant();
    const feed at{feeds[k].data, feeds[k].mode, ir::constant(int32, copy * variant.lanes)};
    if (each.code == prim::load) return at.data.read_vector(at.first);
    if (each.code == prim::load_at) return moving.load(at, in[0]);
    const auto store = [&] { at.data.write_vector(at.first, in[0]); };
    if (each.code == prim::store_at)
      moving.store(at, in[1], in[0]);
    else if (may_stream)
      when(at.is(feed_mode::streamed), [&] { at.data.stream_vector(at.first, in[0]); }, store);
    else
      store();
    return value{};
  });
}

/// Those of a `simd_run`.
struct run_parameters {
  pointer data, modes, aheads, words;
  value groups, done, extra, stack;
};

void write_groups(const kernel& code, const simd_variant& variant, const run_parameters& given,
                  moving_accesses& moving) {
  const auto [data, modes, aheads, words, groups, done, extra, stack] = given;
  const reduction_writer reduction{code, variant, stack};
  std::vector<ir::place> addresses;
  for (int k = 0; k < std::ssize(code.accesses); ++k) addresses.push_back(variable(data.read_constant(k), "address"));
  for (const value group : ir::range{.to = groups}) {
    std::vector<feed> feeds;
    for (int k = 0; k < std::ssize(code.accesses); ++k) {
      const access& each = code.accesses[k];
      feeds.push_back({pointer_at(each.type, addresses[k]), modes.read_constant(k), {}});
      // The hardware's own prefetcher stops at each page.
      if (!is_plain_load(each) || code.count(prim::loop) > 0) continue;
      for (int line = 0; line < variant.group() * ir::bytes_of(each.type); line += cache_line_bytes)
        prefetch(feeds[k].data.as(uint8) + aheads.read_constant(k) + line);
    }
    const std::vector<partial> leaves = compute(code, variant, feeds, words, moving);
    if (variant.shape == form::rows) reduction.push_group(leaves, done + group, extra - group * variant.group());
    if (variant.shape == form::columns) reduction.push_row(leaves, done, extra + group * variant.unroll);
    for (std::size_t k = 0; k < feeds.size(); ++k) {
      value step = ir::constant(uint64, variant.group() * ir::bytes_of(code.accesses[k].type));
      if (code.accesses[k].moves)
        step = select(feeds[k].is(feed_mode::listed), variant.group() * ir::bytes_of(uint64), step);
      addresses[k] = addresses[k] + select(feeds[k].is(feed_mode::repeated), 0, step);
    }
  }
}

/// Writes code that runs `write(stage)` for the stage with this number.
void for_stage(value number, std::span<const simd_stage> stages, const std::function<void(const simd_stage&)>& write) {
  if (stages.size() == 1) return write(stages[0]);
  for (int k = 0; k < std::ssize(stages); ++k) when(number == k, [&] { write(stages[k]); });
}

/// A `simd_run`.
void write_run(ir::kernel_module& module, std::span<const simd_stage> stages) {
  moving_accesses moving{module};
  ir::procedure_builder run{module, "lockstep_run"};
  const run_parameters given{run.pointer_parameter(uint64, "data"),  run.pointer_parameter(int64, "modes"),
                             run.pointer_parameter(int64, "aheads"), run.pointer_parameter(uint64, "words"),
                             run.parameter(int64, "groups"),         run.parameter(int64, "done"),
                             run.parameter(int64, "extra"),          run.parameter(uint64, "stack")};
  for_stage(run.parameter(int64, "stage"), stages,
            [&](const simd_stage& each) { write_groups(each.code, each.variant, given, moving); });
  run.finish();
}

/// A `simd_finish`.
void write_finish(ir::kernel_module& module, std::span<const simd_stage> stages) {
  ir::procedure_builder finish{module, "lockstep_finish"};
  const pointer results = finish.pointer_parameter(uint64, "results");
  const value vectors = finish.parameter(int64, "vectors"), done = finish.parameter(int64, "done");
  const value stack = finish.parameter(uint64, "stack");
  for_stage(finish.parameter(int64, "stage"), stages, [&](const simd_stage& each) {
    const reduction_writer reduction{each.code, each.variant, stack};
    if (each.variant.shape == form::rows) reduction.finish_rows(results, done);
    if (each.variant.shape == form::columns) reduction.finish_columns(results, done, vectors);
  });
  finish.finish();
}

}  // namespace

ir::kernel_module write_simd_kernel(std::span<const simd_stage> stages) {
  ir::kernel_module module{stages[0].variant.lanes, stages[0].variant.lane_bytes};
  write_run(module, stages);
  if (stages[0].variant.shape != form::map) write_finish(module, stages);
  return module;
}

}  // namespace lockstep::compiler
