#include "codegen/cpu/feeder.hpp"

#include "codegen/cpu/panel.hpp"
#include "ir/strided_copy.hpp"
#include "os/per_thread.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::compiler {
namespace {

struct feeder_tuning {
  /// Elements that go through a buffer at once: a few such buffers stay in the first-level cache.
  std::int64_t block_elements = 1024;
  std::size_t buffer_skew = 192;  ///< bytes that keep the buffers out of one cache set
  /// Shorter rows are copied side by side, which costs less than a call for each row and another for its tail.
  std::int64_t least_row = 112;
  std::int64_t prefetch_bytes = 4096;  ///< a page, at which the hardware's own prefetcher stops
};
constexpr feeder_tuning tuning;

/// Aligned for any vector. It only grows.
class scratch {
public:
  std::byte* reserve(std::size_t bytes) {
    if (lines_.size() * sizeof(line) < bytes) lines_.resize(bytes / sizeof(line) + 1);
    return data();
  }
  std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }

private:
  struct alignas(64) line {
    std::byte bytes[64];
  };
  std::vector<line> lines_;
};

/// Spare lanes repeat the last element, so they do nothing that a real element does not, such as loop for ever.
void pad(std::byte* buffer, int bytes, std::int64_t count, std::int64_t padded) {
  ir::with_type(ir::unsigned_type(bytes), [&]<class T>(T) {
    T* const elements = reinterpret_cast<T*>(buffer);
    std::fill(elements + count, elements + padded, elements[count - 1]);
  });
}

}  // namespace

feed_plan::feed_plan(const task& its_work, const simd_variant& its_variant)
    : work(its_work),
      variant(its_variant),
      inner(variant.shape == form::rows ? work.over.reduced : work.over.kept),
      outer(variant.shape == form::rows ? work.over.kept : work.over.reduced),
      block(tuning.block_elements / variant.group() * variant.group()),
      stack_bytes(std::bit_width(static_cast<std::uint64_t>(work.over.reduced.size)) *
                  static_cast<std::size_t>(slots_per_level(variant)) * work.code.parts() * variant.vector_bytes) {
  const auto has_gap = [](ir::axis above, ir::axis below) { return above.stride != below.stride * below.extent; };
  for (std::size_t k = 0; k < work.code.accesses.size(); ++k) {
    const access& each = work.code.accesses[k];
    const std::vector<ir::axis>& axes = inner.layouts[k];
    const int bytes = ir::bytes_of(each.type);
    const std::int64_t stride = axes.back().stride;
    accesses.push_back({each, bytes, stride, std::ranges::adjacent_find(axes, has_gap) == axes.end(),
                        is_plain_load(each) && transposed_panel::extents_for(axes, bytes).rows > 0});
    buffers_in_row = buffers_in_row || (stride == 0 ? each.written : stride != 1 || each.index);
    // What comes after a strip of one row is the same strip of the next.
    const std::int64_t row_bytes = variant.shape == form::columns ? outer.layouts[k].back().stride * bytes : 0;
    aheads.push_back(std::max(row_bytes, tuning.prefetch_bytes));
  }
}

struct simd_feeder::workspace {
  struct of_access {
    ir::word origin = 0;
    bool uses_panel = false, stores_buffer = false;
    transposed_panel panel;
  };

  scratch buffers, stack, results;
  std::vector<of_access> accesses;
  std::vector<std::byte*> data;
  std::vector<feed_mode> modes;

  std::byte* buffer(std::size_t k) { return buffers.data() + k * buffer_bytes; }
  static constexpr std::size_t buffer_bytes = tuning.block_elements * sizeof(ir::word) + tuning.buffer_skew;
};

simd_feeder::simd_feeder(const simd_job& job) : job_(job), plan_(job.plan), space_(os::per_thread<workspace>()) {
  space_.stack.reserve(plan_.stack_bytes);
  const std::size_t needed = std::max<std::size_t>(plan_.accesses.size(), plan_.work.code.parts());
  if (space_.accesses.size() >= needed) return;
  space_.buffers.reserve(needed * workspace::buffer_bytes);
  space_.accesses.resize(needed);
  space_.data.resize(needed);
  space_.modes.resize(needed);
}

void simd_feeder::point(std::size_t k, const segment& now) {
  const feed_plan::of_access& each = plan_.accesses[k];
  workspace::of_access& state = space_.accesses[k];
  std::byte*& data = space_.data[k];
  feed_mode& mode = space_.modes[k];
  const bool one_stride = now.in_row || each.is_dense, is_whole = now.count == now.padded;
  const bool repeats = one_stride && each.stride == 0 && (each.moves || !each.written);
  mode = repeats ? feed_mode::repeated : feed_mode::contiguous;
  state.stores_buffer = false;

  if (!each.index && (repeats ? each.moves : one_stride && each.stride == 1 && is_whole)) {
    const std::int64_t offset =
        each.is_dense ? now.first * each.stride : ir::offset_at(plan_.inner.layouts[k], now.first);
    const ir::word address = state.origin + offset * each.bytes;
    data = ir::from_word<std::byte*>(address);
    if (!job_.streamed.empty() && job_.streamed[k] && address % plan_.variant.vector_bytes == 0)
      mode = feed_mode::streamed;
    return;
  }
  data = state.uses_panel && is_whole ? state.panel.read(now.first, now.count) : nullptr;
  if (data != nullptr) return;

  data = space_.buffer(k);
  if (each.moves && !repeats) mode = feed_mode::listed;
  state.stores_buffer = each.written && !each.moves;
  if (!state.stores_buffer) fill_buffer(k, now, repeats);
}

