#include "ir/graph/routine.hpp"

#include <lockstep/array/indexing.hpp>

#include "ir/kernel/program.hpp"

#include <fmt/format.h>

#include <bit>

namespace lockstep::ir {
namespace {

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

/// Gives a kind's name, and calls `attribute(name, value)` for each of its attributes.
template <class Visitor>
struct describer {
  Visitor attribute;

  std::string_view operator()(const routine_kind::scan& scan) {
    attribute("how", scan.how);
    attribute("axis", scan.axis);
    return "scan";
  }
  std::string_view operator()(const routine_kind::pack_mask& /*pack*/) { return "pack mask"; }
  std::string_view operator()(const routine_kind::select& select) {
    attribute("mask_length", select.mask_length);
    return "select";
  }
  std::string_view operator()(const routine_kind::scatter& scatter) {
    attribute("how", scatter.how);
    return "scatter";
  }
  std::string_view operator()(const routine_kind::sort& sort) {
    attribute("positions", sort.positions);
    attribute("descending", sort.descending);
    return "sort";
  }
  std::string_view operator()(const routine_kind::search& search) {
    attribute("right", search.right);
    return "search";
  }
  std::string_view operator()(const routine_kind::find_bins& /*find*/) { return "find bins"; }
  std::string_view operator()(const routine_kind::count_bins& /*count*/) { return "count bins"; }
  std::string_view operator()(const routine_kind::matmul& /*product*/) { return "matmul"; }
  std::string_view operator()(const routine_kind::library_matmul& /*product*/) {
    attribute("library", true);
    return "matmul";
  }
  std::string_view operator()(const routine_kind::fft& fft) {
    attribute("what", fft.what);
    attribute("outer", fft.outer);
    attribute("length", fft.length);
    attribute("inner", fft.inner);
    attribute("scale", fft.scale);
    return "fft";
  }
  std::string_view operator()(const routine_kind::library_fft& fft) {
    attribute("library", true);
    attribute("what", fft.what);
    attribute("outer", fft.outer);
    attribute("lengths", fft.lengths);
    attribute("inner", fft.inner);
    return "fft";
  }
  std::string_view operator()(const routine_kind::factorise& factorise) {
    attribute("what", factorise.what);
    attribute("vectors", factorise.vectors);
    return factorise.call;
  }
};

template <class Visitor>
std::string_view describe(const routine& called, Visitor attribute) {
  return std::visit(describer<Visitor>{attribute}, called.kind);
}

}  // namespace

void routine::append_key(std::string& key) const {
  ir::append_key(key, kind.index(), results.size());
  append_value(key, updates);
  describe(*this, [&](std::string_view, const auto& value) { append_value(key, value); });
  for (const value_type& each : results) ir::append_key(key, each.type, each.shape);
}

std::string_view name_of(const routine& called) {
  return describe(called, [](std::string_view, const auto&) {});
}

std::string to_string(const routine& called) {
  std::vector<std::string> attributes;
  const std::string_view name = describe(called, [&](std::string_view label, const auto& value) {
    attributes.push_back(fmt::format("{}={}", label, text_of(value)));
  });
  return attributes.empty() ? std::string{name} : fmt::format("{}({})", name, fmt::join(attributes, ", "));
}

bool is_matmul(const routine& called) {
  return std::holds_alternative<routine_kind::matmul>(called.kind) ||
         std::holds_alternative<routine_kind::library_matmul>(called.kind);
}

}  // namespace lockstep::ir
