#include "codegen/emit/dialect.hpp"

namespace lockstep::compiler {
namespace {

using enum ir::prim;
using ir::any_kind;
using ir::booleans;
using ir::integers;

constexpr spelling rows[] = {
    {copy, any_kind, "{0}"},
    {add, integers, "{T}({U}({0}) + {U}({1}))"},
    {add, any_kind, "{0} + {1}"},
    {subtract, integers, "{T}({U}({0}) - {U}({1}))"},
    {subtract, any_kind, "{0} - {1}"},
    {multiply, integers, "{T}({U}({0}) * {U}({1}))"},
    {multiply, any_kind, "{0} * {1}"},
    {negate, integers, "{T}(-{U}({0}))"},
    {negate, any_kind, "-{0}"},
    {divide, any_kind, "{0} / {1}"},
    {remainder, any_kind, "ls::fmod({0}, {1})"},
    {abs, any_kind, "ls::abs({0})"},
    {sqrt, any_kind, "ls::sqrt({0})"},
    {fma, any_kind, "ls::fma({0}, {1}, {2})"},
    {floor, any_kind, "ls::floor({0})"},
    {ceil, any_kind, "ls::ceil({0})"},
    {trunc, any_kind, "ls::trunc({0})"},
    {rint, any_kind, "ls::rint({0})"},
    {bit_and, any_kind, "{0} & {1}"},
    {bit_or, any_kind, "{0} | {1}"},
    {bit_xor, any_kind, "{0} ^ {1}"},
    {bit_not, booleans, "!{0}"},
    {bit_not, any_kind, "~{0}"},
    {shift_left, any_kind, "{T}({U}({0}) << {1})"},
    {shift_right, any_kind, "{0} >> {1}"},
    {multiply_high, any_kind, "ls::multiply_high({0}, {1})"},
    {equal, any_kind, "{0} == {1}"},
    {not_equal, any_kind, "{0} != {1}"},
    {less, any_kind, "{0} < {1}"},
    {less_equal, any_kind, "{0} <= {1}"},
    {select, any_kind, "{0} ? {1} : {2}"},
    {convert, any_kind, "{T}({0})"},
    {bit_cast, any_kind, "ls::bit_cast<{T}>({0})"},
};

}  // namespace

const std::span<const spelling> scalar_spellings = rows;

const dialect& simt_dialect(std::string_view name) {
  return name == "opencl" ? opencl_dialect : name == "hip" ? hip_dialect : cuda_dialect;
}

}  // namespace lockstep::compiler
