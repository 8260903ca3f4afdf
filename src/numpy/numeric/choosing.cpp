#include <lockstep/array/choosing.hpp>
#include <lockstep/array/joining.hpp>

#include "numpy/shapes/tools.hpp"
#include "trace/primitives.hpp"
#include "trace/promotion.hpp"

namespace lockstep {
namespace {

using namespace arrays;

std::vector<array> of_one_type(const char* call, const std::vector<operand>& list, device on) {
  std::vector<const operand*> pointers;
  for (const operand& each : list) pointers.push_back(&each);
  const dtype type = result_type(call, pointers);
  std::vector<array> converted;
  for (const operand& each : list) converted.push_back(as_array(each, type, on));
  return converted;
}

}  // namespace

array choose(const array& index, const std::vector<operand>& choices, index_mode mode) {
  if (choices.empty()) fail<value_error>("choose", "it needs at least one choice");
  const array chosen = within("choose", index, std::ssize(choices), mode);
  const std::vector<array> values = of_one_type("choose", choices, index.device());
  array result = values[0];
  for (std::size_t k = values.size() > 1 ? 1 : 0; k < values.size(); ++k)
    result = where(chosen == k, values[k], std::move(result));
  return dense(std::move(result));
}

array select(const std::vector<array>& conditions, const std::vector<operand>& choices, operand otherwise) {
  if (conditions.empty() || conditions.size() != choices.size())
    fail<value_error>("select", "there are {} conditions and {} choices; give one of each, or more pairs",
                      conditions.size(), choices.size());
  std::vector<operand> every = choices;
  every.push_back(std::move(otherwise));
  const std::vector<array> values = of_one_type("select", every, conditions[0].device());
  array result = values.back();
  for (std::size_t k = conditions.size(); k-- > 0;) {
    if (conditions[k].dtype() != bool_)
      fail<type_error>("select", "condition {} is {}, and must be bool", k, to_string(conditions[k].dtype()));
    result = where(conditions[k], values[k], std::move(result));
  }
  return dense(std::move(result));
}

void putmask(const array& a, const array& mask, operand values) {
  if (mask.size() != a.size())
    fail<value_error>("putmask", "a mask of shape {} does not match shape {}", to_string(mask.shape()),
                      to_string(a.shape()));
  const array source = as_array(values, a.dtype(), a.device());
  if (source.size() == 0) return;
  a(ellipsis) = where(reshape(mask, a.shape()), source.ndim() == 0 ? source : resize(source, a.shape()), a);
}

}  // namespace lockstep
