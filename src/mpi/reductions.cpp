// A reduction is a fixed tree: see ir/ops/reduction.hpp. Each process computes the largest nodes that lie within its
// block, and neighbours join their lists of nodes in pairs, until process 0 has the list for the whole.
#include <lockstep/array/joining.hpp>

#include "ir/types.hpp"
#include "mpi/rows.hpp"
#include "numpy/scaled_product.hpp"
#include "numpy/shapes/tools.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <functional>

namespace lockstep::mpi {
namespace {

using namespace arrays;

using reducer = array (*)(array, const axes&, bool);

array reduce_all(array a, const axes& over, bool keep) { return all(std::move(a), over, keep); }

/// How the nodes of a tree are computed. Both functions reduce the first axis.
struct node_rule {
  std::function<array(const array&)> of_lines, of_nodes;
  dtype type;
  shape extents;
  bool is_ordered;  ///< if the order of joining cannot show, one node serves any range
};

/// A partial product as one array on the host, which holds both parts exactly along a new last axis.
array packed(const scaled_array& product) {
  const dtype wide = promote_types(product.significands.dtype(), float64);
  const auto on_host = [&](const array& part) { return astype(to_device(part, device{"reference"}), wide); };
  return stack({on_host(product.significands), on_host(product.scales)}, -1);
}

scaled_array unpacked(const array& product, dtype type) {
  return {astype(product(ellipsis, 0), type), astype(real(product(ellipsis, 1)), int64)};
}

/// A local array as a table, with the reduced axes as one in front.
class split_reduction {
public:
  split_reduction(const char* call, const partition& rows, const array& a, const axes& over, bool keep)
      : call_(call), map_(map_of(rows)), own_(map_.owned_part(call, a)), reduced_(axes_among(call, a.ndim(), over)) {
    std::ranges::sort(reduced_);
    if (reduced_.empty() || reduced_[0] != 0)
      fail<value_error>(call, "the axes lack the first, so no other process is needed; reduce the local array itself");
    order_ = reduced_;
    for (int axis = 0; axis < a.ndim(); ++axis) {
      const bool is_reduced = std::ranges::binary_search(reduced_, axis);
      if (is_reduced && axis > 0) row_ *= a.shape(axis);
      if (!is_reduced) {
        order_.push_back(axis);
        kept_.push_back(a.shape(axis));
      }
      if (!is_reduced || keep) result_.push_back(is_reduced ? 1 : a.shape(axis));
    }
  }

  /// The elements that go into each result.
  [[nodiscard]] std::int64_t count() const { return map_.total() * row_; }

  [[nodiscard]] array table() const {
    std::vector<std::int64_t> extents = kept_;
    extents.insert(extents.begin(), own_.shape(0) * row_);
    return reshape(transpose(own_, order_), extents);
  }

  /// Of each line of the table, in the whole.
  [[nodiscard]] array positions() const {
    const array numbers = arange(own_.shape(0) * row_, int64, own_.device()) + map_.owned().first * row_;
    return along(numbers, 0, static_cast<int>(kept_.size()) + 1);
  }

  /// Collective. The result broadcasts to the table.
  [[nodiscard]] array reduce(reducer how, const array& lines) const;
  [[nodiscard]] array product(const array& lines) const;
  [[nodiscard]] array mean(const array& lines) const {
    return reduce(sum, ir::is_inexact(lines.dtype()) ? lines : astype(lines, float64)) / count();
  }

  [[nodiscard]] array shaped(array reduced) const { return reshape(std::move(reduced), result_); }

private:
  void rendezvous() const {
    map_.among().rendezvous(call_, fmt::format("{} and axes ({})", map_.describe(own_), fmt::join(reduced_, ", ")));
  }
  /// Collective. Every process gets the root of the tree, on the device `on`.
  [[nodiscard]] array root(const node_rule& rule, const array& lines, device on) const;

