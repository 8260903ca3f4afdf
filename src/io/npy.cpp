#include "io/npy.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/views.hpp>
#include <lockstep/io/npy.hpp>

#include "ir/types.hpp"
#include "numpy/host.hpp"
#include "runtime/registry.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <set>

namespace lockstep {
namespace io {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
/// The host holds this much of an array at a time.
constexpr std::size_t piece_bytes = 4 << 20;
/// NumPy's, such as "f8".
std::string code_of(dtype type) {
  char letter = 'b';
  if (ir::is_integer(type)) letter = ir::is_signed(type) ? 'i' : 'u';
  if (ir::is_inexact(type)) letter = ir::is_complex(type) ? 'c' : 'f';
  return letter + std::to_string(itemsize(type));
}

struct header {
  std::string descr;
  bool is_fortran = false;
  std::vector<std::int64_t> extents;
};

/// Reads the Python dictionary that describes the array.
class header_parser {
public:
  header_parser(const subject& about, std::string_view text) : about_(about), rest_(text) {}

  header parse() {
    header found;
    std::set<std::string_view> keys;
    require(take("{"));
    while (!take("}")) {
      const std::string_view key = quoted();
      keys.insert(key);
      require(take(":"));
      if (key == "descr") {
        if (take("[")) about_.refuse("holds records with named fields; save each field as an array of its own");
        found.descr = quoted();
      } else if (key == "fortran_order") {
        found.is_fortran = take("True");
        require(found.is_fortran || take("False"));
      } else {
        require(key == "shape");
        found.extents = tuple();
      }
      take(",");
    }
    require(keys.size() == 3);
    return found;
  }

private:
  void require(bool holds) const {
    if (!holds) about_.refuse("its header is damaged");
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string_view quoted() {
    require(take("'") || take("\""));
    const std::string_view text = rest_.substr(0, rest_.find_first_of("'\""));
    require(text.size() < rest_.size());
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  std::vector<std::int64_t> tuple() {
    std::vector<std::int64_t> numbers;
    require(take("("));
    while (!take(")")) {
      const auto [past, fault] = std::from_chars(rest_.begin(), rest_.end(), numbers.emplace_back());
      require(fault == std::errc{} && numbers.back() >= 0);
      rest_ = {past, rest_.end()};
      take("L");  // Python 2 wrote it
      take(",");
    }
    return numbers;
  }

  const subject& about_;
  std::string_view rest_;
};

/// Takes the header's bytes off `size`.
header read_header(const subject& about, const byte_source& read, std::uint64_t& size) {
  const auto next = [&](std::size_t bytes) {
    std::string got(std::min<std::uint64_t>(bytes, size), '\0');
    if (read(got.data(), got.size()) < bytes) about.refuse("is cut short within its header");
    size -= bytes;
    return got;
  };
  const std::string start = next(std::min<std::uint64_t>(size, magic.size()));
  if (start.empty() || !magic.starts_with(start)) about.refuse_foreign(start, "an .npy file");
  const int version = static_cast<unsigned char>(next(2)[0]);
  if (version < 1 || version > 3) about.refuse("has version {} of the .npy format; 1, 2 and 3 are known", version);

  std::uint32_t length = 0;
  const std::string field = next(version == 1 ? 2 : 4);
  std::memcpy(&length, field.data(), field.size());
  if (length > 1 << 20)
    about.refuse("its header is damaged: it claims to be {} bytes long, and the limit is 1 MiB; save the array again",
                 length);
  return header_parser{about, next(length)}.parse();
}

dtype type_of(const subject& about, std::string_view code) {
  for (int k = 0; k < ir::dtype_count; ++k)
    if (const auto type = static_cast<dtype>(k); code_of(type) == code) return type;
  if (code.starts_with('O'))
    about.refuse("holds pickled Python objects, and reading those could run any code; save an array of numbers");
  const char* what = "elements";
  if (code.starts_with('U') || code.starts_with('S')) what = "text";
  if (code.starts_with('M') || code.starts_with('m')) what = "dates or durations";
  about.refuse("holds {} of type '{}', which Lockstep lacks; convert them to numbers of up to 64 bits", what,
               code.substr(0, 16));
}

template <class Word>
void swap_words(std::byte* data, std::size_t bytes) {
  for (std::byte* word = data; word != data + bytes; word += sizeof(Word)) std::reverse(word, word + sizeof(Word));
}

void swap_bytes(std::byte* data, std::size_t bytes, std::size_t word) {
  if (word == 2) swap_words<std::uint16_t>(data, bytes);
  if (word == 4) swap_words<std::uint32_t>(data, bytes);
  if (word == 8) swap_words<std::uint64_t>(data, bytes);
}

/// In place, from the end. A float16 has a sign, 5 bits of exponent with a bias of 15, and 10 bits of fraction.
void widen_halves(std::byte* data, std::size_t count) {
  while (count-- > 0) {
    std::uint16_t half = 0;
    std::memcpy(&half, data + 2 * count, sizeof half);
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    float value = exponent == 0 ? std::ldexp(static_cast<float>(fraction), -24)
                                : std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
    if (exponent == 31) value = fraction == 0 ? INFINITY : NAN;
    if (half >> 15 != 0) value = -value;
    std::memcpy(data + 4 * count, &value, sizeof value);
  }
}

/// With the axes in the order of the file's bytes.
array make_room(const subject& about, header found, std::size_t count, dtype type, runtime::device& target) {
  if (found.is_fortran) std::ranges::reverse(found.extents);
  try {
    return arrays::make_upload_target(count, type, found.extents, target);
  } catch (const value_error& impossible) {
    about.refuse("no array can have its shape ({})", impossible.what());
  } catch (const out_of_memory& full) {
    about.refuse<out_of_memory>("{}", full.what());
  }
}

struct element_range {
  std::size_t first, past;
};

/// Which of the file's `count` elements to keep. Gives the header the shape that they make.
std::vector<element_range> choose(const subject& about, header& found, std::size_t count,
                                  const std::optional<row_choice>& kept) {
  if (!kept) return {{0, count}};
  if (found.extents.empty() || found.extents[0] != kept->total)
    about.refuse<value_error>("has shape {}, but the processes share {} rows; remove the file, or name another",
                              to_string(shape{found.extents}), kept->total);
  if (found.is_fortran) about.refuse("is in Fortran order, so it cannot be read by rows; save it in C order");
  const std::size_t row = count / std::max<std::int64_t>(kept->total, 1);
  std::vector<element_range> ranges;
  found.extents[0] = 0;
  for (const row_range& rows : kept->ranges) {
    ranges.push_back({rows.first * row, (rows.first + rows.count) * row});
    found.extents[0] += rows.count;
  }
  return ranges;
}

/// An array that is in both orders counts as one in C order.
bool is_in_fortran_order(const array& a) {
  const auto is_dense = [](const array& each) { return arrays::state_of("save", each).view.layout->is_dense(); };
  return !is_dense(a) && is_dense(transpose(a));
}

}  // namespace

array read_npy(const subject& about, const byte_source& read, std::uint64_t size, device on,
               const std::optional<row_choice>& kept) {
  const header found = read_header(about, read, size);
  const std::string_view code = std::string_view{found.descr}.substr(found.descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const bool is_half = code == "f2";
  const dtype type = is_half ? float32 : type_of(about, code);
  const std::size_t stored_size = is_half ? 2 : itemsize(type);

  double claimed = static_cast<double>(stored_size);  // exact for any size that a file can have
  for (const std::int64_t extent : found.extents) claimed *= static_cast<double>(extent);
  const auto refuse_short = [&](std::uint64_t held) {
    about.refuse("is cut short: its header claims {:.0f} bytes for shape {}, but {} follow", claimed,
                 to_string(shape{found.extents}), held);
  };
  if (!(claimed <= static_cast<double>(size))) refuse_short(size);
  const std::size_t count = static_cast<std::size_t>(claimed) / stored_size;

  runtime::device& target = runtime::state_of(on);
  header chosen = found;
  const std::vector<element_range> ranges = choose(about, chosen, count, kept);
  std::size_t kept_count = 0;
  for (const element_range& each : ranges) kept_count += each.past - each.first;
  const array values = make_room(about, chosen, kept_count, type, target);
  const std::size_t most = piece_bytes / itemsize(type);
  std::vector<std::byte> piece(std::min(count, most) * itemsize(type));
  for (std::size_t done = 0; done < count; done += most) {
    const std::size_t taken = std::min(most, count - done), bytes = taken * stored_size;
    if (const std::size_t got = read(piece.data(), bytes); got < bytes) refuse_short(done * stored_size + got);
    if (found.descr.starts_with('>')) swap_bytes(piece.data(), bytes, stored_size / ir::part_count(type));
    if (is_half) widen_halves(piece.data(), taken);
    if (type == bool_)
      for (std::byte& each : piece) each = std::min(each, std::byte{1});
    std::size_t place = 0;
    for (const element_range& each : ranges) {
      if (const std::size_t first = std::max(each.first, done), past = std::min(each.past, done + taken); first < past)
        target.default_stream().upload(
            detail::access::state(values)->now.memory->data() + (place + first - each.first) * itemsize(type),
            piece.data() + (first - done) * itemsize(type), (past - first) * itemsize(type));
      place += each.past - each.first;
    }
  }
  return found.is_fortran ? transpose(values) : values;
}

npy_writer::npy_writer(const array& values) : npy_writer(values, is_in_fortran_order(values)) {}

npy_writer npy_writer::in_c_order(const array& values) { return {values, false}; }

npy_writer::npy_writer(const array& values, bool is_fortran)
    : npy_writer(values.dtype(), values.shape(), [=] { return is_fortran ? transpose(values) : values; }, is_fortran) {}

npy_writer::npy_writer(dtype type, const shape& extents, std::function<array()> next_part, bool is_fortran)
    : next_part_(std::move(next_part)) {
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': {}, }}", itemsize(type) == 1 ? '|' : '<',
                  code_of(type), is_fortran ? "True" : "False", to_string(extents));
  constexpr std::size_t before_text = 10, alignment = 64;
  text += std::string(alignment - 1 - (before_text + text.size()) % alignment, ' ') + '\n';
  piece_ = magic;
  piece_ += {1, 0, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  piece_ += text;
  size_ =
      piece_.size() + std::accumulate(extents.begin(), extents.end(), std::uint64_t{itemsize(type)}, std::multiplies{});
}

std::string_view npy_writer::next() {
  if (given_ == size_) return {};
  if (given_ > 0) {
    while (left_in_part_ == 0) {
      part_ = ravel(next_part_());
      left_in_part_ = part_.size();
    }
    const dtype type = part_.dtype();
    const std::int64_t first = part_.size() - left_in_part_;
    const std::int64_t count = std::min<std::int64_t>(left_in_part_, piece_bytes / itemsize(type));
    piece_.resize(count * itemsize(type));
    detail::read_elements(part_[slice(first, first + count)], type, piece_.data());
    left_in_part_ -= count;
  }
  given_ += piece_.size();
  return piece_;
}

}  // namespace io

void save(const std::string& file, const array& a) {
  io::npy_writer writer{a};
  io::output_file out{{"save", file}};
  for (std::string_view piece = writer.next(); !piece.empty(); piece = writer.next()) out.write(piece);
  out.commit();
}

array load(const std::string& file, device on) {
  const io::subject about{"load", file};
  const io::input_file in{about};
  const std::uint64_t size = in.size();
  const std::string start = in.start();
  if (start.starts_with("PK")) about.refuse("is a zip archive, not an .npy file; open an .npz file with ls::npz_file");
  if (!io::kind_of(start).empty() && !start.starts_with(io::magic)) about.refuse_foreign(start, "an .npy file");
  return io::read_npy(about, [&](void* to, std::size_t bytes) { return in.read(to, bytes); }, size, on);
}

}  // namespace lockstep
