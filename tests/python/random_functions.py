"""Writes random functions of two integers and two floats, whose integers stay within 64 bits."""

import random

_WHOLE = [
    "({i} + {i})", "({i} - {i})", "({i} * {i} % 1009)", "({i} // {i})", "({i} % {i})", "({i} // -7)", "({i} & {i})",
    "({i} | {i})", "({i} ^ {i})", "(({i} << {i} % 5) % -997)", "({i} >> {i} % 70)", "(-{i})", "(~{i})", "abs({i})",
    "(({i} % 9 - 4) ** ({i} % 6))", "min({i}, {i})", "max({i}, {i}, {i})", "({i} if {b} else {i})", "({i} or {i})",
    "({i} and {i})", "int({r} % -300)", "round({r} % 300)", "int(math.floor({r} % -50))", "divmod({i}, 5)[{i} % 2]",
    "({i}, {i}, {i})[{i} % 6 - 3]", "({b} + {i})",
]  # fmt: skip
_REAL = [
    "({r} + {r})", "({r} - {i})", "({r} * {r})", "({r} / {r})", "({i} / {i})", "({r} // {r})", "({r} % {r})",
    "({i} // {r})", "({r} % {i})", "(-{r})", "abs({r})", "min({r}, {r})", "max({r}, {r})", "({r} if {b} else {r})",
    "math.sqrt(abs({r}))", "math.fmod({r}, 2.5)", "math.copysign({r}, {r})", "float({i})", "({r} or {r})",
    "(complex({r}, {i}) * complex({r}, 2) - 1j).imag", "math.remainder({r}, 1.5)", "math.ldexp({r}, {i} % 7 - 3)",
]  # fmt: skip
_TRUTH = [
    "({i} < {i})", "({r} >= {i})", "({i} == {i})", "({i} < {r} <= {i})", "({i} != {i} > {i})", "(not {i})",
    "({b} and {b})", "({b} or {b})", "({i} % 4 in (0, 3))", "(({i}, {b}) != ({i}, {b}))",
]  # fmt: skip
_LEAVES = {
    "i": ["a", "b", "c"] * 3 + ["1", "2", "(-3)", "17"],
    "r": ["x", "y", "z"] * 3 + ["0.1", "(-2.5)", "3.0"],
    "b": ["(a < b)", "(x > c)", "(c % 2 == 1)", "True"],
}


class _Operands(dict):
    """Gives a new expression for each field of a pattern."""

    def __init__(self, rng, depth):
        self.rng, self.depth = rng, depth

    def __missing__(self, kind):
        if self.depth == 0 or self.rng.random() < 0.2:
            return self.rng.choice(_LEAVES[kind])
        pattern = self.rng.choice({"i": _WHOLE, "r": _REAL, "b": _TRUTH}[kind])
        return pattern.format_map(_Operands(self.rng, self.depth - 1))


def _block(rng, depth, in_loop):
    simple = [
        ["c = {i} % 1013 - 500"], ["a, b = b, {i} % -211"], ["b += {i} % 10"], ["z = {r}"], ["x, y = y, {r}"],
        ["z -= {r}"], ["if {b} and {b}:", "    return {i}, {r}"],
        *[["if {b}:", "    break"], ["if {b}:", "    continue"]] * in_loop,
    ]  # fmt: skip
    nested = [
        ["if {b}:", in_loop],
        ["if {b}:", in_loop, "elif {r}:", in_loop, "else:", in_loop],
        ["for c in range({i} % 5):", True],
        ["for c in range({i} % 9 - 4, {i} % 9 - 4, {i} % 4 - 2 or 3):", True, "else:", False],
        [f"n{depth} = 0", f"while n{depth} < 4 and {{b}}:", f"    n{depth} += 1", True],
    ]
    for _ in range(rng.randint(1, 3)):
        for part in rng.choice(nested if depth and rng.random() < 0.5 else simple):
            if isinstance(part, str):
                yield part.format_map(_Operands(rng, 2))
            else:
                yield from (f"    {line}" for line in _block(rng, depth - 1, part))


def module(seed, count):
    """The text of `count` device functions, their list `FUNCTIONS`, and a kernel `run_all` that calls each."""
    rng = random.Random(seed)
    lines = ["import math", "from lockstep import cuda"]
    for number in range(count):
        ending = "return {i} + a - b + c, {r} + z".format_map(_Operands(rng, 3))
        body = ["c, z = a - b, x * y", *_block(rng, 2, False), ending]
        lines += ["@cuda.jit(device=True)", f"def f{number}(a, b, x, y):", *(f"    {line}" for line in body)]
    lines += [f"FUNCTIONS = [{', '.join(f'f{number}' for number in range(count))}]"]
    lines += ["@cuda.jit", "def run_all(a, b, x, y, wholes, floats):", "    i = cuda.grid(1)"]
    lines += [f"    wholes[{k}, i], floats[{k}, i] = f{k}(a[i], b[i], x[i], y[i])" for k in range(count)]
    return "\n".join(lines) + "\n"
