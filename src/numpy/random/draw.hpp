// One call of a generator: its parameters, its random numbers and its result.
#pragma once

#include <lockstep/array/random.hpp>

#include "ir/layout.hpp"
#include "ir/ops/ops.hpp"
#include "numpy/random/quantity.hpp"
#include "trace/generator.hpp"

#include <exception>
#include <functional>
#include <limits>

namespace lockstep::runtime {
class device;
}

namespace lockstep::random {

/// The values that a parameter may have.
struct domain {
  static constexpr double least = std::numeric_limits<double>::denorm_min(), most = std::numeric_limits<double>::max();

  double low, high;  ///< both inside
  const char* rule;
  bool allows_nan = false;
};

inline constexpr domain scales{0, std::numeric_limits<double>::infinity(), "not be negative", true};
inline constexpr domain non_negative{0, domain::most, "be finite and not negative"};
inline constexpr domain positive{domain::least, domain::most, "be finite and positive"};
inline constexpr domain probabilities{0, 1, "lie in [0, 1]"};
inline constexpr domain trials{0, 0x1p63, "be a count that fits int64"};

[[nodiscard]] inline const auto& parts_of(const parameter& each) { return detail::access::state(each); }
[[nodiscard]] inline bool is_array(const parameter& each) {
  return detail::access::state(parts_of(each).values) != nullptr;
}
[[nodiscard]] shape shape_of(const parameter& each);
/// The shape to which both broadcast.
[[nodiscard]] shape joint_shape(const char* call, const shape& a, const shape& b);

/// Throws unless the generator has a state.
[[nodiscard]] const std::shared_ptr<detail::generator_state>& stream_of(const char* call, const generator& from);
/// Shares the stream, but draws only `count` rows from `first`, of arrays that have `total`.
[[nodiscard]] generator rows_of(const char* call, const generator& whole, std::int64_t first, std::int64_t count,
                                std::int64_t total);

/// Has one key. Each array of random numbers that it hands out has the next value of the counter's last word, so the
/// order of the calls fixes the stream: never put two of them in one expression, whose order C++ leaves open.
class draw {
public:
  using parameters = std::initializer_list<const parameter*>;

  /// `elementwise` must broadcast to the extents. `others` only have a say in the device.
  draw(const char* call, const generator& from, const shape& extents, parameters elementwise = {},
       parameters others = {});
  draw(const draw&) = delete;
  draw& operator=(const draw&) = delete;
  /// Gives the draw back to the generator if the call throws.
  ~draw();

  [[nodiscard]] const char* call() const { return call_; }
  [[nodiscard]] device on() const;
  [[nodiscard]] const shape& extents() const { return extents_; }
  /// For the numbers that are asked for from now on.
  void set_extents(shape extents);
  /// Throws if the generator is for some rows, and the extents do not begin with their number.
  void require_own_rows() const;
  /// Throws if the generator is for some rows: for a result whose rows depend on each other.
  void require_all_rows() const;

  /// A parameter on the draw's device, converted to a float type.
  [[nodiscard]] quantity take(const parameter& given, dtype type = float64) const;
  [[nodiscard]] quantity take(const parameter& given, const char* name, const domain& allowed, dtype type = float64);
  /// A parameter for use in `require`: on the host if all of them are.
  [[nodiscard]] quantity inspect(const parameter& given, dtype type = float64) const;
  /// Takes an array that was made from inspected ones to the draw's device.
  [[nodiscard]] array placed(const array& inspected) const;
  /// Throws now if the host can tell, and otherwise makes the result throw. The message shows the `culprits`.
  void require(const quantity& holds, std::string_view rule, std::initializer_list<quantity> culprits = {});

  /// `type` is a float type; or uint32 or uint64, for raw words.
  [[nodiscard]] array uniform(dtype type = float64);
  /// Neither 0 nor 1.
  [[nodiscard]] quantity open_uniform(dtype type = float64);
  [[nodiscard]] quantity normal(dtype type = float64);

  struct candidate {
    quantity value, accepted;
  };
  /// Each element for which `wanted` holds tries until it is accepted; the others are 0. `attempt` is called once, and
  /// may ask for up to four arrays of random numbers.
  [[nodiscard]] quantity first_accepted(const quantity& wanted, const std::function<candidate()>& attempt,
                                        dtype type = float64);

  /// A number as an array of the draw's extents; an array as it is, or converted.
  [[nodiscard]] array spread(const quantity& value, dtype type = float64) const;
  /// The call's result, tied to the checks that the device has to make.
  [[nodiscard]] array finish(const quantity& value, dtype type) const;
  [[nodiscard]] array floats(const quantity& value, dtype type) const { return finish(value, float_type(type)); }
  [[nodiscard]] array counts(const quantity& value, dtype type) const;
  /// Throws unless it is float32 or float64.
  [[nodiscard]] dtype float_type(dtype type) const;

private:
  [[nodiscard]] std::optional<array> positions_in_whole(const ir::layout* layout) const;
  [[nodiscard]] array next(ir::op code, dtype type);
  void require(const quantity& holds, bool on_host, std::string_view rule, std::initializer_list<quantity> culprits);
  [[nodiscard]] quantity converted(const parameter& given, dtype type) const;

  const char* call_;
  const std::shared_ptr<detail::generator_state>& stream_;
  const std::optional<detail::generator_state::part>& rows_;
  runtime::device* device_ = nullptr;
  shape extents_;
  bool all_on_host_ = true;
  int exceptions_ = std::uncaught_exceptions();
  std::uint64_t number_ = 0, key_ = 0;
  std::optional<array> iterations_, keys_;  ///< of each element, inside the user's `while_loop`s
  std::uint32_t next_word_ = 0;
  std::optional<array> attempt_word_;  ///< inside `first_accepted`, what `next_word_` is added to
  std::vector<array> checks_;
};

}  // namespace lockstep::random
