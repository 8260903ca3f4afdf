#include "routines/fft/plan.hpp"

#include <lockstep/math.hpp>

#include "backends/math_libraries.hpp"
#include "os/float_environment.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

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

/// Lists the steps of a transform, and gives each its part of the table of factors.
class planner {
public:
  planner(ir::transform what, int64_t length) {
    using enum ir::transform;
    const int direction = libraries::is_forward(what) ? -1 : 1;
    if (what == to_real) add_folding(length / 2, direction);
    add_transform(what == forward || what == inverse ? length : length / 2, direction);
    if (what == from_real) add_folding(length / 2, direction);
  }

  std::vector<fft_step> steps;
  int64_t factor_count = 0;

private:
  int64_t reserve(int64_t count) { return std::exchange(factor_count, factor_count + count); }

  void add_transform(int64_t length, int direction) {
    if (length == 1) return;
    const std::vector<int> radices = radices_of(length);
    if (radices.empty()) return add_convolution(length, direction);
    for (int64_t span = 1; const int radix : radices) {
      const int64_t roots = reserve(radix);
      steps.push_back({radix, direction, length, length, length / radix, span, reserve((radix - 1) * span), roots});
      span *= radix;
    }
  }

  void add_folding(int64_t half, int direction) {
    const bool forward = direction < 0;
    const int64_t out_length = forward ? half + 1 : half;
    steps.push_back({folding, direction, forward ? half : half + 1, out_length, out_length, 1, reserve(out_length), 0});
  }

  /// Bluestein: 2 j k = j^2 + k^2 - (k - j)^2 makes the transform a convolution with a chirp.
  void add_convolution(int64_t length, int direction) {
    const int64_t longer = quick_length(2 * length - 1), chirp = reserve(length);
    const auto modulate = [&](int64_t in_length, int64_t out_length, int64_t factors) {
      steps.push_back({modulation, direction, in_length, out_length, out_length, 1, factors, 0});
    };
    modulate(length, longer, chirp);
    add_transform(longer, -1);
    modulate(longer, longer, reserve(longer));
    add_transform(longer, 1);
    modulate(longer, length, chirp);
  }
};

void put(table& factors, int64_t position, point factor) {
  factors[2 * position] = factor.x;
  factors[2 * position + 1] = factor.y;
}

void fill_pass(const fft_step& pass, const unit_roots& roots, table& factors) {
  const int64_t stride = pass.items / pass.span;
  for (int t = 0; t < pass.form; ++t) put(factors, pass.roots + t, roots(t * pass.items, 1));
  for (int t = 1; t < pass.form; ++t)
    for (int64_t k = 0; k < pass.span; ++k)
      put(factors, pass.table + (t - 1) * pass.span + k, roots(t * k * stride, static_cast<int>(pass.direction)));
}

void fill_folding(const fft_step& fold, table& factors) {
  const unit_roots roots{2 * std::min(fold.in_length, fold.out_length)};
  const double weight = fold.direction < 0 ? -0.5 : 1;
  for (int64_t k = 0; k < fold.out_length; ++k) {
    const point root = roots(k, static_cast<int>(fold.direction));
    put(factors, fold.table + k, {-weight * root.y, weight * root.x});
  }
}

/// `steps` begins with the modulation by the chirp. The factors of the passes are there already.
void fill_convolution(std::span<const fft_step> steps, table& factors) {
  const fft_step& chirp = steps.front();
  const int64_t length = chirp.in_length, longer = chirp.out_length;
  const unit_roots roots{2 * length};
  table filter(2 * static_cast<std::size_t>(longer));
  for (int64_t k = 0, square = 0; k < length; ++k) {
    const point root = roots(square, static_cast<int>(chirp.direction));
    put(factors, chirp.table + k, root);
    put(filter, k, {root.x, -root.y});
    put(filter, (longer - k) % longer, {root.x, -root.y});
    square = (square + 2 * k + 1) % (2 * length);
  }
  const auto filtering = std::ranges::find(steps.subspan(1), modulation, &fft_step::form);
  transform_now({steps.begin() + 1, filtering}, factors, filter);
  std::ranges::transform(filter, factors.begin() + 2 * filtering->table,
                         [&](double part) { return part / static_cast<double>(longer); });
}

}  // namespace

table factors_for(ir::transform what, int64_t length) {
  const os::default_float_environment environment;
  const planner planned{what, length};
  table factors(2 * static_cast<std::size_t>(planned.factor_count));
  std::optional<unit_roots> roots;  // all passes have one length
  for (const fft_step& each : planned.steps) {
    if (each.form == folding) {
      fill_folding(each, factors);
    } else if (each.form != modulation) {
      if (!roots) roots.emplace(each.in_length);
      fill_pass(each, *roots, factors);
    }
  }
  const auto chirp = std::ranges::find(planned.steps, modulation, &fft_step::form);
  if (chirp != planned.steps.end()) fill_convolution({chirp, planned.steps.end()}, factors);
  return factors;
}

plan::plan(const call_site& site, const kind::fft& asked)
    : part(ir::part_type(site.operands[0].type)),
      outer(asked.outer),
      inner(asked.inner),
      steps(planner{asked.what, asked.length}.steps),
      scale(asked.scale) {}

int64_t plan::longest() const { return std::ranges::max(steps, {}, &fft_step::out_length).out_length; }

std::size_t plan::staging_bytes() const {
  return std::min<std::size_t>(steps.size() - 1, 2) *
         static_cast<std::size_t>(outer * longest() * inner * element_bytes());
}

std::byte* plan::target_of(std::size_t k, const ir::routine_arguments& at) const {
  return k + 1 == steps.size() ? at.results[0] : at.scratch + k % 2 * (staging_bytes() / 2);
}

}  // namespace lockstep::routines::fft
