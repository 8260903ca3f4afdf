#include "numpy/lazy_selection.hpp"

#include <lockstep/array/creation.hpp>

#include "numpy/elementwise.hpp"
#include "trace/lazy_arrays.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"

#include <algorithm>
#include <variant>

namespace lockstep::arrays {
namespace {

// Beyond these, a mask that is mostly false would make the work on all elements cost more than counting it.
constexpr std::ptrdiff_t most_operations = 24, longest_row = 32;

/// Each source is a whole array that is kept alive, and selections are found by a search.
constexpr std::size_t most_sources = 8, most_selections = 64;

/// Equal for masks that are one view of one version.
struct mask_identity {
  std::uint64_t stamp;
  lockstep::shape shape;
  std::vector<std::int64_t> strides;
  std::int64_t offset;
  friend bool operator==(const mask_identity&, const mask_identity&) = default;
};

/// A selection from a source, or an operation. It never changes, so selections share their steps.
struct step {
  std::optional<array> source{};
  const char* call = nullptr;
  ir::op code = ir::op::cast;
  dtype type = bool_, result = bool_;
  std::vector<std::variant<const step*, array, scalar>> operands{};
};
using step_list = std::vector<std::shared_ptr<const step>>;

struct lazy_selection final : recipe {
  lazy_selection(array its_mask, mask_identity identity, step_list its_steps)
      : mask(std::move(its_mask)), by(std::move(identity)), steps(std::move(its_steps)) {}

  [[nodiscard]] const ir::layout* whole_shape() const { return state_of("array", steps[0]->source.value()).shape(); }
  [[nodiscard]] array evaluate() const override;

