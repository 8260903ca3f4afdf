#include "codegen/cpu/panel.hpp"

#include "ir/strided_copy.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

constexpr std::int64_t line_bytes = 64, most_bytes = 4 << 20;
constexpr std::int64_t least_rows = 4, least_length = 128;

}  // namespace

transposed_panel::extents transposed_panel::extents_for(std::span<const ir::axis> axes, int bytes) {
  if (!is_long_stride(axes.back().stride)) return {};
  std::int64_t length = 1;
  for (std::size_t axis = axes.size() - 1; axis-- > 0;) {
    length *= axes[axis + 1].extent;
    if (axes[axis].stride == 0 || !is_short_stride(axes[axis].stride)) continue;
    const std::int64_t rows = std::min({2 * line_bytes / bytes, most_bytes / (length * bytes), axes[axis].extent});
    return rows >= least_rows && length >= least_length ? extents{axis, rows, length} : extents{};
  }
  return {};
}

bool transposed_panel::open(std::span<const ir::axis> axes, int bytes, const std::byte* origin, std::int64_t first,
                            std::int64_t end) {
  extents_ = extents_for(axes, bytes);
  if (extents_.rows == 0 || end - first < least_rows * extents_.length) return false;
  axes_ = axes;
  bytes_ = bytes;
  origin_ = origin;
  pitch_ = extents_.length + line_bytes / bytes;  // not all rows in one cache set
  first_row_ = past_row_ = 0;
  end_row_ = (end - 1) / extents_.length + 1;
  copy_.resize(std::max<std::size_t>(copy_.size(), extents_.rows * pitch_ * bytes));
  return true;
}

std::byte* transposed_panel::read(std::int64_t first, std::int64_t count) {
  const std::int64_t row = first / extents_.length, column = first % extents_.length;
  if (column + count > extents_.length) return nullptr;
  if (row >= past_row_) load(row);
  return copy_.data() + ((row - first_row_) * pitch_ + column) * bytes_;
}

void transposed_panel::load(std::int64_t row) {
  const ir::axis down = axes_[extents_.axis];
  const std::int64_t rows = std::min({extents_.rows, end_row_ - row, down.extent - row % down.extent});
  ir::gather_rows(copy_.data(), pitch_, origin_ + ir::offset_at(axes_, row * extents_.length) * bytes_, bytes_,
                  {rows, down.stride}, {axes_.subspan(extents_.axis + 1), 0, extents_.length});
  first_row_ = row;
  past_row_ = row + rows;
}

}  // namespace lockstep::compiler
