// Einstein's summation, as a series of contractions of two arrays.
#include <lockstep/array/products.hpp>

#include "numpy/linalg/support.hpp"

#include <algorithm>
#include <cctype>

namespace lockstep {
namespace {

using namespace arrays;
using namespace algebra;

constexpr const char* call = "einsum";

/// One label for each axis. An ellipsis has become labels 1, 2, ..., counted from its last axis.
using labels = std::string;

bool has(const labels& list, char label) { return list.find(label) != labels::npos; }

template <class Test>
labels those_of(const labels& list, Test wanted) {
  labels result;
  for (const char label : list)
    if (wanted(label) && !has(result, label)) result += label;
  return result;
}

labels ellipsis_labels(int count) {
  labels result;
  for (int label = count; label > 0; --label) result += static_cast<char>(label);
  return result;
}

/// The letters of one term, and where among them its ellipsis is.
struct parsed_term {
  labels letters;
  std::size_t ellipsis_at;

  explicit parsed_term(const std::string& text) : letters(text), ellipsis_at(text.find("...")) {
    if (has_ellipsis()) letters.erase(ellipsis_at, 3);
    for (const char letter : letters)
      if (std::isalpha(static_cast<unsigned char>(letter)) == 0)
        fail<value_error>(call, "'{}' in \"{}\" is no subscript; use letters, and at most one \"...\"", letter, text);
  }
  [[nodiscard]] bool has_ellipsis() const { return ellipsis_at != labels::npos; }
  [[nodiscard]] labels with(int broadcast_axes) const {
    return has_ellipsis() ? labels{letters}.insert(ellipsis_at, ellipsis_labels(broadcast_axes)) : letters;
  }
};

struct equation {
  std::vector<labels> inputs;
  labels output;

  equation(std::string_view subscripts, const std::vector<array>& operands) {
    constexpr std::size_t most_operands = 64;  // choosing their order takes the fourth power of this
    if (operands.size() > most_operands)
      fail<value_error>(call, "it takes at most {} operands, not {}; contract them in groups", most_operands,
                        operands.size());
    std::string text{subscripts}, letters;
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string left = text.substr(0, arrow) + ',';
    if (const auto terms = std::ranges::count(left, ','); terms != std::ssize(operands))
      fail<value_error>(call, "\"{}\" is for {} operands, but {} were given", subscripts, terms, operands.size());
    int broadcast_axes = 0;
    for (std::size_t start = 0; const array& each : operands) {
      const std::string own = left.substr(start, left.find(',', start) - start);
      start += own.size() + 1;
      const parsed_term term{own};
      const int unnamed = each.ndim() - static_cast<int>(term.letters.size());
      if (unnamed < 0 || (unnamed > 0 && !term.has_ellipsis()))
        fail<value_error>(call, "\"{}\" does not fit operand {}, of shape {}", own, inputs.size(),
                          to_string(each.shape()));
      inputs.push_back(term.with(unnamed));
      letters += term.letters;
      broadcast_axes = std::max(broadcast_axes, unnamed);
    }
    if (arrow == std::string::npos) {
      std::ranges::sort(letters);
      output = ellipsis_labels(broadcast_axes) +
               those_of(letters, [&](char c) { return std::ranges::count(letters, c) == 1; });
      return;
    }
    const parsed_term result{text.substr(arrow + 2)};
    for (const char letter : result.letters)
      if (!has(letters, letter) || std::ranges::count(result.letters, letter) > 1)
        fail<value_error>(call, "'{}' in \"{}\" must be in an operand, and only once in the output", letter,
                          subscripts);
    if (broadcast_axes > 0 && !result.has_ellipsis())
      fail<value_error>(call, "the output of \"{}\" needs \"...\" for the axes that have no letter", subscripts);
    output = result.with(broadcast_axes);
  }
};

/// An array in which no label repeats, and each axis has its label's full extent.
struct factor {
  array values;
  labels names;

  /// A view with these axes in this order. Those that it lacks get extent 1.
  [[nodiscard]] array arranged(const labels& order) const {
    const ir::axis_list own = axes_of(values);
    ir::axis_list axes;
    for (const char label : order)
      axes.push_back(has(names, label) ? own[static_cast<int>(names.find(label))] : ir::axis{1, 0});
    return strided(values, axes);
  }
};

class contraction {
public:
  contraction(const equation& asked, const std::vector<array>& operands) : output_(asked.output) {
    extents_.fill(1);
    dtype type = operands[0].dtype();
    for (std::size_t k = 0; k < operands.size(); ++k) {
      type = promote_types(type, operands[k].dtype());
      note_extents(asked.inputs[k], operands[k], k);
    }
    for (std::size_t k = 0; k < operands.size(); ++k) add_factor(asked.inputs[k], as_type(operands[k], type));
  }

  array result() && {
    for (std::size_t k = 0; k < factors_.size(); ++k) sum_own_labels(k);
    while (factors_.size() > 1) contract_best_pair();
    std::vector<int> order;
    for (const char label : output_) order.push_back(static_cast<int>(factors_[0].names.find(label)));
    return transpose(factors_[0].values, order);
  }

private:
  [[nodiscard]] std::int64_t& extent(char label) { return extents_[static_cast<unsigned char>(label)]; }