  array mask;  ///< as it was then
  mask_identity by;
  step_list steps;  ///< each after those that it reads; the last gives the value
};

/// Null for a number, and for an array whose size is known.
std::shared_ptr<const lazy_selection> lazy_selection_in(const operand& each) {
  const array_state* const state = array_in(each) != nullptr ? detail::access::state(*array_in(each)) : nullptr;
  if (state == nullptr || !state->is_lazy) return nullptr;
  return std::dynamic_pointer_cast<const lazy_selection>(entry_of(*state).recipe);
}

mask_identity identity_of(const array& mask) {
  static constinit std::uint64_t stamps = 0;
  array_state& state = state_of("array", mask);
  std::uint64_t& stamp = state.storage().stamp;
  if (stamp == 0) stamp = ++stamps;
  return {stamp, state.view.layout->shape, state.view.layout->strides, state.view.offset};
}

std::size_t sources_kept() {
  std::vector<const step*> found;
  for (const lazy_array& lazy : lazy_arrays())
    for (const auto& each : dynamic_cast<const lazy_selection&>(*lazy.recipe).steps)
      if (each->source && std::ranges::count(found, each.get()) == 0) found.push_back(each.get());
  return found.size();
}

/// Others write shared memory without our knowing, so it has no snapshot.
bool is_shared(const array& a) { return state_of("array", a).storage().home != nullptr; }

/// What `a` holds now, whatever is written to it later. Elements in memory are not copied: a version never changes.
array snapshot(const array& a) {
  array_state& given = state_of("array", a);
  const version& now = given.storage().now;
  if (!now.memory || given.is_stored_as_another_type())
    return converted("array", given, given.type, axis_order::of_operand(given.view.layout));
  const array same = make_storage(*given.device, given.type, now.whole);
  state_of("array", same).now.memory = now.memory;
  return make_view(state_of("array", same), given.view);
}

array lazy_array_of(lazy_selection selection, dtype type) {
  const ir::layout* const whole = selection.whole_shape();
  ir::axis_list axes;
  axes.push_back({0, 0});
  for (int axis = selection.mask.ndim(); axis < whole->rank(); ++axis) axes.push_back({whole->shape[axis], 0});
  runtime::device& on = *state_of("array", selection.mask).device;
  return make_lazy(on, type, ir::dense_layout(axes), std::make_shared<lazy_selection>(std::move(selection)));
}

/// Whether the operand is a number, a selection like the model, or an array that broadcasts to one of its rows.
bool goes_with(const lazy_selection& model, const operand& each) {
  if (array_in(each) == nullptr) return true;
  const ir::layout* const whole = model.whole_shape();
  if (const auto other = lazy_selection_in(each)) return other->by == model.by && other->whole_shape() == whole;
  const array& given = *array_in(each);
  return given.ndim() <= whole->rank() - model.mask.ndim() && given.device() == model.mask.device() &&
         !is_shared(given) && ir::broadcast(state_of("array", given).shape(), whole) != nullptr;
}

/// Records the steps, on what `take` makes of each source.
array replayed(const step_list& steps, const auto& take) {
  std::vector<array> values;
  const auto operand_for = [&]<class T>(const T& each) -> operand {
    if constexpr (std::is_pointer_v<T>)
      return values[std::ranges::find(steps, each, &step_list::value_type::get) - steps.begin()];
    else
      return each;
  };
  for (const auto& each : steps) {
    if (each->source) {
      values.push_back(take(*each->source));
      continue;
    }
    const std::size_t count = each->operands.size();
    const auto at = [&](std::size_t k) { return std::visit(operand_for, each->operands[std::min(k, count - 1)]); };
    const operand first = at(0), second = at(1), third = at(2);
    const operand* const operands[] = {&first, &second, &third};
    values.push_back(apply_as(each->call, each->code, {operands, count}, each->type, each->result));
  }
  return std::move(values.back());
}

array lazy_selection::evaluate() const {
  return replayed(steps, [&](const array& source) { return select_now(source, mask); });
}

}  // namespace

array select_lazily(const array& a, const array& mask) {
  if (this_thread().innermost != nullptr || is_shared(a) || is_shared(mask) || a.device() != mask.device() ||
      a.size() / mask.size() > longest_row)
    return select_now(a, mask);
  while (sources_kept() >= most_sources && resolve_oldest(*state_of("array", a).device)) {
  }
  return lazy_array_of({snapshot(mask), identity_of(mask), {std::make_shared<step>(step{.source = snapshot(a)})}},
                       a.dtype());
}

std::optional<array> apply_lazily(const char* call, ir::op code, std::span<const operand* const> operands, dtype type,
                                  dtype result) {
  std::shared_ptr<const lazy_selection> model;
  for (const operand* const each : operands)
    if (model == nullptr) model = lazy_selection_in(*each);
  if (model == nullptr || ir::info(code).category != ir::category::arithmetic || this_thread().innermost != nullptr ||
      lazy_arrays().size() >= most_selections ||
      !std::ranges::all_of(operands, [&](const operand* each) { return goes_with(*model, *each); }))
    return std::nullopt;

  lazy_selection made = *model;
  step last{.call = call, .code = code, .type = type, .result = result};
  for (const operand* const each : operands) {
    if (const auto selection = lazy_selection_in(*each)) {
      for (const auto& earlier : selection->steps)
        if (std::ranges::count(made.steps, earlier) == 0) made.steps.push_back(earlier);
      last.operands.emplace_back(selection->steps.back().get());
    } else if (array_in(*each) != nullptr) {
      last.operands.emplace_back(snapshot(*array_in(*each)));
    } else {
      // A number that the type cannot hold is refused now.
      (void)words_of(call, scalar_in(*each), code == ir::op::where && last.operands.empty() ? bool_ : type);
      last.operands.emplace_back(scalar_in(*each));
    }
  }
  if (std::ranges::count_if(made.steps, [](const auto& each) { return !each->source; }) >= most_operations)
    return std::nullopt;
  made.steps.push_back(std::make_shared<step>(std::move(last)));
  return lazy_array_of(std::move(made), result);
}

bool update_lazily(const char* call, const array& target, const array& result) {
  if (!sizeless_state_of(call, target).is_lazy) return false;
  const auto old = lazy_selection_in(target), next = lazy_selection_in(result);
  if (old == nullptr || next == nullptr) return false;
  step_list steps = next->steps;
  if (const dtype type = target.dtype(); type != result.dtype())
    steps.push_back(
        std::make_shared<step>(step{.call = call, .type = type, .result = type, .operands{steps.back().get()}}));
  entry_of(*detail::access::state(target)).recipe =
      std::make_shared<lazy_selection>(old->mask, old->by, std::move(steps));
  return true;
}

std::optional<array> with_all_elements(const operand& value, const array& mask, const shape& extents) {
  const auto selection = lazy_selection_in(value);
  if (selection == nullptr || selection->by != identity_of(mask) || selection->whole_shape()->shape != extents)
    return std::nullopt;
  return replayed(selection->steps, std::identity{});
}

}  // namespace lockstep::arrays
