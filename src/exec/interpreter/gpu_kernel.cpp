#include "exec/interpreter/gpu_kernel.hpp"

#include "codegen/partial.hpp"

namespace lockstep::interpreter {
namespace {

using compiler::partial;
using ir::pointer;
using ir::value;

constexpr int instruction_words = sizeof(gpu_instruction) / sizeof(ir::word);
constexpr int most_parts = 5;  // of a product of complex numbers
/// A thread has this many elements in flight, if the operation costs no more than `cheap`.
constexpr int unroll = 4, cheap = 16;

value low_half(value word) { return bit_cast(int32, convert(uint32, word)); }
value high_half(value word) { return low_half(word >> 32); }

struct position {
  value row, column;
};

/// A `gpu_instruction` as the kernel sees it.
class decoded {
public:
  explicit decoded(std::vector<value> words) : words_(std::move(words)) {}

  [[nodiscard]] value opcode_number() const { return low_half(words_[0]); }
  [[nodiscard]] value rows() const { return high_half(words_[0]); }
  [[nodiscard]] value columns() const { return low_half(words_[1]); }
  [[nodiscard]] value terms_of_a_thread() const { return high_half(words_[1]); }

  /// The parts of all operands, which are the parameters of an opcode's program.
  [[nodiscard]] std::vector<value> load(const opcode& code, position at) const {
    std::vector<value> parts;
    for (int access = 1; const auto [from, type] : code.operands) {
      if (from == ir::source::scalar)
        parts.push_back(convert(type, unpack_word(ir::stored_type(type), address(access))));
      if (from == ir::source::index)
        parts.push_back(convert(type, bit_cast(int64, address(access)) + convert(int64, offset(access, at))));
      for (int part = 0; from == ir::source::node && part < ir::part_count(type); ++part)
        parts.push_back(convert(ir::part_type(type), element(access, type, at)[part]));
      ++access;
    }
    return parts;
  }

  void store(dtype type, position at, std::span<const value> parts) const {
    for (int part = 0; part < ir::part_count(type); ++part)
      element(0, type, at)[part] = convert(ir::stored_type(type), parts[part]);
  }

private:
  [[nodiscard]] value address(int access) const { return words_[2 + 2 * access]; }
  [[nodiscard]] value offset(int access, position at) const {
    const value strides = words_[3 + 2 * access];
    return at.row * low_half(strides) + at.column * high_half(strides);
  }
  [[nodiscard]] pointer element(int access, dtype type, position at) const {
    return pointer_at(ir::stored_type(type), address(access)) + offset(access, at) * ir::part_count(type);
  }

  std::vector<value> words_;
};

class kernel_writer {
public:
  explicit kernel_writer(int warp) : warp_(warp) {}

  ir::kernel_module write(std::span<const opcode> opcodes) && {
    const pointer list = entry_.pointer_parameter(uint64, "instructions");
    const value count = entry_.parameter(int32, "count");
    totals_ = ir::shared_array(uint64, most_parts * warps(), "totals");
    thread_ = ir::thread_index(int32);
    const auto fetch = [&](value number) {
      std::vector<value> words;
      for (int k = 0; k < instruction_words; ++k) words.push_back((list + number * instruction_words)[k]);
      return words;
    };
    // The next instruction is on its way while this one runs.
    const compiler::partial_place current{fetch(ir::constant(int32, 0)), "word"};
    for (const value number : ir::range{.to = count, .unroll = 1}) {
      const std::vector<value> next = fetch(number + 1);
      dispatch(decoded{current.get()}, opcodes, 0);
      ir::block_barrier();
      current.set(next);
    }
    entry_.finish();
    return std::move(module_);
  }

private:
  [[nodiscard]] int warps() const { return gpu_threads / warp_; }

  /// Among some opcodes, of which the first has this number.
  void dispatch(const decoded& now, std::span<const opcode> opcodes, int first) {
    if (opcodes.size() == 1) return opcodes[0].reduction != nullptr ? reduce(now, opcodes[0]) : map(now, opcodes[0]);
    const auto half = static_cast<int>(opcodes.size() / 2);
    ir::when(
        now.opcode_number() < first + half, [&] { dispatch(now, opcodes.first(half), first); },
        [&] { dispatch(now, opcodes.subspan(half), first + half); });
  }

