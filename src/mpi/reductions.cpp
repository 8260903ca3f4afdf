// A reduction is a fixed tree: see ir/reduction.hpp. Each process computes the largest nodes that lie within its block,
// and neighbours join their lists of nodes in pairs, until process 0 has the list for the whole.
#include <lockstep/array/joining.hpp>

#include "array/shapes/tools.hpp"
#include "ir/types.hpp"
#include "mpi/rows.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace lockstep::mpi {
namespace {

using namespace arrays;

using reducer = array (*)(array, const axes&, bool);

array reduce_all(array a, const axes& over, bool keep) { return all(std::move(a), over, keep); }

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
      const bool goes = std::ranges::binary_search(reduced_, axis);
      if (goes && axis > 0) row_ *= a.shape(axis);
      if (!goes) order_.push_back(axis), kept_.push_back(a.shape(axis));
      if (!goes || keep) result_.push_back(goes ? 1 : a.shape(axis));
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

  /// Together. The result broadcasts to the table.
  [[nodiscard]] array reduce(reducer how, const array& lines) const;
  [[nodiscard]] array mean(const array& lines) const {
    return reduce(sum, ir::is_inexact(lines.dtype()) ? lines : astype(lines, float64)) / count();
  }

  [[nodiscard]] array shaped(array reduced) const { return reshape(std::move(reduced), result_); }

private:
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
  /// If the order of joining cannot show, one node serves any range.
  node_list(reducer how, bool is_ordered, dtype type, shape extents)
      : how_(how), is_ordered_(is_ordered), type_(type), extents_(std::move(extents)) {
    for (const std::int64_t extent : extents_) elements_ *= extent;
  }

  [[nodiscard]] std::size_t node_bytes() const { return elements_ * itemsize(type_); }

  [[nodiscard]] std::vector<row_range> nodes_of(std::int64_t first, std::int64_t past) const {
    std::vector<row_range> nodes;
    while (first < past) {
      std::int64_t count = past - first;
      if (is_ordered_) count = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)));
      if (is_ordered_ && first > 0) count = std::min(count, first & -first);
      nodes.push_back({first, count});
      first += count;
    }
    return nodes;
  }

  /// The values of the nodes that follow the present ones.
  void append(const std::vector<row_range>& nodes, const std::byte* values) {
    for (const row_range lines : nodes) {
      nodes_.push_back({lines, detail::upload(values, elements_, type_, extents_, device{"reference"})});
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
      detail::read_elements(nodes_[k].value, type_, bytes.data() + k * node_bytes());
    return bytes;
  }

private:
  struct node {
    row_range lines;
    array value;
  };

  [[nodiscard]] bool are_siblings(row_range left, row_range right) const {
    return !is_ordered_ || (left.count == right.count && left.first % (2 * left.count) == 0);
  }

  void join_last_two() {
    const node right = nodes_.back();
    nodes_.pop_back();
    nodes_.back().lines.count += right.lines.count;
    nodes_.back().value = how_(stack({nodes_.back().value, right.value}), 0, false);
  }

  reducer how_;
  bool is_ordered_;
  dtype type_;
  shape extents_;
  std::size_t elements_ = 1;
  std::vector<node> nodes_;
};

array split_reduction::reduce(reducer how, const array& lines) const {
  channel& among = map_.among();
  const std::string arguments = fmt::format("{} and axes ({})", map_.describe(own_), fmt::join(reduced_, ", "));
  if (count() == 0) {
    among.meet(call_, arguments);
    return how(lines, 0, false);
  }
  const dtype type = how(zeros(1, lines.dtype(), lines.device()), 0, false).dtype();
  const bool is_ordered = ir::is_inexact(type) && (how == reducer{sum} || how == reducer{prod});
  node_list list{how, is_ordered, type, kept_};
  const auto nodes_of_ranks = [&](int first, int past) {
    const row_range last = map_.owned_by(std::min(past, among.size()) - 1);
    return list.nodes_of(map_.owned_by(first).first * row_, (last.first + last.count) * row_);
  };

  const int rank = among.rank();
  const std::vector<row_range> own_nodes = nodes_of_ranks(rank, rank + 1);
  std::vector<array> partial;
  for (const row_range each : own_nodes)
    partial.push_back(how(rows_in(lines, {each.first - own_nodes[0].first, each.count}), 0, false));
  std::vector<std::byte> values(own_nodes.size() * list.node_bytes());
  if (!partial.empty()) detail::read_elements(stack(partial), type, values.data());
  list.append(own_nodes, values.data());

  among.meet(call_, arguments);
  channel::without_fail([&] {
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
  return detail::upload(values.data(), values.size() / itemsize(type), type, kept_, own_.device());
}

array plainly(const split_reduction& each, reducer how) { return each.shaped(each.reduce(how, each.table())); }

/// A NaN wins, and so is the extreme if there is one.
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
  return plainly({"mpi::partition::sum", *this, a, over, keep}, lockstep::sum);
}
array partition::prod(const array& a, const axes& over, bool keep) const {
  return plainly({"mpi::partition::prod", *this, a, over, keep}, lockstep::prod);
}
array partition::min(const array& a, const axes& over, bool keep) const {
  return plainly({"mpi::partition::min", *this, a, over, keep}, lockstep::min);
}
array partition::max(const array& a, const axes& over, bool keep) const {
  return plainly({"mpi::partition::max", *this, a, over, keep}, lockstep::max);
}
array partition::any(const array& a, const axes& over, bool keep) const {
  return plainly({"mpi::partition::any", *this, a, over, keep}, lockstep::any);
}
array partition::all(const array& a, const axes& over, bool keep) const {
  return plainly({"mpi::partition::all", *this, a, over, keep}, reduce_all);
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
