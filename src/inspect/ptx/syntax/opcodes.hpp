// The instructions of PTX, each described once, and what the suffixes of a mnemonic mean.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace lockstep::inspect::ptx {

/// The instructions that an analysis or the wording tells apart. For all `other`, their row says enough.
// clang-format off
enum class op : std::uint8_t {
  unknown, other,
  add, sub, mul, mad, fma, div, rem, neg, abs, min, max, bit_and, bit_or, bit_xor, bit_not, shl, shr, bfe, bfi,
  setp, selp, mov, cvt, cvta,
  ld, st, atom, red, copy_async, copy_bulk, matrix_load, matrix_store, mma, shfl,
  bra, brx, call, ret, exit, trap, barrier,
};
// clang-format on

[[nodiscard]] constexpr bool is_any_of(op code, std::initializer_list<op> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

enum class category : std::uint8_t {
  unknown,
  arithmetic,
  logic,
  move,
  conversion,
  memory,
  atomic,
  tensor,
  warp,
  synchronisation,
  control,
};

/// What an instruction writes to its first operand.
enum class outcome : std::uint8_t {
  nothing,
  computed,    ///< a function of its other operands alone
  loaded,      ///< the contents of memory: equal operands give threads equal values
  per_warp,    ///< one value for the warp
  per_block,   ///< one value for the block
  per_thread,  ///< a value that differs between threads, whatever their operands
  opaque,      ///< one of which nothing is known
};

struct opcode {
  std::string_view name;  ///< the start of a mnemonic; the longest that fits is taken
  op code;
  category kind;
  outcome writes;
  std::string_view words;
};

enum class space : std::uint8_t { generic, reg, global, shared, local, constant, param };

struct data_type {
  enum class family : std::uint8_t { none, predicate, bits, unsigned_integer, signed_integer, floating, handle };

  family is = family::none;
  std::uint8_t bits = 0;    ///< of one number
  std::uint8_t packed = 1;  ///< 2 for f16x2
  std::string_view name;    ///< "f32"
  std::string_view words;   ///< "float32"

  [[nodiscard]] bool is_float() const { return is == family::floating; }
  [[nodiscard]] bool is_signed() const { return is == family::signed_integer; }
  [[nodiscard]] bool is_integer() const { return is == family::bits || is == family::unsigned_integer || is_signed(); }
  [[nodiscard]] int bytes() const { return (bits * packed + 7) / 8; }
};

enum class relation : std::uint8_t { none, eq, ne, lt, le, gt, ge, both_numbers, either_nan };

/// An opcode with its suffixes, such as `ld.global.nc.v4.f32`.
struct mnemonic {
  std::string_view text;
  const opcode* row = nullptr;
  op code = op::unknown;
  data_type type;         ///< the first that it names
  data_type source_type;  ///< the second, or else the first
  space in = space::generic;
  space from = space::generic;  ///< the second space, which a copy reads
  relation compares = relation::none;
  bool true_if_nan = false;  ///< of a comparison
  bool high = false, wide = false, saturates = false;
  int vector = 1;
  std::vector<std::string_view> suffixes;  ///< all that follows the row's name, without the dots

  [[nodiscard]] bool has(std::string_view suffix) const;
  /// Whether it names a rounding of floats, which also keeps ptxas from fusing it.
  [[nodiscard]] bool names_rounding() const { return has("rn") || has("rz") || has("rm") || has("rp"); }
};

/// The result refers to `text`.
[[nodiscard]] mnemonic decode(std::string_view text);

/// Of a tensor-core instruction: an m x k matrix times a k x n one.
struct matrix_shape {
  int m = 0, n = 0, k = 0;  ///< 0 where the mnemonic does not say
  data_type factors;
};

[[nodiscard]] matrix_shape shape_of(const mnemonic& form);

[[nodiscard]] const data_type* find_type(std::string_view name);
[[nodiscard]] std::optional<space> find_space(std::string_view name);
[[nodiscard]] std::string_view to_string(space where);
[[nodiscard]] std::string_view to_string(category kind);

/// What a suffix such as `rz` or `ftz` asks for. Empty if it adds nothing to the instruction's own words.
[[nodiscard]] std::string_view suffix_words(std::string_view suffix);

/// Among which threads a special register differs.
enum class extent : std::uint8_t { none, blocks, warps, threads };

struct special_register {
  std::string_view name;  ///< without `.x`
  std::string_view cuda;  ///< its name in CUDA C++, if it has one
  extent differs;
  std::string_view words;
};

/// For a name such as `%tid.x` or `%envreg3`. Null if it is none.
[[nodiscard]] const special_register* find_special(std::string_view name);

}  // namespace lockstep::inspect::ptx