  static std::vector<value> compute(const decoded& now, const opcode& code, position at) {
    std::vector<value> in = now.load(code, at);
    return code.pointwise != nullptr ? ir::call_inline(*code.pointwise, in) : in;
  }

  void map(const decoded& now, const opcode& code) const {
    const value size = now.rows() * now.columns(), zero = ir::constant(int32, 0);
    const bool is_cheap = code.pointwise == nullptr || code.pointwise->cost() <= cheap;
    if (!is_cheap) return map_elements(now, code, size, 1);
    const auto map_one = [&] {
      ir::when(thread_ == 0, [&] { now.store(code.type, {zero, zero}, compute(now, code, {zero, zero})); });
    };
    ir::when(size == 1, map_one, [&] { map_elements(now, code, size, unroll); });
  }

  void map_elements(const decoded& now, const opcode& code, value size, int copies) const {
    for (const value first : ir::range{.from = thread_, .to = size, .step = copies * gpu_threads, .unroll = 1}) {
      std::vector<position> places;
      std::vector<std::vector<value>> results;
      for (int k = 0; k < copies; ++k) {
        const value number = lesser(first + k * gpu_threads, size - 1), row = number / now.columns();
        results.push_back(compute(now, code, places.emplace_back(position{row, number - row * now.columns()})));
      }
      for (int k = 0; k < copies; ++k)
        ir::when(first + k * gpu_threads < size, [&] { now.store(code.type, places[k], results[k]); });
    }
  }

  /// Threads, and then warps, take aligned ranges, so this is the usual tree.
  void reduce(const decoded& now, const opcode& code) const {
    const reduction_code& how = *code.reduction;
    partial identity;
    std::vector<pointer> totals;
    for (int part = 0; part < std::ssize(how.identity); ++part) {
      const dtype type = how.leaves.code[how.leaves.results[part]].type;
      identity.push_back(ir::constant_bits(type, how.identity[part]));
      totals.push_back((totals_ + part * warps()).as(type));
    }
    const auto join = [&](const partial& a, const partial& b, int = 0) { return compiler::combine(how.combine, a, b); };
    const auto join_lanes = [&](partial own, int lanes) {
      for (int width = 1; width < lanes; width *= 2) {
        partial other;
        for (const value part : own) other.push_back(shuffle_xor(part, width));
        own = join(own, other);
      }
      return own;
    };
    for (const value row : ir::range{.to = now.rows(), .unroll = 1}) {
      const auto leaf = [&](int k) {
        const value column = thread_ * now.terms_of_a_thread() + k;
        const value counts = (k < now.terms_of_a_thread()) & (column < now.columns());
        return compiler::choose(counts, ir::call_inline(how.leaves, now.load(code, {row, select(counts, column, 0)})),
                                identity);
      };
      const compiler::partial_place own{leaf(0), "own"};
      ir::when(now.terms_of_a_thread() > 1, [&] {
        std::vector<partial> leaves{own.get()};
        for (int k = 1; k < most_terms_of_a_thread; ++k) leaves.push_back(leaf(k));
        own.set(compiler::join_tree(leaves, join));
      });
      const partial of_warp = join_lanes(own.get(), warp_);
      ir::when(thread_ % warp_ == 0, [&] { compiler::partial_place{totals, thread_ / warp_}.set(of_warp); });
      ir::block_barrier();
      ir::when(thread_ < warp_, [&] {
        const partial total = join_lanes(compiler::partial_place{totals, thread_ % warps()}.get(), warps());
        ir::when(thread_ == 0, [&] {
          now.store(code.type, {row, ir::constant(int32, 0)}, std::span{total}.subspan(how.first_result));
        });
      });
      ir::block_barrier();
    }
  }

  int warp_;
  ir::kernel_module module_;
  ir::procedure_builder entry_{module_, "lockstep_run", ir::linkage::exported, gpu_threads};
  pointer totals_;  ///< for each part of a reduction, that of each warp
  value thread_;
};

}  // namespace

ir::kernel_module write_gpu_interpreter(std::span<const opcode> opcodes, int warp) {
  return kernel_writer{warp}.write(opcodes);
}

}  // namespace lockstep::interpreter
