#include "codegen/cpu/feeder.hpp"

#include "codegen/cpu/panel.hpp"
#include "os/per_thread.hpp"

#include <algorithm>
#include <bit>
#include <utility>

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

void repeat(std::byte* to, const std::byte* element, int bytes, std::int64_t count) {
  ir::with_type(ir::unsigned_type(bytes), [&]<class T>(T) {
    std::fill_n(reinterpret_cast<T*>(to), count, T{*reinterpret_cast<const T*>(element)});
  });
}

}  // namespace

access_axes::access_axes(std::span<const ir::piecewise> offsets) {
  for (const ir::piecewise& each : offsets) {
    if (std::optional<ir::piecewise> joined = pieces.empty() ? std::nullopt : ir::join_axes(pieces.back(), each))
      pieces.back() = *std::move(joined);
    else
      pieces.push_back(each);
  }
  for (const ir::piecewise& each : pieces) axes.push_back({ir::length_of(each), ir::longest_piece(each).step});
  if (std::ranges::all_of(pieces, [](const ir::piecewise& each) { return each.size() == 1; })) pieces.clear();
}

feed_plan::feed_plan(const task& its_work, const simd_variant& its_variant)
    : work(its_work),
      variant(its_variant),
      inner(variant.shape == form::rows ? work.over.reduced : work.over.kept),
      outer(variant.shape == form::rows ? work.over.kept : work.over.reduced),
      block(tuning.block_elements / variant.group() * variant.group()),
      stack_bytes(std::bit_width(static_cast<std::uint64_t>(work.over.reduced.size)) *
                  static_cast<std::size_t>(slots_per_level(variant)) * work.code.parts() * variant.vector_bytes) {
  seams.push_back(inner.extents.back());
  for (std::size_t k = 0; k < work.code.accesses.size(); ++k) {
    const access& each = work.code.accesses[k];
    const int bytes = ir::bytes_of(each.type);
    access_axes along_lanes{inner.offsets[k]};
    const bool is_transposed = is_plain_load(each) && along_lanes.pieces.empty() &&
                               transposed_panel::extents_for(along_lanes.axes, bytes).rows > 0;
    accesses.push_back({each, bytes, std::move(along_lanes), access_axes{outer.offsets[k]}, is_transposed});
    std::int64_t column = 0;
    for (const auto [length, first, stride] : inner.offsets[k].back()) {
      column += length;
      seams.push_back(column);
      const bool needs_buffer = stride == 0 ? each.written : stride != 1 || each.index;
      if (!needs_buffer || length < variant.group()) continue;
      buffers_in_row = true;
      reuses_buffers =
          reuses_buffers || (outer.size > 1 && accesses[k].outer.axes == std::vector{ir::axis{outer.size, 0}});
    }
    // What comes after a strip of one row is the same strip of the next.
    const std::int64_t row_bytes = variant.shape == form::columns ? accesses[k].outer.axes.back().stride * bytes : 0;
    aheads.push_back(std::max(row_bytes, tuning.prefetch_bytes));
  }
  std::ranges::sort(seams);
  seams.erase(std::unique(seams.begin(), seams.end()), seams.end());
}

std::int64_t feed_plan::run_from(std::int64_t position) const {
  const std::int64_t column = inner.rank() == 1 ? position : position % seams.back();
  return *std::ranges::upper_bound(seams, column) - column;
}

struct simd_feeder::workspace {
  /// What a buffer holds. An operand that is broadcast along the outer axes is asked for the same elements many times.
  struct content {
    ir::word first_element = 0;
    std::int64_t position = 0;  ///< of the first element, or -1 if the others follow it evenly
    std::int64_t stride = 0, count = 0;
    friend bool operator==(const content&, const content&) = default;
  };
  struct of_access {
    ir::word origin = 0;
    content buffered;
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
  for (std::size_t k = 0; k < std::min(needed, space_.accesses.size()); ++k) space_.accesses[k].buffered = {};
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
  const ir::piece run = each.inner.run_from(now.first);
  const bool one_stride = run.length >= now.count, is_whole = now.count == now.padded;
  const bool repeats = one_stride && run.step == 0 && (each.moves || !each.written);
  mode = repeats ? feed_mode::repeated : feed_mode::contiguous;
  state.stores_buffer = false;

