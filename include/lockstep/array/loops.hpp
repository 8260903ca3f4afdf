// Explicit loops. Their state is one array, a `std::tuple` of them, or a `std::vector<array>`.
//
// Each function that is given is called once, on arrays that stand for the state on every iteration. It may read any
// other array and draw random numbers, but it can neither read the state on the host nor write an array from outside.
#pragma once

#include <lockstep/array/handle.hpp>

#include <tuple>

namespace lockstep {
namespace detail {

using operands = std::vector<operand>;

/// A function of the state, whose type has been forgotten. The results own their arrays.
struct loop_function {
  void* context;
  operands (*call)(void* context, std::vector<array>& state);
};

[[nodiscard]] std::vector<array> while_loop(loop_function condition, loop_function body, operands start);
[[nodiscard]] std::vector<array> repeat(std::int64_t iterations, loop_function body, operands start);

template <class T>
concept tuple_like = requires { std::tuple_size<T>::value; };

template <class Values>
operands operands_of(Values values) {
  operands list;
  if constexpr (tuple_like<Values>) {
    std::apply([&](const auto&... each) { (list.push_back(std::move(detail::operands_of(each)[0])), ...); }, values);
  } else if constexpr (std::is_same_v<Values, std::vector<array>>) {
    for (array& each : values) list.emplace_back(std::move(each));
  } else {
    static_assert(std::is_constructible_v<operand, Values>,
                  "a loop's state is an ls::array, a std::tuple of them, or a std::vector<ls::array>");
    list.emplace_back(std::move(values));
  }
  return list;
}

/// The arrays, in the form in which the state was given.
template <class State>
auto shaped_like(std::vector<array>& list) {
  if constexpr (tuple_like<State>) {
    return [&]<std::size_t... k>(std::index_sequence<k...>) {
      return std::make_tuple(std::move(list[k])...);
    }(std::make_index_sequence<std::tuple_size_v<State>>{});
  } else if constexpr (std::is_same_v<State, std::vector<array>>) {
    return std::move(list);
  } else {
    return std::move(list[0]);
  }
}

template <class State, class Function>
loop_function erase(Function& function) {
  return {&function, [](void* context, std::vector<array>& list) {
            Function& typed = *static_cast<Function*>(context);
            auto state = shaped_like<State>(list);
            if constexpr (tuple_like<State>) {
              return detail::operands_of(std::apply(typed, state));
            } else {
              return detail::operands_of(typed(state));
            }
          }};
}

}  // namespace detail

/// Each element takes `state = body(state)` for as long as its own `condition(state)` holds, all in one kernel. The
/// starting values are broadcast to one shape, and no element may depend on another.
template <class Condition, class Body, class State>
[[nodiscard]] auto while_loop(Condition condition, Body body, State start) {
  std::vector<array> results = detail::while_loop(detail::erase<State>(condition), detail::erase<State>(body),
                                                  detail::operands_of(std::move(start)));
  return detail::shaped_like<State>(results);
}

/// `state = body(state)`, `iterations` times, with the bits and the random numbers of the plain loop.
template <class Body, class State>
[[nodiscard]] auto repeat(detail::whole_number iterations, Body body, State start) {
  std::vector<array> results =
      detail::repeat(iterations.value, detail::erase<State>(body), detail::operands_of(std::move(start)));
  return detail::shaped_like<State>(results);
}

}  // namespace lockstep
