// From a launch's arguments to the parameters of a `__global__` function. It follows cuda_c.hpp.
namespace raw {

using ls::detail::arithmetic, ls::detail::one_of, ls::detail::real;

template <class Result, class... Parameters>
LS_FN constexpr int parameter_count(ls::detail::signature<Result, Parameters...>) {
  return sizeof...(Parameters);
}

template <class T>
struct pointee {
  static constexpr bool exists = false, is_const = false;
  using type = void;
};
template <class T>
struct pointee<T*> {
  static constexpr bool exists = true, is_const = one_of<T, const T>;
  using type = ls::detail::plain<T>;
};

/// Bytes, structs and `void` stand for anything. `Element` is the float type of a complex array.
template <class Parameter, class Element>
LS_FN constexpr bool points_to() {
  using T = typename pointee<Parameter>::type;
  if constexpr (arithmetic<T>) {
    return sizeof(T) == 1 || sizeof(Element) == 1 || (sizeof(T) == sizeof(Element) && real<T> == real<Element>);
  } else {
    return true;
  }
}

/// A 64-bit integer may be an address.
template <class Parameter, class Number>
LS_FN constexpr bool takes_number() {
  if (pointee<Parameter>::exists) return !real<Number> && arithmetic<Number> && sizeof(Number) == 8;
  if (arithmetic<Parameter> || __is_enum(Parameter)) return arithmetic<Number> && (real<Parameter> || !real<Number>);
  return requires(Number given) { Parameter(given); } || sizeof(Parameter) == sizeof(Number);
}

template <class Parameter, class Number>
LS_FN Parameter from_number(Number given) {
  if constexpr (requires { Parameter(given); }) {
    return Parameter(given);
  } else {
    return ls::bit_cast<Parameter>(given);
  }
}

/// An array with no axes may stand for its element.
template <class Parameter, class Array>
LS_FN Parameter from_array(Array given) {
  if constexpr (pointee<Parameter>::exists) {
    return reinterpret_cast<Parameter>(given.data());
  } else {
    return from_number<Parameter>(*given.data());
  }
}

template <class Parameter, class... Words>
LS_FN Parameter from_words(Words... words) {
  const uint64_t all[] = {words...};
  Parameter made;
  memcpy(&made, all, sizeof made);
  return made;
}

}  // namespace raw