  const char* call_;
  const row_map& map_;
  array own_;
  std::vector<int> reduced_, order_;
  std::vector<std::int64_t> kept_, result_;
  std::int64_t row_ = 1;  ///< lines of the table for each row of the array
};

/// The partial results of some neighbouring lines, on the host.
class node_list {
public:
  explicit node_list(const node_rule& rule) : rule_(rule) {
    for (const std::int64_t extent : rule.extents) elements_ *= extent;
  }

  [[nodiscard]] std::size_t node_bytes() const { return elements_ * itemsize(rule_.type); }

  [[nodiscard]] std::vector<row_range> nodes_of(std::int64_t first, std::int64_t past) const {
    std::vector<row_range> nodes;
    while (first < past) {
      std::int64_t count = past - first;
      if (rule_.is_ordered) count = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)));
      if (rule_.is_ordered && first > 0) count = std::min(count, first & -first);
      nodes.push_back({first, count});
      first += count;
    }
    return nodes;
  }

  /// The values of the nodes that follow the present ones.
  void append(const std::vector<row_range>& nodes, const std::byte* values) {
    for (const row_range lines : nodes) {
      nodes_.push_back({lines, detail::upload(values, elements_, rule_.type, rule_.extents, device{"reference"})});
      values += node_bytes();
      while (nodes_.size() > 1 && are_siblings(nodes_.end()[-2].lines, nodes_.back().lines)) join_last_two();
    }
  }

  /// For the list of all lines: a node without a right half is its left half.
  void join_all() {
    while (nodes_.size() > 1) join_last_two();
  }

  [[nodiscard]] std::vector<std::byte> values() const {
    std::vector<std::byte> bytes(nodes_.size() * node_bytes());
    for (std::size_t k = 0; k < nodes_.size(); ++k)
      detail::read_elements(nodes_[k].value, rule_.type, bytes.data() + k * node_bytes());
    return bytes;
  }

private:
  struct node {
    row_range lines;
    array value;
  };

  [[nodiscard]] bool are_siblings(row_range left, row_range right) const {
    return !rule_.is_ordered || (left.count == right.count && left.first % (2 * left.count) == 0);
  }

  void join_last_two() {
    const node right = nodes_.back();
    nodes_.pop_back();
    nodes_.back().lines.count += right.lines.count;
    nodes_.back().value = rule_.of_nodes(stack({nodes_.back().value, right.value}));
  }

  const node_rule& rule_;
  std::size_t elements_ = 1;
  std::vector<node> nodes_;
};

array split_reduction::reduce(reducer how, const array& lines) const {
  if (count() == 0) {
    rendezvous();
    return how(lines, 0, false);
  }
  const dtype type = how(zeros(1, lines.dtype(), lines.device()), 0, false).dtype();
  const auto of_first_axis = [how](const array& each) { return how(each, 0, false); };
  const bool is_ordered = ir::is_inexact(type) && how == reducer{sum};
  return root({of_first_axis, of_first_axis, type, kept_, is_ordered}, lines, own_.device());
}

array split_reduction::product(const array& lines) const {
  const dtype type = lines.dtype();
  if (!ir::is_inexact(type) || count() == 0) return reduce(prod, lines);
  const auto of_lines = [&](const array& each) { return packed(partial_prod(call_, {each, zeros_like(each, int64)})); };
  const auto of_nodes = [&](const array& each) { return packed(partial_prod(call_, unpacked(each, type))); };
  std::vector<std::int64_t> extents = kept_;
  extents.push_back(2);
  const array whole =
      root({of_lines, of_nodes, promote_types(type, float64), extents, true}, lines, device{"reference"});
  return to_device(unscaled(call_, unpacked(whole, type)), own_.device());
}

