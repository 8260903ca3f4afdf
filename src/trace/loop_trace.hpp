// The body of a `while_loop` or a `repeat`, while it is being recorded.
#pragma once

#include "trace/scope.hpp"

namespace lockstep::arrays {

/// A finished body.
struct traced_loop {
  struct number {
    dtype type;
    ir::word value;
    detail::generator_state* generator;            ///< if it is the key of a draw
    std::shared_ptr<const pending_check> check{};  ///< if it is the address of its cell
  };

  ir::loop loop;
  std::vector<array> captures;  ///< the inputs that follow the state, each as a whole storage
  std::vector<number> scalars;

  [[nodiscard]] std::vector<ir::word> numbers() const {
    std::vector<ir::word> values;
    for (const number& each : scalars) values.push_back(each.value);
    return values;
  }

  /// Makes the scalars those of so many iterations later.
  void advance(std::int64_t iterations) {
    for (std::size_t k = 0; k < scalars.size(); ++k) scalars[k].value += iterations * loop.scalars[k].step;
  }
};

/// Is its thread's innermost trace from its construction until `close`. It takes the recorder's lock when it needs it.
class loop_trace final : public scope {
public:
  /// The shape of a conditional loop's elements; null for any other loop.
  loop_trace(runtime::device& on, const ir::layout* elements);
  ~loop_trace() override;

  [[nodiscard]] loop_trace* outer() const { return outer_; }
  [[nodiscard]] bool saw_birth(std::uint64_t birth) const { return birth >= serial_; }
  [[nodiscard]] const ir::layout* elements() const { return elements_; }
  /// This one or the nearest around it that is a `while_loop`'s, or null.
  [[nodiscard]] loop_trace* conditional();

  /// Returns the variable's number. These come before anything is recorded.
  int add_variable(dtype type, const ir::layout* shape);
  /// An array, of a storage of its own, that stands for a variable.
  [[nodiscard]] array variable(int number);

  /// Of a conditional loop: each element's count of iterations, a uint32. Once asked for, it follows the state.
  [[nodiscard]] array iteration_count();
  [[nodiscard]] bool counts_iterations() const { return counts_iterations_; }

  /// A conditional loop keeps the result of a check, so that an element which fails it can leave.
  void note_check(const array& holds);
  [[nodiscard]] std::vector<array> take_checks() { return std::exchange(checked_, {}); }

  /// Notes how many draws the generator has made, if the body has not drawn from it before.
  void before_draw(const std::shared_ptr<detail::generator_state>& generator);
  /// Makes each generator go on as if the body had run this many times.
  void finish_draws(std::int64_t iterations) const;

  /// Before a storage gets a new version: the body goes on reading the present one.
  void keep_version(array_state& storage, array& keeper);

  /// `outputs` has each variable's next value, and then the condition. Every value made in the body ends here.
  [[nodiscard]] traced_loop close(std::span<const array> outputs);

private:
  struct drawn {
    std::shared_ptr<detail::generator_state> generator;
    std::uint64_t before, per_iteration;
  };

  int input_for(array_state& storage) override;
  void note_key(detail::generator_state& generator) override { keys_.emplace(scalars_.size(), &generator); }
  [[nodiscard]] ir::operand output_for(const array& value);
  /// Adds a scalar to the finished body, and returns its number there.
  int add_scalar(traced_loop& to, const ir::operand& scalar) const;
  void end();

  loop_trace* outer_;
  const ir::layout* elements_;
  std::uint64_t serial_ = 0;
  int variables_ =
      0;  ///< a conditional loop's last two, used or not: the iteration count, and whether checks have held
  bool counts_iterations_ = false;
  bool open_ = true;
  std::vector<array> stand_ins_, captures_, checked_;
  std::vector<drawn> draws_;
  std::map<int, detail::generator_state*> keys_;  ///< by the number of the scalar
};

}  // namespace lockstep::arrays
