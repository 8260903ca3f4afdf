// A tuple for kernels, chiefly to return several values: `auto [low, high] = bounds(x);`
#pragma once

#include <lockstep/detail/annotations.hpp>

namespace lockstep {

/// Two to six values. It is a plain struct, so structured bindings need no standard header, and it can be a kernel's
/// argument, sit in shared memory, or be shuffled.
template <class... T>
struct tuple {
  static_assert(sizeof...(T) >= 2 && sizeof...(T) <= 6, "ls::tuple holds two to six values; for more, write a struct");
};

template <class A, class B>
struct tuple<A, B> {
  A first;
  B second;
};

template <class A, class B, class C>
struct tuple<A, B, C> {
  A first;
  B second;
  C third;
};

template <class A, class B, class C, class D>
struct tuple<A, B, C, D> {
  A first;
  B second;
  C third;
  D fourth;
};

template <class A, class B, class C, class D, class E>
struct tuple<A, B, C, D, E> {
  A first;
  B second;
  C third;
  D fourth;
  E fifth;
};

template <class A, class B, class C, class D, class E, class F>
struct tuple<A, B, C, D, E, F> {
  A first;
  B second;
  C third;
  D fourth;
  E fifth;
  F sixth;
};

template <class... T>
tuple(T...) -> tuple<T...>;

namespace detail {

template <int Index, class Tuple>
LS_FN constexpr auto& tuple_element(Tuple& values) {
  if constexpr (Index == 0) {
    return values.first;
  } else if constexpr (Index == 1) {
    return values.second;
  } else if constexpr (Index == 2) {
    return values.third;
  } else if constexpr (Index == 3) {
    return values.fourth;
  } else if constexpr (Index == 4) {
    return values.fifth;
  } else {
    static_assert(Index == 5, "ls::get: the tuple has no such element");
    return values.sixth;
  }
}

template <int Count, class Left, class Right, class Visit>
LS_FN constexpr void for_each_pair(Left& left, Right& right, Visit visit) {
  if constexpr (Count > 0) {
    for_each_pair<Count - 1>(left, right, visit);
    visit(tuple_element<Count - 1>(left), tuple_element<Count - 1>(right));
  }
}

template <class... T>
struct tied {
  tuple<T&...> targets;

  template <class... U>
  LS_FN constexpr void operator=(tuple<U...> values) const {
    static_assert(sizeof...(U) == sizeof...(T), "ls::tie: give as many variables as the tuple has values");
    for_each_pair<sizeof...(T)>(targets, values, [](auto& target, const auto& value) { target = value; });
  }
};

}  // namespace detail

template <int Index, class... T>
LS_FN constexpr auto& get(tuple<T...>& values) {
  return detail::tuple_element<Index>(values);
}

template <int Index, class... T>
LS_FN constexpr auto& get(const tuple<T...>& values) {
  return detail::tuple_element<Index>(values);
}

/// Assigns to variables that exist: `ls::tie(x, v) = step(x, v);`
template <class... T>
LS_FN constexpr detail::tied<T...> tie(T&... targets) {
  return {{targets...}};
}

template <class... T>
LS_FN constexpr bool operator==(const tuple<T...>& a, const tuple<T...>& b) {
  bool equal = true;
  detail::for_each_pair<sizeof...(T)>(a, b, [&](const auto& x, const auto& y) { equal = equal && x == y; });
  return equal;
}

}  // namespace lockstep