array split_reduction::root(const node_rule& rule, const array& lines, device on) const {
  channel& among = map_.among();
  node_list list{rule};
  const auto nodes_of_ranks = [&](int first, int past) {
    const row_range last = map_.owned_by(std::min(past, among.size()) - 1);
    return list.nodes_of(map_.owned_by(first).first * row_, (last.first + last.count) * row_);
  };

  const int rank = among.rank();
  const std::vector<row_range> own_nodes = nodes_of_ranks(rank, rank + 1);
  std::vector<array> partial;
  for (const row_range each : own_nodes)
    partial.push_back(rule.of_lines(rows_in(lines, {each.first - own_nodes[0].first, each.count})));
  std::vector<std::byte> values(own_nodes.size() * list.node_bytes());
  if (!partial.empty()) detail::read_elements(stack(partial), rule.type, values.data());
  list.append(own_nodes, values.data());

  rendezvous();
  channel::run_or_abort([&] {
    int width = 1;
    for (; width < among.size() && rank % (2 * width) == 0; width *= 2) {
      if (rank + width >= among.size()) continue;
      const std::vector<row_range> nodes = nodes_of_ranks(rank + width, rank + 2 * width);
      values.resize(nodes.size() * list.node_bytes());
      among.transfer({}, {{{rank + width, values.data(), values.size()}}});
      list.append(nodes, values.data());
    }
    if (rank == 0) list.join_all();
    values = list.values();
    if (rank != 0) among.transfer({{{rank - width, values.data(), values.size()}}}, {});
    values.resize(list.node_bytes());
    among.broadcast(values.data(), values.size(), 0);
  });
  return detail::upload(values.data(), values.size() / itemsize(rule.type), rule.type, rule.extents, on);
}

array reduce_plainly(const split_reduction& each, reducer how) { return each.shaped(each.reduce(how, each.table())); }

/// The first NaN counts as the extreme, as in NumPy.
array first_extreme(const split_reduction& each, reducer how) {
  const array lines = each.table(), extreme = each.reduce(how, lines);
  return each.shaped(each.reduce(min, where((lines == extreme) | isnan(lines), each.positions(), INT64_MAX)));
}

array variance(const split_reduction& each, double correction) {
  const auto squares = [&] {
    const array lines = each.table(), deviation = lines - each.mean(lines);
    return ir::is_complex(deviation.dtype()) ? square(real(deviation)) + square(imag(deviation)) : square(deviation);
  };
  return each.shaped(each.reduce(sum, squares()) / std::max(static_cast<double>(each.count()) - correction, 0.0));
}

}  // namespace

array partition::sum(const array& a, const axes& over, bool keep) const {
  return reduce_plainly({"mpi::partition::sum", *this, a, over, keep}, lockstep::sum);
}
array partition::prod(const array& a, const axes& over, bool keep) const {
  const split_reduction each{"mpi::partition::prod", *this, a, over, keep};
  return each.shaped(each.product(each.table()));
}
array partition::min(const array& a, const axes& over, bool keep) const {
  return reduce_plainly({"mpi::partition::min", *this, a, over, keep}, lockstep::min);
}
array partition::max(const array& a, const axes& over, bool keep) const {
  return reduce_plainly({"mpi::partition::max", *this, a, over, keep}, lockstep::max);
}
array partition::any(const array& a, const axes& over, bool keep) const {
  return reduce_plainly({"mpi::partition::any", *this, a, over, keep}, lockstep::any);
}
array partition::all(const array& a, const axes& over, bool keep) const {
  return reduce_plainly({"mpi::partition::all", *this, a, over, keep}, reduce_all);
}
array partition::argmin(const array& a, const axes& over, bool keep) const {
  return first_extreme({"mpi::partition::argmin", *this, a, over, keep}, lockstep::min);
}
array partition::argmax(const array& a, const axes& over, bool keep) const {
  return first_extreme({"mpi::partition::argmax", *this, a, over, keep}, lockstep::max);
}
array partition::mean(const array& a, const axes& over, bool keep) const {
  const split_reduction each{"mpi::partition::mean", *this, a, over, keep};
  return each.shaped(each.mean(each.table()));
}
array partition::var(const array& a, const axes& over, bool keep, double correction) const {
  return variance({"mpi::partition::var", *this, a, over, keep}, correction);
}
array partition::stddev(const array& a, const axes& over, bool keep, double correction) const {
  return sqrt(variance({"mpi::partition::stddev", *this, a, over, keep}, correction));
}

}  // namespace lockstep::mpi
