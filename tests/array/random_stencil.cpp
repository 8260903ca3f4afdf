#include "array/chooser.hpp"
#include "array/stencil_programs.hpp"

#include <algorithm>

namespace lockstep::testing {
namespace {

using extents = std::vector<std::int64_t>;

/// Each iteration makes the same choices, which never depend on values.
class program : chooser {
public:
  explicit program(std::uint64_t seed) : chooser(seed) {}

  std::vector<array> run() && {
    grid_ = pick<extents>({{19},
                           {700},
                           {5003},
                           {12, 13},
                           {40, 128},
                           {150, 301},
                           {301, 20},
                           {9, 700},
                           {11, 12, 13},
                           {24, 50, 72},
                           {40, 1, 300},
                           {12, 70, 150}});
    radius_ = static_cast<int>(std::min<std::int64_t>(pick<int>({1, 1, 1, 2, 3}), grid_.size() == 3 ? 2 : 3));
    staggered_ = chance(4);
    const auto type = pick<dtype>({float32, float32, float32, float64, complex64});
    for (int count = 1 + below(3); count > 0; --count) fields_.push_back(input(chance(5) ? float64 : type));
    for (int count = below(3); count > 0; --count) coefficients_.push_back(coefficient());

    const int statements = 1 + below(4), iterations = 8 + below(50), kept = chance(4) ? below(iterations) : -1;
    const std::uint64_t body = choices_();
    std::vector<array> results;
    const bool logs = chance(3);
    std::vector<subscript> logged;
    for (const std::int64_t extent : grid_) {
      const int first = below(extent);
      logged.push_back(pick<subscript>({first, slice{first, first + 3}, slice{0, extent}}));
    }
    const shape part = get_item(fields_[0], logged).shape();
    extents log_shape{iterations};
    log_shape.insert(log_shape.end(), part.begin(), part.end());
    if (logs) results.push_back(noise(log_shape, fields_[0].dtype()));
    for (iteration_ = 0; iteration_ < iterations; ++iteration_) {
      choices_.seed(body);
      update(field());
      for (int count = 1; count < statements; ++count) statement();
      if (logs)
        results[0][iteration_] = chance(2) ? get_item(fields_[0], logged) : get_item(fields_[0], logged) * number();
      if (iteration_ == kept) results.push_back(copy(fields_[0]));
    }
    results.insert(results.end(), fields_.begin(), fields_.end());
    return results;
  }

private:
  array& field() { return fields_[below(fields_.size())]; }
  [[nodiscard]] int rank() const { return static_cast<int>(grid_.size()); }
  [[nodiscard]] int radius(int axis) const { return grid_[axis] > 1 ? radius_ : 0; }

  array input(dtype type) {
    extents of = grid_;
    for (std::int64_t& each : of) each += staggered_ && each > 1 ? below(2) : 0;
    return noise(of, type, 1 + below(1000));
  }

  /// Some lie transposed, backwards or with gaps, and some are broadcast.
  array coefficient() {
    extents of = grid_;
    switch (below(6)) {
      case 0: std::ranges::reverse(of); return transpose(noise(of));
      case 1: return flip(noise(of));
      case 2: of.back() *= 2; return noise(of)(ellipsis, slice{0, end, 2});
      case 3: of[below(rank())] = 1; return broadcast_to(noise(of), grid_);
      case 4: return broadcast_to(astype(arange(grid_.back()), float32) / 1000, grid_);
      default: return input(float32);
    }
  }

  /// The grid without a rim, moved by up to the rim's width.
  array interior(const array& a, bool moved) {
    std::vector<subscript> where;
    for (int axis = 0; axis < rank(); ++axis) {
      const int first = moved && chance(2) ? below(2 * radius(axis) + 1) : radius(axis);
      where.emplace_back(slice{first, first + grid_[axis] - 2 * radius(axis)});
    }
    return get_item(a, where);
  }

  array shifted(const array& a) {
    const int axis = below(rank());
    if (!chance(3)) return roll(a, {below(2 * radius_ + 1) - radius_}, {axis});
    std::vector<both_ends<std::int64_t>> widths;
    std::vector<subscript> where;
    for (int each = 0; each < rank(); ++each) {
      const int before = below(radius(each) + 1), after = below(radius(each) + 1), first = below(before + after + 1);
      widths.emplace_back(before, after);
      where.emplace_back(slice{first, first + grid_[each]});
    }
    return get_item(pad(a, widths, static_cast<pad_mode>(below(5))), where);
  }

  double number() { return chance(3) ? 0.3 + 0.001 * iteration_ : 0.1 + 0.05 * below(5); }

  template <class Leaf>
  array expression(int depth, Leaf leaf) {
    if (depth == 0) return leaf();
    const array a = expression(depth - 1, leaf), b = expression(below(depth), leaf);
    switch (below(6)) {
      case 0: return a * b / 2;
      case 1: return where(abs(a) < 0.5, a, b);
      case 2: return a - number() * b;
      default: return (a + b) * number();
    }
  }

  static array as_type_of(const array& target, const array& value) {
    return value.dtype() == target.dtype() ? value : astype(abs(value), target.dtype());
  }

  void update(array& target) {
    if (!staggered_ && chance(4)) {
      const array value = as_type_of(target, expression(2, [&] { return chance(3) ? field() : shifted(field()); }));
      if (chance(2))
        target = value;
      else
        target(ellipsis) = value;
      return;
    }
    const auto leaf = [&]() -> array {
      if (!coefficients_.empty() && chance(4)) return interior(pick(coefficients_), true);
      if (!chance(6)) return interior(field(), true);
      const array whole = field() * number();
      const array one = interior(whole, true);
      return one - interior(whole, true);
    };
    const array value = as_type_of(target, expression(1 + below(2), leaf));
    if (chance(5)) target = chance(2) ? copy(target) : zeros_like(target);
    const array part = interior(target, chance(4));
    if (chance(2))
      part(ellipsis) = value;
    else
      part += value / 4;
  }

  array layer(const array& a, int axis, std::int64_t index) {
    std::vector<subscript> where(rank(), all);
    where[axis] = grid_[axis] > 1 ? index : 0;
    return get_item(a, where);
  }

  void statement() {
    array &target = field(), &other = field();
    const int axis = below(rank());
    std::vector<subscript> where;
    switch (below(8)) {
      case 0: layer(target, axis, pick<int>({0, -1, 2}))(ellipsis) = number(); return;
      case 1: {
        const auto [to, from] = pick<std::pair<int, int>>({{0, 1}, {-1, -2}, {0, -2}, {-1, 1}, {0, 2}, {0, 5}});
        layer(target, axis, to)(ellipsis) = layer(target, axis, from);
        return;
      }
      case 2:
        for (const std::int64_t extent : grid_) {
          const int first = below(extent);
          where.push_back(chance(2) ? subscript{first} : subscript{slice{first, first + 1 + below(9)}});
        }
        get_item(target, where) += number();
        return;
      case 3:
        if (target.dtype() == other.dtype() && target.shape() == other.shape()) std::swap(target, other);
        return;
      case 4:
        if (target.dtype() == other.dtype() && target.shape() == other.shape()) target(ellipsis) = other;
        return;
      default: update(target);
    }
  }

  extents grid_;
  int radius_ = 1, iteration_ = 0;
  bool staggered_ = false;
  std::vector<array> fields_, coefficients_;
};

}  // namespace

std::vector<array> run_random_stencil(std::uint64_t seed) { return program{seed}.run(); }

}  // namespace lockstep::testing
