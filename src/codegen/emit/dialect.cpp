#include "codegen/emit/dialect.hpp"

#include <lockstep/error.hpp>

#include <fmt/format.h>

namespace lockstep::compiler {
namespace {

using enum ir::prim;

constexpr spelling wrapping[] = {
    {add, "{T}({U}({0}) + {U}({1}))"}, {subtract, "{T}({U}({0}) - {U}({1}))"}, {multiply, "{T}({U}({0}) * {U}({1}))"},
    {negate, "{T}(-{U}({0}))"},        {shift_left, "{T}({U}({0}) << {1})"},
};

constexpr spelling common[] = {
    {add, "{0} + {1}"},
    {subtract, "{0} - {1}"},
    {multiply, "{0} * {1}"},
    {negate, "-{0}"},
    {divide, "{0} / {1}"},
    {remainder, "{0} % {1}", ir::integers},
    {remainder, "ls::fmod({0}, {1})"},
    {abs, "ls::abs({0})"},
    {sqrt, "ls::sqrt({0})"},
    {fma, "ls::fma({0}, {1}, {2})"},
    {floor, "ls::floor({0})"},
    {ceil, "ls::ceil({0})"},
    {trunc, "ls::trunc({0})"},
    {rint, "ls::rint({0})"},
    {bit_and, "{0} & {1}"},
    {bit_or, "{0} | {1}"},
    {bit_xor, "{0} ^ {1}"},
    {bit_not, "!{0}", ir::booleans},
    {bit_not, "~{0}"},
    {shift_left, "{0} << {1}"},
    {shift_right, "{0} >> {1}"},
    {multiply_high, "ls::multiply_high({0}, {1})"},
    {equal, "{0} == {1}"},
    {not_equal, "{0} != {1}"},
    {less, "{0} < {1}"},
    {less_equal, "{0} <= {1}"},
    {select, "{0} ? {1} : {2}"},
    {convert, "{T}({0})"},
    {bit_cast, "ls::bit_cast<{T}>({0})"},
    {call, "{F}({A})"},
    {rarely, "__builtin_expect({0}, 0) ? {F}({A}) : {1}"},
    {report_unless, "ls::report(!{0}, {1}, {2});"},
    {leave_unless, "if (!{0}) break;"},
    {range, "for ({T} {V} = {0}; {V} < {1}; {V} += {2}) {{"},
    {forever, "for (;;) {{"},
    {branch, "if ({0}) {{"},
    {rare_branch, "if (__builtin_expect({0}, 0)) {{"},
    {otherwise, "else {{"},
    {end, "}}"},
    {exit_unless, "if (!{0}) return;"},
    {invoke, "{F}({A});"},
    {variable, "{T} {V} = {0};"},
    {get, "{0}"},
    {set, "{0} = {1};"},
    {local_array, "{E} {V}[{N}] __attribute__((aligned(16))) = {{0}};"},
    {as_pointer, "({T}){0}"},
    {advance, "{0} + {1}"},
    {read, "{0}[{1}]"},
    {read_constant, "{0}[{1}]"},
    {write, "{0}[{1}] = {2};"},
    {copy_aligned, "for (int k = 0; k < {N}; ++k) {0}[k] = {1}[k];"},
    {prefetch, ""},
    {opaque, "{0}"},
};

}  // namespace

const std::span<const spelling> common_spellings = common, wrapping_spellings = wrapping;

const dialect& find_dialect(std::string_view name) {
  for (const dialect* each : {&cuda_dialect, &hip_dialect, &opencl_dialect, &vector_dialect})
    if (each->name == name) return *each;
  throw internal_error(fmt::format("there is no dialect \"{}\" to write kernels in", name));
}

}  // namespace lockstep::compiler
