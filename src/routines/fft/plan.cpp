#include "routines/fft/plan.hpp"

#include <lockstep/math.hpp>

#include "backends/cpu/scheduler.hpp"

#include <algorithm>
#include <numbers>

namespace lockstep::routines::fft {
namespace {

using std::int64_t;

struct point {
  double x, y;
};

/// exp(2 pi i k / n), to about one rounding. Symmetry brings the angle below pi / 4, so that the axes are exact. For
/// a large n, a root is a coarse one turned by a fine one, which saves most of the sines.
class unit_roots {
public:
  explicit unit_roots(int64_t n) : n_(n) {
    while (n >> shift_ > 1024 && n >> shift_ > int64_t{1} << shift_) ++shift_;
    const auto angle = [n](int64_t q) {
      return std::numbers::pi / 4 * (static_cast<double>(q) / static_cast<double>(n));
    };
    for (int64_t q = 0; q <= n; q += int64_t{1} << shift_) coarse_.push_back({cos(angle(q)), sin(angle(q))});
    for (int64_t q = 0; q < int64_t{1} << shift_; ++q) {
      const double half_sine = sin(angle(q) / 2);
      fine_.push_back({-2 * half_sine * half_sine, sin(angle(q))});
    }
  }

  /// `k` is in [0, n). A direction of -1 gives the conjugate.
  [[nodiscard]] point operator()(int64_t k, int direction) const {
    const int64_t octant = 8 * k / n_, past = 8 * k - octant * n_, q = octant % 2 == 0 ? past : n_ - past;
    const point a = coarse_[q >> shift_], b = fine_[q & ((int64_t{1} << shift_) - 1)];
    point root{a.x + (a.x * b.x - a.y * b.y), a.y + (a.x * b.y + a.y * b.x)};
    if ((octant + 1) % 4 >= 2) std::swap(root.x, root.y);
    return {(octant + 2) % 8 >= 4 ? -root.x : root.x, (octant >= 4) == (direction > 0) ? -root.y : root.y};
  }

private:
  int64_t n_;
  int shift_ = 0;
  std::vector<point> coarse_, fine_;  // the fine ones less 1
};

/// Falling, so that the span soon fills a vector. Empty if a prime factor is too large.
std::vector<int> radices_of(int64_t length) {
  std::vector<int> radices;
  for (; length % 8 == 0 && length % 32 != 16; length /= 8) radices.push_back(8);
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int prime = 2; prime <= largest_radix; ++prime)
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  std::ranges::sort(radices, std::greater{});
  return length == 1 ? radices : std::vector<int>{};
}

/// The least power of two times 1, 3, 5, 9 or 15 that is long enough.
int64_t quick_length(int64_t least) {
  int64_t best = INT64_MAX;
  for (int64_t length : {1, 3, 5, 9, 15}) {
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

class planner {
public:
  plan made;

  void add_transform(int64_t length, int direction) {
    if (length == 1) return;
    const std::vector<int> radices = radices_of(length);
    if (radices.empty()) return add_convolution(length, direction);
    const unit_roots roots{length};
    made.factors.reserve(made.factors.size() + 2 * static_cast<std::size_t>(length + 256));
    for (int64_t span = 1; const int radix : radices) {
      const int64_t own_roots = position(), stride = length / (span * radix);
      for (int t = 0; t < radix; ++t) append(roots(t * (length / radix), 1));
      made.steps.push_back({radix, direction, length, length, length / radix, span, position(), own_roots});
      for (int t = 1; t < radix; ++t)
        for (int64_t k = 0; k < span; ++k) append(roots(t * k * stride, direction));
      span *= radix;
    }
  }

  void add_folding(int64_t half, int direction) {
    const bool forward = direction < 0;
    const int64_t out_length = forward ? half + 1 : half;
    made.steps.push_back({folding, direction, forward ? half : half + 1, out_length, out_length, 1, position(), 0});
    const unit_roots roots{2 * half};
    const double weight = forward ? -0.5 : 1;
    for (int64_t k = 0; k < out_length; ++k) {
      const point root = roots(k, direction);
      append({-weight * root.y, weight * root.x});
    }
  }

private:
  [[nodiscard]] int64_t position() const { return std::ssize(made.factors) / 2; }
  void append(point factor) {
    made.factors.push_back(factor.x);
    made.factors.push_back(factor.y);
  }
  void add_modulation(int64_t in_length, int64_t out_length, int64_t factors) {
    made.steps.push_back({modulation, 1, in_length, out_length, out_length, 1, factors, 0});
  }

  /// Bluestein: 2 j k = j^2 + k^2 - (k - j)^2 makes the transform a convolution with a chirp.
  void add_convolution(int64_t length, int direction) {
    const int64_t longer = quick_length(2 * length - 1), chirp = position();
    const unit_roots roots{2 * length};
    table filter(2 * static_cast<std::size_t>(longer));
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
      const point root = roots(square, direction);
      append(root);
      for (const int64_t at : {k, (longer - k) % longer}) {
        filter[2 * at] = root.x;
        filter[2 * at + 1] = -root.y;
      }
    }
    add_modulation(length, longer, chirp);
    const auto first_pass = std::ssize(made.steps);
    add_transform(longer, -1);
    transform_now({{made.steps.begin() + first_pass, made.steps.end()}, made.factors}, filter);
    add_modulation(longer, longer, position());
    for (const double part : filter) made.factors.push_back(part / static_cast<double>(longer));
    add_transform(longer, 1);
    add_modulation(longer, length, chirp);
  }
};

}  // namespace

plan plan_for(libraries::transform what, int64_t length) {
  using enum libraries::transform;
  const cpu::default_float_environment environment;
  const int direction = is_forward(what) ? -1 : 1;
  planner steps;
  if (what == to_real) steps.add_folding(length / 2, direction);
  steps.add_transform(what == forward || what == inverse ? length : length / 2, direction);
  if (what == from_real) steps.add_folding(length / 2, direction);
  return std::move(steps.made);
}

int64_t job::longest() const { return std::ranges::max(steps, {}, &step::out_length).out_length; }

std::size_t job::staging_bytes() const {
  return std::min<std::size_t>(steps.size() - 1, 2) *
         static_cast<std::size_t>(outer * longest() * inner * element_bytes());
}

std::byte* job::target_of(std::size_t k, const ir::routine_arguments& at) const {
  return k + 1 == steps.size() ? at.results[0] : at.scratch + k % 2 * (staging_bytes() / 2);
}

}  // namespace lockstep::routines::fft
