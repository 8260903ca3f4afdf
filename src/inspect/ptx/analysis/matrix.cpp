#include "inspect/ptx/analysis/matrix.hpp"

#include <charconv>

namespace lockstep::inspect::ptx {
namespace {

/// Takes the like of "m16" from the front.
int take_extent(std::string_view& text, char letter) {
  int extent = 0;
  if (!text.starts_with(letter)) return 0;
  const char* end = std::from_chars(text.data() + 1, text.data() + text.size(), extent).ptr;
  text.remove_prefix(end - text.data());
  return extent > 0 && extent <= 1024 ? extent : 0;
}

}  // namespace

matrix_shape shape_of(const mnemonic& form) {
  matrix_shape shape;
  int types = 0;
  for (std::string_view suffix : form.suffixes) {
    types += find_type(suffix) != nullptr ? 1 : 0;
    if (shape.m != 0) continue;
    shape.m = take_extent(suffix, 'm');
    if (shape.m == 0) continue;
    shape.n = take_extent(suffix, 'n');
    shape.k = take_extent(suffix, 'k');
  }
  // A wmma of float16 names only the types of its sums.
  shape.factors = form.text.starts_with("wmma.mma") && types == 2 ? *find_type("f16") : form.source_type;
  return shape;
}

std::pair<int, int> tile_of(const mnemonic& form) {
  const matrix_shape shape = shape_of(form);
  return {form.has("b") ? shape.k : shape.m, form.has("a") ? shape.k : shape.n};
}

}  // namespace lockstep::inspect::ptx
