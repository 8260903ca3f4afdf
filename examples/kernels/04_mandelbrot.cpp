// A grid in two dimensions, a struct argument, complex numbers, and a helper that the host calls too.
#include "course.hpp"

struct window {
  ls::complex<float> corner;
  float pixel_width;
  float pixel_height;
  int limit;
};

LS_FN int escape_time(window view, ls::index_t row, ls::index_t column) {
  const ls::complex c = view.corner + ls::complex{(static_cast<float>(column) + 0.5F) * view.pixel_width,
                                                  (static_cast<float>(row) + 0.5F) * view.pixel_height};
  ls::complex<float> z{};
  int steps = 0;
  for (; steps < view.limit && ls::norm(z) <= 4; ++steps) z = z * z + c;
  return steps;
}

LS_FN void mandelbrot(ls::mdspan<int, 2> counts, window view) {
  const auto row = ls::global_idx().y, column = ls::global_idx().x;
  if (counts.contains(row, column)) counts(row, column) = escape_time(view, row, column);
}

int main() {
  constexpr int width = 72, height = 28;
  constexpr window view{{-2.2F, -1.2F}, 3.0F / width, 2.4F / height, 200};
  ls::queue queue{ls::default_device()};
  ls::buffer<int> counts{queue, width * height};
  // A launch lists x first, and a shape lists it last.
  queue.launch<mandelbrot>({.threads = {width, height}}, ls::shaped(counts, height, width), view);

  const std::vector<int> picture = counts.to_vector();
  std::vector<int> expected;
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      const int steps = picture[expected.size()];
      std::cout << (steps == view.limit ? '@' : " .:-=+*#%"[ls::min(steps / 2, 8)]);
      expected.push_back(escape_time(view, row, column));
    }
    std::cout << '\n';
  }
  return verdict("Mandelbrot", counts, expected);
}
