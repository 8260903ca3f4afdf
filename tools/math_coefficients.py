#!/usr/bin/env python3
"""Writes include/lockstep/detail/math/coefficients.hpp: the constants and polynomials of the math library.

Needs mpmath and clang-format-19. Each polynomial is a weighted minimax fit by Lawson's iteration. Its leading
coefficients are rounded one at a time and the rest fitted again, so that they make up for the rounding.
"""

import math
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from mpmath import mp  # type: ignore[import-untyped]

Real: TypeAlias = Any  # mpmath has no annotations
Function: TypeAlias = Callable[[Real], Real]

HEADER = Path(__file__).resolve().parent.parent / "include/lockstep/detail/math/coefficients.hpp"
NODES = 160
LAWSON_STEPS = 12
ROUNDED_SINGLY = 4

mp.prec = 320


@dataclass(frozen=True)
class Format:
    name: str
    precision: int
    exponent_bits: int
    suffix: str

    def round(self, x: Real) -> Real:
        with mp.workprec(self.precision):
            return +x

    def literal(self, x: Real) -> str:
        digits, exponent = float(self.round(x)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FLOAT = Format("float", 24, 8, "F")
DOUBLE = Format("double", 53, 11, "")


@dataclass(frozen=True)
class Fit:
    """A polynomial p for which weight * (p - target) is least over [low, high]."""

    name: str
    meaning: str
    target: Function
    weight: Function
    low: Real
    high: Real
    terms: int
    scheme: str = "polynomial"


def odd_fit(name: str, function: Function, limit: Real, terms: int) -> Fit:
    """function(x) = x + x^3 p(x^2) for |x| <= limit, with the least relative error."""

    def ratio(z: Real) -> Real:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    meaning = f"{name}(x) = x + x^3 p(x^2)"
    return Fit(name, meaning, lambda z: (ratio(z) - 1) / z, lambda z: z / ratio(z), 0, limit**2, terms)


def even_fit(name: str, function: Function, limit: Real, terms: int) -> Fit:
    """function(x) = 1 + x^2 p(x^2) for |x| <= limit, with the least relative error."""

    def value(z: Real) -> Real:
        return function(mp.sqrt(z))

    meaning = f"{name}(x) = 1 + x^2 p(x^2)"
    return Fit(name, meaning, lambda z: (value(z) - 1) / z, lambda z: z / value(z), 0, limit**2, terms)


def fits(form: Format) -> list[Fit]:
    def by_format(single: Real, double: Real) -> Real:
        return single if form is FLOAT else double

    # Reductions pick their multiple with a rounded constant, so they overshoot a little.
    half_ln2 = mp.ln2 / 2 * 1.0001
    quarter_pi = mp.pi / 4 + by_format(0.006, 1e-6)
    pole = 3  # erfc's variable is (x - pole) / (x + pole)
    erfc_end = by_format(10.25, 27.5)

    def erfc_factor(t: Real) -> Real:
        x = pole * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (x + 0.5)

    def erf_ratio(z: Real) -> Real:
        return mp.erf(mp.sqrt(z)) / mp.sqrt(z)

    def log_ratio(z: Real) -> Real:
        return 2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z)

    def sine_ratio(z: Real) -> Real:
        return mp.sinpi(mp.sqrt(z) / 2) / mp.sqrt(z)

    return [
        Fit(
            "exp",
            "exp(x) = 1 + x + x^2 p(x)",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / mp.expm1(x),
            -half_ln2,
            half_ln2,
            by_format(5, 10),
        ),
        Fit(
            "exp2",
            "2^x = 1 + x p(x)",
            lambda x: (2**x - 1) / x,
            lambda x: x / 2**x,
            -0.5,
            0.5,
            by_format(6, 11),
        ),
        Fit(
            "log",
            "log(1 + x) = x + x^2 p(x)",
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: x**2 / mp.log1p(x),
            -0.25,
            0.5,
            by_format(9, 21),
        ),
        Fit(
            "log2",
            "log2(1 + x) = x log2_e + x p(x)",
            lambda x: mp.log1p(x) / mp.ln2 / x - form.round(1 / mp.ln2),
            lambda x: x * mp.ln2 / mp.log1p(x),
            -0.2929,
            0.4143,
            by_format(10, 22),
        ),
        Fit(
            "pow",
            "2 atanh(x / 2) = x + x^3 / 12 + x^5 p(x^2)",
            lambda z: (log_ratio(z) - 1 - z / 12) / z**2,
            lambda z: z**2,
            0,
            0.3432**2,
            by_format(3, 7),
        ),
        odd_fit("sin", mp.sin, quarter_pi, by_format(3, 6)),
        even_fit("cos", mp.cos, quarter_pi, by_format(4, 7)),
        odd_fit("tan", mp.tan, quarter_pi, by_format(7, 14)),
        odd_fit("asin", mp.asin, 0.5, by_format(5, 12)),
        # Near 1 its even and odd terms cancel, so summing them apart would lose accuracy.
        # Fitting float a little past 1 makes atan(1) round to pi / 4.
        replace(odd_fit("atan", mp.atan, by_format(1.005, 1), by_format(9, 20)), scheme="horner"),
        odd_fit("sinh", mp.sinh, half_ln2, by_format(2, 5)),
        even_fit("cosh", mp.cosh, half_ln2, by_format(3, 5)),
        odd_fit("tanh", mp.tanh, 0.625, by_format(5, 11)),
        Fit(
            "erf",
            "erf(x) = x + x p(x^2)",
            lambda z: erf_ratio(z) - 1,
            lambda z: 1 / erf_ratio(z),
            0,
            1,
            by_format(7, 12),
        ),
        Fit(
            "erf_tail",
            "erf(x) = 1 - exp(p(x - 1) - x^2)",
            lambda u: mp.log(mp.erfc(u + 1)) + (u + 1) ** 2,
            lambda u: mp.erfc(u + 1),
            0,
            by_format(3, 5),
            by_format(7, 18),
        ),
        Fit(
            "erfc",
            f"erfc(x) = exp(-x^2) (5/8 + p((x - {pole}) / (x + {pole}))) / (x + 1/2)",
            lambda t: erfc_factor(t) - 0.625,
            lambda t: 1 / erfc_factor(t),
            (0.75 - pole) / (0.75 + pole),
            (erfc_end - pole) / (erfc_end + pole),
            by_format(9, 21),
        ),
        Fit("cbrt", "1 / cbrt(x) = p(x), as a first guess", lambda x: 1 / mp.cbrt(x), mp.cbrt, 1, 2, 5),
        # The streams of normal numbers depend on these two, which therefore never change.
        Fit(
            "normal_radius",
            "-2 log(1 + x) = x p(x)",
            lambda x: -2 * mp.log1p(x) / x,
            lambda x: x / mp.log1p(x) / 2,
            -0.25,
            0.5,
            by_format(9, 20),
        ),
        Fit(
            "normal_angle",
            "sin(pi x / 2) = x p(x^2)",
            sine_ratio,
            lambda z: 1 / sine_ratio(z),
            0,
            1,
            by_format(5, 9),
        ),
    ]