void simd_feeder::fill_buffer(std::size_t k, const segment& now, bool repeats) {
  const feed_plan::of_access& each = plan_.accesses[k];
  const ir::word origin = space_.accesses[k].origin;
  std::byte* const buffer = space_.buffer(k);
  const std::int64_t padded = repeats ? plan_.variant.group() : now.padded;
  const ir::stretch part{plan_.inner.layouts[k], now.first, std::min(now.count, padded)};
  if (each.moves)
    ir::number(buffer, static_cast<std::int64_t>(origin), each.bytes, sizeof(ir::word), part);
  else if (each.index)
    ir::number(buffer, static_cast<std::int64_t>(origin), 1, each.bytes, part);
  else
    ir::gather(buffer, ir::from_word<std::byte*>(origin), each.bytes, part);
  if (part.count < padded) pad(buffer, each.moves ? ir::bytes_of(uint64) : each.bytes, part.count, padded);
}

void simd_feeder::feed(std::int64_t outer, std::int64_t first, std::int64_t count, std::int64_t row) {
  const std::size_t accesses = plan_.accesses.size();
  for (std::size_t k = 0; k < accesses; ++k) {
    const feed_plan::of_access& each = plan_.accesses[k];
    workspace::of_access& state = space_.accesses[k];
    state.origin = job_.words[k];
    if (outer != 0) state.origin += ir::offset_at(plan_.outer.layouts[k], outer) * (each.index ? 1 : each.bytes);
    state.uses_panel =
        each.is_transposed && state.panel.open(plan_.inner.layouts[k], each.bytes,
                                               ir::from_word<std::byte*>(state.origin), first, first + count);
  }
  const std::int64_t row_length = plan_.inner.extents.back(), group = plan_.variant.group();
  const bool one_row = plan_.inner.rank() == 1,
             long_rows = one_row || row_length >= std::max(2 * group, tuning.least_row);
  const ir::word* const words = job_.words.data() + plan_.work.code.table_word();

  for (std::int64_t done = 0; done < count;) {
    const std::int64_t position = first + done, left = count - done;
    const std::int64_t left_in_row = one_row ? left : std::min(row_length - position % row_length, left);
    const bool in_row = long_rows && left_in_row >= group;
    const std::int64_t wanted = in_row ? left_in_row : std::min(long_rows ? group : plan_.block, left);
    const std::int64_t most = plan_.buffers_in_row ? std::min(wanted, plan_.block) : wanted;
    const std::int64_t groups = in_row ? most / group : divide_up(most, group);
    const segment now{position, std::min(most, groups * group), groups * group, in_row};

    for (std::size_t k = 0; k < accesses; ++k) point(k, now);
    const bool rows = plan_.variant.shape == form::rows;
    const std::int64_t before = done == 0 ? 0 : done / (rows ? group : plan_.variant.lanes);
    job_.run(space_.data.data(), space_.modes.data(), plan_.aheads.data(), words, groups, rows ? before : row,
             rows ? now.count : before, space_.stack.data());
    for (std::size_t k = 0; k < accesses; ++k)
      if (space_.accesses[k].stores_buffer)
        ir::scatter(ir::from_word<std::byte*>(space_.accesses[k].origin), space_.buffer(k), plan_.accesses[k].bytes,
                    {plan_.inner.layouts[k], position, now.count});
    done += now.count;
  }
}

void simd_feeder::finish(std::int64_t first, std::int64_t count, std::int64_t done, bool in_chunks) {
  const kernel& code = plan_.work.code;
  const auto stride_of = [&](int part) { return in_chunks ? 1 : plan_.work.result_strides[part]; };
  const auto result_of = [&](int part) {
    return ir::from_word<std::byte*>(job_.words[code.first_result_word() + part]);
  };
  if (plan_.variant.shape == form::rows) {
    for (int part = 0; part < code.parts(); ++part)
      space_.data[part] = result_of(part) + first * stride_of(part) * ir::bytes_of(code.part_type(part));
    return job_.finish(space_.data.data(), 1, done, space_.stack.data());
  }
  constexpr std::size_t strip_bytes = widest_strip * sizeof(ir::word);
  std::byte* const strips = space_.results.reserve(code.parts() * strip_bytes);
  for (int part = 0; part < code.parts(); ++part) space_.data[part] = strips + part * strip_bytes;
  job_.finish(space_.data.data(), divide_up(count, plan_.variant.lanes), done, space_.stack.data());
  for (int part = 0; part < code.parts(); ++part) {
    const ir::axis results{first + count, stride_of(part)};
    ir::scatter(result_of(part), space_.data[part], ir::bytes_of(code.part_type(part)), {{&results, 1}, first, count});
  }
}

}  // namespace lockstep::compiler
