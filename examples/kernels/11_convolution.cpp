// A Gaussian blur. A block needs its tile and a halo around it, whose width is known only at run time, so the launch
// sizes the shared memory.
#include "course.hpp"

/// The nearest pixel, for places beyond the edge.
LS_FN float clamped(ls::mdspan<const float, 2> image, ls::index_t row, ls::index_t column) {
  return image(ls::clamp(row, 0, image.extent(0) - 1), ls::clamp(column, 0, image.extent(1) - 1));
}

LS_FN void convolve(ls::mdspan<const float, 2> image, ls::mdspan<const float, 2> filter, ls::mdspan<float, 2> result) {
  const auto taps = filter.extent(0), radius = taps / 2;
  ls::check(filter.extent(1) == taps && taps % 2 == 1, "the filter must be square, with an odd side");
  const ls::dim3 thread = ls::thread_idx(), size = ls::block_dim(), pixel = ls::global_idx();

  const ls::mdspan<float, 2> patch{ls::shared_memory<float>(), {size.y + 2 * radius, size.x + 2 * radius}};
  const auto top = pixel.y - thread.y - radius, left = pixel.x - thread.x - radius;
  for (auto row = thread.y; row < patch.extent(0); row += size.y) {
    for (auto column = thread.x; column < patch.extent(1); column += size.x) {
      patch(row, column) = clamped(image, top + row, left + column);
    }
  }
  ls::barrier();

  if (!result.contains(pixel.y, pixel.x)) return;
  float sum = 0;
  for (int i = 0; i < taps; ++i) {
    for (int j = 0; j < taps; ++j) sum += filter(i, j) * patch(thread.y + 2 * radius - i, thread.x + 2 * radius - j);
  }
  result(pixel.y, pixel.x) = sum;
}

int main() {
  constexpr int rows = 150, columns = 200, radius = 3, taps = 2 * radius + 1, side = 16;
  const std::vector<float> image = random_floats(rows * columns, 1);
  std::vector<float> filter;
  for (int i = -radius; i <= radius; ++i) {
    for (int j = -radius; j <= radius; ++j)
      filter.push_back(ls::exp(-0.5F * static_cast<float>(i * i + j * j)) / 6.28F);
  }

  ls::queue queue{ls::default_device()};
  ls::buffer<float> result{queue, image.size()};
  constexpr int patch_side = side + 2 * radius;
  queue.launch<convolve>(
      {.threads = {columns, rows}, .block = {side, side}, .shared_bytes = sizeof(float) * patch_side * patch_side},
      ls::shaped(ls::buffer{queue, image}, rows, columns), ls::shaped(ls::buffer{queue, filter}, taps, taps),
      ls::shaped(result, rows, columns));

  std::vector<float> expected(image.size());
  const ls::mdspan<const float, 2> pixels{image.data(), {rows, columns}};  // views work on host memory too
  for (int at = 0; at < rows * columns; ++at) {
    for (int tap = 0; tap < taps * taps; ++tap) {
      expected[at] +=
          filter[tap] * clamped(pixels, at / columns + radius - tap / taps, at % columns + radius - tap % taps);
    }
  }
  return verdict("convolution", result, expected);
}