def evaluate(coefficients: list[Real], x: Real) -> Real:
    return mp.polyval(coefficients[::-1], x)


def minimax(nodes: list[Real], values: list[Real], weights: list[Real], powers: range) -> list[Real]:
    """The coefficients of `powers`: least squares, again and again, with more emphasis where the error was large."""
    columns = [[w * x**k for x, w in zip(nodes, weights, strict=True)] for k in powers]
    wanted = [w * v for v, w in zip(values, weights, strict=True)]
    emphasis = [mp.one] * len(nodes)
    for _ in range(LAWSON_STEPS):
        stressed = [[e * c for e, c in zip(emphasis, column, strict=True)] for column in columns]
        gram = [[mp.fdot(row, column) for column in columns] for row in stressed]
        solution = list(mp.lu_solve(gram, [mp.fdot(row, wanted) for row in stressed]))
        errors = [abs(mp.fdot(solution, row) - v) for *row, v in zip(*columns, wanted, strict=True)]
        worst = max(errors)
        emphasis = [e * error / worst for e, error in zip(emphasis, errors, strict=True)]
    return solution


def solve(fit: Fit, form: Format) -> tuple[list[Real], Real]:
    """The rounded coefficients, lowest power first, and their worst weighted error."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    values = [fit.target(x) for x in nodes]
    weights = [abs(fit.weight(x)) for x in nodes]
    fixed: list[Real] = []
    while len(fixed) < fit.terms:
        rest = [v - evaluate(fixed, x) for x, v in zip(nodes, values, strict=True)]
        solution = minimax(nodes, rest, weights, range(len(fixed), fit.terms))
        fixed += map(form.round, solution[:1] if len(fixed) < ROUNDED_SINGLY else solution)
    return fixed, max(w * abs(evaluate(fixed, x) - v) for x, v, w in zip(nodes, values, weights, strict=True))


def polynomial_text(single: Fit, double: Fit) -> str:
    branches = []
    for fit, form in ((single, FLOAT), (double, DOUBLE)):
        coefficients, error = solve(fit, form)
        branches.append(
            f"// On [{float(fit.low):.4g}, {float(fit.high):.4g}], with an error of 2^{math.log2(error):.1f}.\n"
            f"return {fit.scheme}(x, {', '.join(map(form.literal, coefficients))});\n"
        )
    return (
        f"/// {single.meaning}\ntemplate <class R>\nLS_FN R {single.name}_polynomial(R x) {{\n"
        f"if constexpr (is_float<R>) {{\n{branches[0]}}} else {{\n{branches[1]}}}\n}}\n"
    )


def truncate(x: Real, bits: int) -> Real:
    return mp.fadd(x, 0, prec=bits, rounding="d")


def constants_text(form: Format) -> str:
    values = {"two_over_pi": 2 / mp.pi, "log2_e": 1 / mp.ln2}
    # Few enough bits that its product with any exponent is exact.
    values["ln2_hi"] = truncate(mp.ln2, form.precision - form.exponent_bits)
    values["ln2_lo"] = mp.ln2 - values["ln2_hi"]
    log10_slope = form.round(values["log2_e"]) * mp.log10(2)  # the polynomial for log2 has the rest of log10(e)
    for name, value in (("log10_slope", log10_slope), ("log10_2", mp.log10(2)), ("twelfth", mp.one / 12)):
        values[f"{name}_hi"] = form.round(value)
        values[f"{name}_lo"] = value - form.round(value)
    # All three positive, so that subtracting zero times each leaves -0 alone.
    values["half_pi_hi"] = truncate(mp.pi / 2, form.precision)
    values["half_pi_mid"] = truncate(mp.pi / 2 - values["half_pi_hi"], form.precision)
    values["half_pi_lo"] = mp.pi / 2 - values["half_pi_hi"] - values["half_pi_mid"]
    lines = "".join(f"static constexpr {form.name} {name} = {form.literal(x)};\n" for name, x in values.items())
    return f"template <>\nstruct constants<{form.name}> {{\n{lines}}};\n"


def two_over_pi_words(form: Format) -> str:
    """Enough words to reach three past the largest exponent."""
    width = form.precision + form.exponent_bits
    count = (2 ** (form.exponent_bits - 1) - form.precision - 1) // width + 4
    with mp.workprec(width * (count + 1)):
        digits = int(mp.ldexp(2 / mp.pi, width * count))
    words = [digits >> (width * i) & (2**width - 1) for i in reversed(range(count))]
    return ", ".join(f"0x{word:0{width // 4}x}{'U' if form is FLOAT else 'ULL'}" for word in words)


def main() -> None:
    parts = [
        "// Generated by tools/math_coefficients.py. Do not edit.\n#pragma once\n",
        "#include <lockstep/detail/math/real.hpp>\n",
        "namespace lockstep::detail::math {\n",
        "/// A constant in several parts is their sum.\ntemplate <class T>\nstruct constants;\n",
        constants_text(FLOAT),
        constants_text(DOUBLE),
        "template <auto... Words>\nstruct word_list {};\n",
        "/// The binary digits of 2 / pi, most significant first.",
        f"using two_over_pi_32 = word_list<{two_over_pi_words(FLOAT)}>;",
        f"using two_over_pi_64 = word_list<{two_over_pi_words(DOUBLE)}>;\n",
        *map(polynomial_text, fits(FLOAT), fits(DOUBLE)),
        "}  // namespace lockstep::detail::math\n",
    ]
    HEADER.write_text("\n".join(parts))
    subprocess.run(["clang-format-19", "-i", HEADER], check=True)


if __name__ == "__main__":
    main()