  if (!each.index && (repeats ? each.moves : one_stride && run.step == 1 && is_whole)) {
    const ir::word address = state.origin + run.first * each.bytes;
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
  if (!state.stores_buffer) fill_buffer(k, now, run, repeats);
}

void simd_feeder::fill_buffer(std::size_t k, const segment& now, const ir::piece& run, bool repeats) {
  const feed_plan::of_access& each = plan_.accesses[k];
  const ir::word origin = space_.accesses[k].origin;
  std::byte* const buffer = space_.buffer(k);
  const std::int64_t padded = repeats ? plan_.variant.group() : now.padded;
  const ir::stretch part = each.inner.part(now.first, std::min(now.count, padded));
  const workspace::content wanted{origin + run.first * (each.index ? 1 : each.bytes),
                                  run.length >= part.count ? -1 : now.first, run.step, repeats ? padded : now.count};
  if (std::exchange(space_.accesses[k].buffered, wanted) == wanted) return;
  if (repeats && !each.index)
    return repeat(buffer, ir::from_word<std::byte*>(wanted.first_element), each.bytes, padded);
  if (each.moves)
    ir::number(buffer, static_cast<std::int64_t>(origin), each.bytes, sizeof(ir::word), part);
  else if (each.index)
    ir::number(buffer, static_cast<std::int64_t>(origin), 1, each.bytes, part);
  else
    ir::gather(buffer, ir::from_word<std::byte*>(origin), each.bytes, part);
  // Spare lanes repeat the last element, so they do nothing that a real element does not, such as loop for ever.
  const int bytes = each.moves ? ir::bytes_of(uint64) : each.bytes;
  std::byte* const spare = buffer + part.count * bytes;
  if (part.count < padded) repeat(spare, spare - bytes, bytes, padded - part.count);
}

simd_feeder::segment simd_feeder::next_segment(std::int64_t position, std::int64_t left) const {
  const std::int64_t group = plan_.variant.group();
  const auto through_buffers = [&](std::int64_t wanted) {
    const std::int64_t count = std::min(wanted, left);
    return segment{position, count, divide_up(count, group) * group};
  };
  if (plan_.inner.rank() > 1 && plan_.seams.back() < std::max(2 * group, tuning.least_row))
    return through_buffers(plan_.block);
  // A tail of its own would push the rest out of the buffers.
  if (plan_.reuses_buffers && left <= plan_.block) return through_buffers(left);
  const std::int64_t run = std::min(plan_.run_from(position), left);
  if (run < group) {
    // The last group of a row and the first of the next often both have a seam.
    const bool next_has_seam = left > group && plan_.run_from(position + group) < group;
    return through_buffers(next_has_seam ? 2 * group : group);
  }
  const std::int64_t count = (plan_.buffers_in_row ? std::min(run, plan_.block) : run) / group * group;
  return {position, count, count};
}

void simd_feeder::feed(std::int64_t outer, std::int64_t first, std::int64_t count, std::int64_t row) {
  const std::size_t accesses = plan_.accesses.size();
  for (std::size_t k = 0; k < accesses; ++k) {
    const feed_plan::of_access& each = plan_.accesses[k];
    workspace::of_access& state = space_.accesses[k];
    state.origin = job_.words[k] + each.outer.run_from(outer).first * (each.index ? 1 : each.bytes);
    state.uses_panel =
        each.is_transposed &&
        state.panel.open(each.inner.axes, each.bytes, ir::from_word<std::byte*>(state.origin), first, first + count);
  }
  const std::int64_t group = plan_.variant.group();
  const ir::word* const words = job_.words.data() + plan_.work.code.table_word();

  for (std::int64_t done = 0; done < count;) {
    const segment now = next_segment(first + done, count - done);
    for (std::size_t k = 0; k < accesses; ++k) point(k, now);
    const bool rows = plan_.variant.shape == form::rows;
    const std::int64_t before = done == 0 ? 0 : done / (rows ? group : plan_.variant.lanes);
    job_.run(space_.data.data(), space_.modes.data(), plan_.aheads.data(), words, now.padded / group,
             rows ? before : row, rows ? now.count : before, space_.stack.data(), job_.stage);
    for (std::size_t k = 0; k < accesses; ++k)
      if (space_.accesses[k].stores_buffer)
        ir::scatter(ir::from_word<std::byte*>(space_.accesses[k].origin), space_.buffer(k), plan_.accesses[k].bytes,
                    plan_.accesses[k].inner.part(now.first, now.count));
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
    return job_.finish(space_.data.data(), 1, done, space_.stack.data(), job_.stage);
  }
  constexpr std::size_t strip_bytes = widest_strip * sizeof(ir::word);
  std::byte* const strips = space_.results.reserve(code.parts() * strip_bytes);
  for (int part = 0; part < code.parts(); ++part) space_.data[part] = strips + part * strip_bytes;
  job_.finish(space_.data.data(), divide_up(count, plan_.variant.lanes), done, space_.stack.data(), job_.stage);
  for (int part = 0; part < code.parts(); ++part) {
    const ir::axis results{first + count, stride_of(part)};
    ir::scatter(result_of(part), space_.data[part], ir::bytes_of(code.part_type(part)), {{&results, 1}, first, count});
  }
}

}  // namespace lockstep::compiler