  [[nodiscard]] extents shape_of(const labels& list) {
    check_rank<value_error>(call, std::ssize(list));
    extents result;
    for (const char label : list) result.push_back(extent(label));
    return result;
  }

  [[nodiscard]] double size_of(const labels& list) {
    double size = 1;
    for (const char label : list) size *= static_cast<double>(extent(label));
    return size;
  }

  void note_extents(const labels& names, const array& a, std::size_t number) {
    for (int axis = 0; axis < a.ndim(); ++axis) {
      const std::int64_t own = a.shape(axis), first = a.shape(static_cast<int>(names.find(names[axis])));
      std::int64_t& known = extent(names[axis]);
      if (own != first || (own != known && own != 1 && known != 1))
        fail<value_error>(call,
                          "axis {} of operand {}, of shape {}, must have extent {} like the others of its subscript",
                          axis, number, to_string(a.shape()), own != first ? first : known);
      if (own != 1) known = own;
    }
  }

  /// Takes the diagonal where a label repeats, and broadcasts. The only operand stays writable, as in NumPy.
  void add_factor(const labels& names, const array& a) {
    const labels distinct = those_of(names, [](char) { return true; });
    const ir::axis_list own = axes_of(a);
    ir::axis_list axes;
    for (const char label : distinct) axes.push_back({extent(label), 0});
    for (int axis = 0; axis < a.ndim(); ++axis)
      axes[static_cast<int>(distinct.find(names[axis]))].stride += own[axis].stride;
    array_state& state = state_of(call, a);
    factors_.push_back({make_view(state, {ir::intern(axes), state.view.offset}), distinct});
  }

  /// The labels of factors i and j that the output or another factor has.
  [[nodiscard]] labels kept_of(std::size_t i, std::size_t j) const {
    labels elsewhere = output_;
    for (std::size_t k = 0; k < factors_.size(); ++k)
      if (k != i && k != j) elsewhere += factors_[k].names;
    const labels own = factors_[i].names + factors_[j].names;
    return those_of(elsewhere, [&](char label) { return has(own, label); });
  }

  static std::vector<int> axes_after(const labels& kept, const labels& summed) {
    std::vector<int> list;
    for (std::size_t k = 0; k < summed.size(); ++k) list.push_back(static_cast<int>(kept.size() + k));
    return list;
  }

  void sum_own_labels(std::size_t k) {
    const labels kept = kept_of(k, k), summed = those_of(factors_[k].names, [&](char c) { return !has(kept, c); });
    if (summed.empty()) return;
    const array terms = factors_[k].arranged(kept + summed);
    const axes over = axes_after(kept, summed);
    factors_[k] = {terms.dtype() == bool_ ? any(terms, over) : as_type(sum(terms, over), terms.dtype()), kept};
  }

  void contract_best_pair() {
    std::size_t first = 0, second = 0;
    std::tuple<bool, double, double> least;
    for (std::size_t i = 0; i < factors_.size(); ++i) {
      for (std::size_t j = i + 1; j < factors_.size(); ++j) {
        const labels &a = factors_[i].names, &b = factors_[j].names, both = those_of(a + b, [](char) { return true; });
        const bool is_outer_product = both.size() == a.size() + b.size();
        const std::tuple cost{is_outer_product, size_of(kept_of(i, j)) - size_of(a) - size_of(b), size_of(both)};
        if (second == 0 || cost < least) std::tie(least, first, second) = std::tuple{cost, i, j};
      }
    }
    factors_[first] = contracted(factors_[first], factors_[second], kept_of(first, second));
    factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(second));
  }

  factor contracted(const factor& a, const factor& b, const labels& kept) {
    const labels summed = those_of(a.names, [&](char c) { return !has(kept, c); });
    const labels stack = those_of(kept, [&](char c) { return has(a.names, c) && has(b.names, c); });
    const labels rows = those_of(a.names, [&](char c) { return !has(b.names, c); });
    const labels columns = those_of(b.names, [&](char c) { return !has(a.names, c); });
    static_cast<void>(shape_of(kept + summed));
    if (summed.empty()) return {a.arranged(kept) * b.arranged(kept), kept};
    // Where each element is used only a few times, a library gains nothing over a sum that fuses and needs no copy.
    constexpr double few = 4;
    if (size_of(rows) * size_of(columns) <= few * few)
      return {sum_of_products(a.arranged(kept + summed), b.arranged(kept + summed), axes_after(kept, summed)), kept};
    const auto matrices = [&](const factor& x, const labels& down, const labels& across) {
      return reshape(x.arranged(stack + down + across),
                     {product_of(shape_of(stack)), product_of(shape_of(down)), product_of(shape_of(across))});
    };
    const labels names = stack + rows + columns;
    return {reshape(matrix_product(call, matrices(a, rows, summed), matrices(b, summed, columns)), shape_of(names)),
            names};
  }

  const recording lock_;
  labels output_;
  std::array<std::int64_t, 256> extents_{};
  std::vector<factor> factors_;
};

}  // namespace

array einsum(std::string_view subscripts, std::vector<array> operands) {
  return contraction{equation{subscripts, operands}, operands}.result();
}

}  // namespace lockstep
