#include "codegen/cpu/feeder.hpp"

#include "codegen/cpu/panel.hpp"
#include "ir/strided_copy.hpp"
#include "os/per_thread.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::compiler {
namespace {

/// Elements that go through a buffer at once: a few such buffers stay in the first-level cache.
constexpr std::int64_t block_elements = 1024;
/// Shorter rows are copied side by side, which costs less than a call for each row and another for its tail.
constexpr std::int64_t least_row = 112;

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
  if (count == padded) return;
  const ir::axis still{padded, 0};
  ir::gather(buffer + count * bytes, buffer + (count - 1) * bytes, bytes, {{&still, 1}, 0, padded - count});
}

}  // namespace

struct simd_feeder::workspace {
  scratch buffers, stack, results;
  std::vector<ir::word> origins;
  std::vector<std::byte*> data;
  std::vector<feed_mode> modes;
  std::vector<std::size_t> buffered_stores;
  std::vector<transposed_panel> panels;
  std::vector<char> uses_panel;

  std::byte* buffer(std::size_t k) { return buffers.data() + k * buffer_bytes; }
  static constexpr std::size_t buffer_bytes = block_elements * sizeof(ir::word) + 192;  // not all in one cache set
};

simd_feeder::simd_feeder(const simd_job& job)
    : job_(job),
      accesses_(job.work.code.accesses),
      inner_(job.tuning.shape == form::rows ? job.work.over.reduced : job.work.over.kept),
      outer_(job.tuning.shape == form::rows ? job.work.over.kept : job.work.over.reduced),
      group_(job.tuning.group()),
      block_(block_elements / group_ * group_),
      space_(os::per_thread<workspace>()) {
  const std::size_t parts = job.work.code.parts();
  space_.buffers.reserve(accesses_.size() * workspace::buffer_bytes);
  space_.origins.resize(accesses_.size());
  space_.data.resize(std::max(accesses_.size(), parts));
  space_.modes.resize(accesses_.size());
  space_.panels.resize(accesses_.size());
  space_.uses_panel.resize(accesses_.size());
  const std::size_t levels = std::bit_width(static_cast<std::uint64_t>(job.work.over.reduced.size));
  space_.stack.reserve(levels * slots_per_level(job.tuning) * parts * job.tuning.vector_bytes);
  space_.results.reserve(parts * widest_strip * sizeof(ir::word));
}

void simd_feeder::point(std::size_t k, std::int64_t first, std::int64_t count, bool in_row) {
  const access& each = accesses_[k];
  const std::vector<ir::axis>& axes = inner_.layouts[k];
  const int bytes = ir::bytes_of(each.type);
  const std::int64_t stride = axes.back().stride, padded = divide_up(count, group_) * group_;
  const ir::word origin = space_.origins[k];
  const auto set = [&](std::byte* data, feed_mode mode) { space_.data[k] = data, space_.modes[k] = mode; };

  // An array that is dense throughout needs no buffer where the others pass from row to row.
  const bool one_stride = in_row || std::ranges::adjacent_find(axes, [](ir::axis outer, ir::axis inner) {
                                      return outer.stride != inner.stride * inner.extent;
                                    }) == axes.end();
  const bool repeats = one_stride && stride == 0 && (each.moves || !each.written);
  if (!each.index && ((one_stride && stride == 1 && count == padded) || (repeats && each.moves))) {
    const ir::word address = origin + ir::offset_at(axes, first) * bytes;
    const bool streams = job_.streamed[k] && address % job_.tuning.vector_bytes == 0;
    return set(ir::from_word<std::byte*>(address), repeats   ? feed_mode::repeated
                                                   : streams ? feed_mode::streamed
                                                             : feed_mode::contiguous);
  }

  if (space_.uses_panel[k] != 0 && count == padded)
    if (std::byte* const copy = space_.panels[k].read(first, count)) return set(copy, feed_mode::contiguous);

  std::byte* const buffer = space_.buffer(k);
  set(buffer, repeats ? feed_mode::repeated : each.moves ? feed_mode::listed : feed_mode::contiguous);
  if (each.written && !each.moves) return space_.buffered_stores.push_back(k);
  const ir::stretch part{axes, first, repeats ? std::min(count, group_) : count};
  if (each.moves)
    ir::number(buffer, static_cast<std::int64_t>(origin), bytes, sizeof(ir::word), part);
  else if (each.index)
    ir::number(buffer, static_cast<std::int64_t>(origin), 1, bytes, part);
  else
    ir::gather(buffer, ir::from_word<std::byte*>(origin), bytes, part);
  pad(buffer, each.moves ? sizeof(ir::word) : bytes, part.count, repeats ? group_ : padded);
}

void simd_feeder::feed(std::int64_t outer, std::int64_t first, std::int64_t count, std::int64_t row) {
  bool buffers_in_row = false;
  for (std::size_t k = 0; k < accesses_.size(); ++k) {
    const access& each = accesses_[k];
    space_.origins[k] =
        job_.words[k] + ir::offset_at(outer_.layouts[k], outer) * (each.index ? 1 : ir::bytes_of(each.type));
    const std::int64_t stride = inner_.layouts[k].back().stride;
    buffers_in_row = buffers_in_row || (stride == 0 ? each.written : stride != 1 || each.index);
    space_.uses_panel[k] = stride != 1 && is_plain_load(each) &&
                           space_.panels[k].open(inner_.layouts[k], ir::bytes_of(each.type),
                                                 ir::from_word<std::byte*>(space_.origins[k]), first, first + count);
  }
  const std::int64_t row_length = inner_.extents.back();
  const bool long_rows = row_length >= std::max(2 * group_, least_row) || inner_.rank() == 1;
  const ir::word* const words = job_.words.data() + job_.work.code.table_word();

  for (std::int64_t done = 0, now = 0; done < count; done += now) {
    const std::int64_t position = first + done,
                       left_in_row = std::min(row_length - position % row_length, count - done);
    const bool in_row = long_rows && left_in_row >= group_;
    now = in_row ? left_in_row / group_ * group_ : std::min(long_rows ? group_ : block_, count - done);
    if (buffers_in_row) now = std::min(now, block_);

    space_.buffered_stores.clear();
    for (std::size_t k = 0; k < accesses_.size(); ++k) point(k, position, now, in_row);
    const bool rows = job_.tuning.shape == form::rows;
    job_.run(space_.data.data(), space_.modes.data(), job_.aheads.data(), words, divide_up(now, group_),
             rows ? done / group_ : row, rows ? now : done / job_.tuning.lanes, space_.stack.data());
    for (const std::size_t k : space_.buffered_stores)
      ir::scatter(ir::from_word<std::byte*>(space_.origins[k]), space_.buffer(k), ir::bytes_of(accesses_[k].type),
                  {inner_.layouts[k], position, now});
  }
}

void simd_feeder::finish(std::int64_t first, std::int64_t count, std::int64_t done, bool in_chunks) {
  const kernel& code = job_.work.code;
  for (int part = 0; part < code.parts(); ++part)
    space_.data[part] = space_.results.data() + part * widest_strip * sizeof(ir::word);
  job_.finish(space_.data.data(), divide_up(count, job_.tuning.lanes), done, space_.stack.data());
  for (int part = 0; part < code.parts(); ++part) {
    const ir::axis results{first + count, in_chunks ? 1 : job_.work.result_strides[part]};
    ir::scatter(ir::from_word<std::byte*>(job_.words[code.first_result_word() + part]), space_.data[part],
                ir::bytes_of(code.part_type(part)), {{&results, 1}, first, count});
  }
}

}  // namespace lockstep::compiler
