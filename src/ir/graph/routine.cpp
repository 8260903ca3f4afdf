#include "ir/graph/routine.hpp"

#include <lockstep/array/indexing.hpp>

#include "ir/kernel/program.hpp"

#include <fmt/format.h>

#include <bit>
#include <tuple>

namespace lockstep::ir {
namespace {

namespace kind = routine_kind;

std::string_view text_of(combiner how) {
  switch (how) {
    case combiner::assign: return "assign";
    case combiner::add: return "add";
    case combiner::multiply: return "multiply";
    case combiner::minimum: return "minimum";
    case combiner::maximum: return "maximum";
    case combiner::bitwise_and: return "bitwise_and";
    case combiner::bitwise_or: return "bitwise_or";
    case combiner::bitwise_xor: return "bitwise_xor";
  }
  return {};
}

std::string_view text_of(factorisation what) {
  switch (what) {
    case factorisation::lu: return "lu";
    case factorisation::lu_solve: return "lu_solve";
    case factorisation::cholesky: return "cholesky";
    case factorisation::qr: return "qr";
    case factorisation::form_q: return "form_q";
    case factorisation::hermitian_eigen: return "hermitian_eigen";
    case factorisation::svd: return "svd";
    case factorisation::eigen: return "eigen";
  }
  return {};
}

std::string_view text_of(transform what) {
  switch (what) {
    case transform::forward: return "forward";
    case transform::inverse: return "inverse";
    case transform::from_real: return "from_real";
    case transform::to_real: return "to_real";
  }
  return {};
}

std::string text_of(const std::vector<std::int64_t>& numbers) { return fmt::format("[{}]", fmt::join(numbers, ", ")); }
std::string text_of(const auto& number) { return fmt::format("{}", number); }

void append_value(std::string& key, double number) { append_key(key, std::bit_cast<std::uint64_t>(number)); }
void append_value(std::string& key, bool flag) { key += flag ? 'y' : 'n'; }
void append_value(std::string& key, const auto& value) { append_key(key, value); }
void append_value(std::string& key, const std::vector<std::int64_t>& numbers) {
  append_key(key, numbers.size());
  for (const std::int64_t each : numbers) append_key(key, each);
}

template <class T>
struct attribute {
  std::string_view label;
  T value;
};
template <class T>
attribute(const char*, T) -> attribute<T>;

// Each gives a kind's name, and then its attributes.
auto describe(const kind::scan& k) { return std::tuple{"scan", attribute{"how", k.how}, attribute{"axis", k.axis}}; }
auto describe(const kind::pack_mask& /*k*/) { return std::tuple{"pack mask"}; }
auto describe(const kind::select& k) { return std::tuple{"select", attribute{"mask_length", k.mask_length}}; }
auto describe(const kind::scatter& k) { return std::tuple{"scatter", attribute{"how", k.how}}; }
auto describe(const kind::search& k) { return std::tuple{"search", attribute{"right", k.right}}; }
auto describe(const kind::contains& /*k*/) { return std::tuple{"contains"}; }
auto describe(const kind::find_bins& /*k*/) { return std::tuple{"find bins"}; }
auto describe(const kind::count_bins& /*k*/) { return std::tuple{"count bins"}; }
auto describe(const kind::matmul& /*k*/) { return std::tuple{"matmul"}; }
auto describe(const kind::library_matmul& /*k*/) { return std::tuple{"matmul", attribute{"library", true}}; }
auto describe(const kind::sort& k) {
  return std::tuple{"sort", attribute{"positions", k.positions}, attribute{"descending", k.descending},
                    attribute{"is_uniform", k.is_uniform}};
}
auto describe(const kind::correlate& k) {
  return std::tuple{"correlate", attribute{"skips_zero_weights", k.skips_zero_weights}};
}
auto describe(const kind::fft& k) {
  return std::tuple_cat(
      std::tuple{"fft", attribute{"what", k.what}, attribute{"outer", k.outer}},
      std::tuple{attribute{"length", k.length}, attribute{"inner", k.inner}, attribute{"scale", k.scale}});
}
auto describe(const kind::library_fft& k) {
  return std::tuple_cat(
      std::tuple{"fft", attribute{"library", true}, attribute{"what", k.what}},
      std::tuple{attribute{"outer", k.outer}, attribute{"lengths", k.lengths}, attribute{"inner", k.inner}});
}
auto describe(const kind::factorise& k) {
  return std::tuple{k.call, attribute{"what", k.what}, attribute{"vectors", k.vectors}};
}

/// Returns the routine's name, and calls `visit(label, value)` for each of its attributes.
std::string_view visit_attributes(const routine& called, auto visit) {
  const auto visit_all = [&](std::string_view name, const auto&... each) {
    (visit(each.label, each.value), ...);
    return name;
  };
  return std::visit([&](const auto& asked) { return std::apply(visit_all, describe(asked)); }, called.kind);
}

}  // namespace

void routine::append_key(std::string& key) const {
  ir::append_key(key, kind.index(), results.size());
  append_value(key, updates);
  visit_attributes(*this, [&](std::string_view, const auto& value) { append_value(key, value); });
  for (const value_type& each : results) ir::append_key(key, each.type, each.shape->digest);
}

std::string_view name_of(const routine& called) {
  return visit_attributes(called, [](std::string_view, const auto&) {});
}

std::string to_string(const routine& called) {
  std::vector<std::string> attributes;
  const std::string_view name = visit_attributes(called, [&](std::string_view label, const auto& value) {
    attributes.push_back(fmt::format("{}={}", label, text_of(value)));
  });
  return attributes.empty() ? std::string{name} : fmt::format("{}({})", name, fmt::join(attributes, ", "));
}

bool is_matmul(const routine& called) {
  return std::holds_alternative<routine_kind::matmul>(called.kind) ||
         std::holds_alternative<routine_kind::library_matmul>(called.kind);
}

}  // namespace lockstep::ir
