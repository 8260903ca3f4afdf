#include "array/chooser.hpp"
#include "array/stencil_programs.hpp"

namespace lockstep::testing {
namespace {

using extents = std::vector<std::int64_t>;

/// Each iteration makes the same choices, which never depend on values.
class program : chooser {
public:
  explicit program(std::uint64_t seed) : chooser(seed) {}

  std::vector<array> run() && {
    grid_ = pick<extents>({{}, {37}, {1000}, {3001}, {40, 130}, {70, 70}, {5, 200}});
    count_ = pick<int>({2, 3, 3, 3, 4, 5, 9});
    axis_ = chance(2) ? 0 : below(grid_.size() + 1);
    has_neighbours_ = !grid_.empty() && chance(2);
    extents whole = grid_;
    whole.insert(whole.begin() + axis_, count_);
    const auto type = pick<dtype>({float32, float32, float64, complex64});
    for (int count = 1 + below(2); count > 0; --count) vectors_.push_back(noise(whole, type, 1 + below(1000)));
    scalars_ = noise(grid_, type, 1 + below(1000));
    fixed_ = noise(whole, type, 1 + below(1000));
    direction_ = along(noise({count_}, type));

    const int statements = 1 + below(3), iterations = 8 + below(40);
    const std::uint64_t body = choices_();
    const int logged = below(8);
    const auto entry = [&] {
      const array vectors = moveaxis(vectors_[0], axis_, -1);
      return logged == 0 || grid_.empty() ? vectors_[0] : logged == 1 ? vectors[3] : component(vectors_[0]);
    };
    const shape part = entry().shape();
    extents history_shape{iterations};
    history_shape.insert(history_shape.end(), part.begin(), part.end());
    const array history = noise(history_shape, type);
    for (iteration_ = 0; iteration_ < iterations; ++iteration_) {
      choices_.seed(body);
      for (int count = 0; count < statements; ++count) statement();
      if (logged < 3) history[iteration_] = entry();
    }
    vectors_.insert(vectors_.end(), {scalars_, history});
    return vectors_;
  }

private:
  double number() { return chance(3) ? 0.3 + 0.001 * iteration_ : 0.1 + 0.05 * below(5); }
  [[nodiscard]] array typed(const array& a) const { return astype(a, scalars_.dtype()); }

  [[nodiscard]] array part(const array& a, int axis, const subscript& which) const {
    std::vector<subscript> where(a.ndim(), all);
    where[axis] = which;
    return get_item(a, where);
  }
  array component(const array& a) { return part(a, axis_, below(count_)); }
  [[nodiscard]] array along(const array& a) const {
    extents of(grid_.size() + 1, 1);
    of[axis_] = count_;
    return reshape(a, of);
  }
  int grid_axis() {
    const int axis = below(grid_.size());
    return axis < axis_ ? axis : axis + 1;
  }

  array shifted(const array& a, int axis) {
    if (chance(2)) return roll(a, {below(5) - 2}, {axis});
    std::vector<both_ends<std::int64_t>> widths(a.ndim(), {0, 0});
    widths[axis] = {1, 1};
    const int first = below(3);
    return part(pad(a, widths, static_cast<pad_mode>(below(5))), axis, slice{first, first + a.shape(axis)});
  }

  /// One number for each place of the grid.
  array scalar(int depth) {
    if (depth == 0) return chance(4) ? scalars_ : component(pick(vectors_));
    switch (below(9)) {
      case 0: return sum(vector(depth - 1), axis_) / count_;
      case 1: return typed(max(abs(vector(depth - 1)), axis_));
      case 2: return prod(vector(depth - 1), axis_);
      case 3: return typed(any(abs(vector(depth - 1)) < 0.3, axis_));
      case 4: return has_neighbours_ ? shifted(scalar(depth - 1), below(grid_.size())) : scalar(0);
      case 5: return component(vector(depth - 1));
      default: {
        const array a = scalar(depth - 1);
        return a * number() + scalar(depth - 1) / 2;
      }
    }
  }

  array vector(int depth) {
    if (depth == 0) return chance(6) ? fixed_ : pick(vectors_);
    const array a = vector(depth - 1);
    switch (below(9)) {
      case 0: return a * direction_;
      case 1: return a * expand_dims(scalar(depth - 1), axis_);
      case 2: return flip(a, axis_);
      case 3: return count_ == 3 ? cross(a, vector(depth - 1), axis_) : a - mean(a, axis_, true);
      case 4: return has_neighbours_ ? shifted(a, chance(8) ? axis_ : grid_axis()) : a;
      case 5: return a + typed(draws_.random(a.shape(), float32)) / 8;
      case 6: {
        std::vector<array> parts;
        for (int k = 0; k < count_; ++k) parts.push_back(chance(2) ? component(a) : scalar(0));
        return stack(parts, axis_);
      }
      default: return a * number() + vector(depth - 1) / 2;
    }
  }

  void statement() {
    array& target = vectors_[below(vectors_.size())];
    const int axis = has_neighbours_ ? grid_axis() : axis_;
    const array value = vector(2);
    switch (below(7)) {
      case 0: scalars_ = scalar(2) / 2 + component(value) / 4; return;
      case 1: {
        const array one = scalar(2);
        component(target)(ellipsis) = one;
        return;
      }
      case 2: part(target, axis, slice{1, end}) += part(value, axis, slice{0, -1}) / 8; return;
      case 3: part(target, axis, 0)(ellipsis) = part(value, axis, 1); return;
      case 4: target(ellipsis) = value; return;
      default: target = target / 2 + value / 4;
    }
  }

  random::generator draws_ = random::default_rng(1);
  extents grid_;
  int count_ = 0, axis_ = 0, iteration_ = 0;
  bool has_neighbours_ = false;
  std::vector<array> vectors_;
  array scalars_, fixed_, direction_;
};

}  // namespace

std::vector<array> run_random_vectors(std::uint64_t seed) { return program{seed}.run(); }

}  // namespace lockstep::testing
