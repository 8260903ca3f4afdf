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
    storage_ = chance(3) ? 1 + below(5) : 0;
    const auto type = pick<dtype>({float32, float32, float32, float64, complex64});
    for (int count = 1 + below(3); count > 0; --count) fields_.push_back(stored(input(chance(5) ? float64 : type)));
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
    has_lists_ = chance(3);
    const bool observes = chance(3);
    sources_ = list_of_cells();
    receivers_ = list_of_cells();
    wavelets_ = noise({iterations, receivers_[0].size() + sources_[0].size()});
    array total = zeros({}, float64);
    for (iteration_ = 0; iteration_ < iterations; ++iteration_) {
      choices_.seed(body);
      update(field());
      for (int count = 1; count < statements; ++count) statement();
      if (logs)
        results[0][iteration_] = chance(2) ? get_item(fields_[0], logged) : get_item(fields_[0], logged) * number();
      for (int count = observes ? 1 + below(2) : 0; count > 0; --count) {
        if (const array seen = observation(); chance(4))
          total = total + sum(abs(seen));
        else
          results.push_back(seen);
      }
      if (iteration_ == kept) results.push_back(copy(fields_[0]));
    }
    results.insert(results.end(), fields_.begin(), fields_.end());
    results.insert(results.end(), wholes_.begin(), wholes_.end());
    results.push_back(total);
    return results;
  }

  /// Straight code as in one level of a multigrid cycle.
  std::vector<array> run_sweeps() && {
    grid_ = pick<extents>({{301}, {9, 9}, {33, 129}, {64, 200}, {131, 70}, {18, 21, 70}});
    const auto type = pick<dtype>({float32, float64, float64, complex64});
    for (int count = 1 + below(2); count > 0; --count) fields_.push_back(input(type));
    coefficients_.push_back(coefficient());
    const auto every_other = [&](int first) { return std::vector<subscript>(rank(), slice{first, end, 2}); };
    array& u = fields_[0];
    if (chance(2)) {
      if (chance(2)) u = zeros_like(u);
      const shape coarse = get_item(u, every_other(0)).shape();
      set_item(u, every_other(0), noise({coarse.begin(), coarse.end()}, type));
    }
    for (int count = 2 + below(2); count > 0; --count) {
      sweep(u);
      if (chance(3)) layer(u, below(rank()), 0)(ellipsis) = number();
    }
    const array residual = expression(2, [&] { return interior(field(), true); });
    const array fine = get_item(residual, every_other(below(2)));
    fields_.push_back(chance(2) ? residual : fine * number() + fine);
    return fields_;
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

  /// The same numbers, perhaps as a view of a flat, larger or transposed array.
  array stored(const array& a) {
    if (storage_ == 0) return a;
    const shape own = a.shape();
    extents of{own.begin(), own.end()};
    std::vector<subscript> where;
    for (std::int64_t& each : of) {
      where.emplace_back(storage_ == 2 ? slice{1, each + 1} : storage_ == 3 ? slice{1, end, 2} : slice{0, each});
      each = storage_ == 2 ? each + 3 : storage_ == 3 ? 2 * each + 1 : each;
    }
    if (storage_ == 4) of.insert(of.begin(), 20);
    if (storage_ == 5) std::ranges::reverse(of);
    const array& whole = wholes_.emplace_back(noise(storage_ == 1 ? extents{a.size()} : of, a.dtype()));
    if (storage_ == 1) return reshape(whole, a.shape());
    return storage_ == 5 ? transpose(whole) : storage_ == 4 ? whole[7] : get_item(whole, where);
  }

  /// Indices for each axis. Some are negative, and many cells are neighbours or come twice.
  std::vector<array> list_of_cells() {
    const int count = pick<int>({1, 2, 7, 40});
    std::vector<array> indices;
    for (const std::int64_t extent : grid_) {
      std::vector<std::int64_t> along;
      const std::int64_t spread = chance(2) ? extent : std::min<std::int64_t>(extent, 3), first = below(extent);
      for (int k = 0; k < count; ++k) along.push_back((first + below(spread)) % extent - (chance(4) ? extent : 0));
      indices.push_back(astype(asarray(along), chance(2) ? int32 : int64));
    }
    return indices;
  }

  static std::vector<subscript> at(const std::vector<array>& indices) { return {indices.begin(), indices.end()}; }

  void inject(const array& target) {
    const std::int64_t count = sources_[0].size();
    const array row = wavelets_(iteration_, slice{0, count});
    const array strength = chance(3)   ? row
                           : chance(2) ? wavelets_(iteration_, 0) * wavelets_(0, slice{1, count + 1})
                                       : row[0];
    if (chance(3)) return set_item(target, at(sources_), as_type_of(target, strength));
    const array old =
        get_item(chance(4) ? field() : target, at(chance(8) && count == receivers_[0].size() ? receivers_ : sources_));
    set_item(target, at(sources_), as_type_of(target, old * number() + strength));
  }

  array observation() {
    const array a = chance(2) ? field() : interior(field(), true);
    switch (below(7)) {
      case 0: return get_item(field(), at(receivers_));
      case 1: return sum(get_item(field(), at(receivers_)) * number()) + get_item(a, std::vector<subscript>(rank(), 0));
      case 2: return max(abs(a));
      case 3: return sum(a, {-1});
      case 4: return vdot(a, a);
      default: return sum(a * a - number());
    }
  }

  /// Writes some colours of a checkerboard, each from the cells around it.
  void sweep(const array& target) {
    const int step = chance(5) ? 3 : 2;
    for (int colours = 1 + below(4); colours > 0; --colours) {
      std::vector<subscript> colour;
      for (int axis = 0; axis < rank(); ++axis)
        colour.emplace_back(chance(5) || grid_[axis] == 1 ? slice{0, end} : slice{below(step), end, step});
      const auto leaf = [&] {
        return get_item(interior(!coefficients_.empty() && chance(4) ? pick(coefficients_) : field(), true), colour);
      };
      set_item(interior(target, false), colour, as_type_of(target, expression(1 + below(2), leaf)));
    }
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
    if (has_lists_ && chance(2)) return inject(target);
    switch (below(9)) {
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
      case 5: return sweep(target);
      default: update(target);
    }
  }

  extents grid_;
  int radius_ = 1, iteration_ = 0, storage_ = 0;
  bool staggered_ = false, has_lists_ = false;
  std::vector<array> fields_, coefficients_, wholes_, sources_, receivers_;
  array wavelets_;
};

}  // namespace

std::vector<array> run_random_stencil(std::uint64_t seed) { return program{seed}.run(); }
std::vector<array> run_random_sweeps(std::uint64_t seed) { return program{seed}.run_sweeps(); }

}  // namespace lockstep::testing
