"""Lets a CPU tell which lanes of a warp a GPU would run together.

Those are the lanes that are in the same calls, and in the same iteration of each loop. So where a text depends on it,
the CPU compiles a copy in which every call and loop is marked with the macros of `warp.hpp`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

STRING = r'"(?:[^"\\\n]|\\.)*"'
LITERAL = rf"{STRING}|'(?:[^'\\\n]|\\[^\n][^'\n]*)'"
_DIRECTIVE = r"^[ \t]*#(?:\\\n|[^\n])*"
_MACRO_HEAD = re.compile(r"[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([^)]*\))?")
_BODY_AFTER_PARAMETERS = re.compile(r"\)\s*(?:(?:const|mutable|noexcept)\s*)*(?:->[^;{}()=]*)?\{")
_KEYWORDS = {"constexpr", "for", "if", "switch", "while"}
_TEMPLATE_ARGUMENTS = r"(?:\s*<[^;(){}]*>)?"
_QUALIFIER = rf"\w+{_TEMPLATE_ARGUMENTS}(?:\[[^\]]*\])*\s*(?:\.|->|::)\s*"

_Insertion: TypeAlias = tuple[int, str]


class _Outline(NamedTuple):
    """A text as far as its structure goes."""

    code: str  # as long as the text, with literals and directives blanked, but for the bodies of macros
    closing: dict[int, int]  # the place of the bracket that closes each opening one
    bodies: list[range]  # of functions and macros
    functions: set[str]


def _blanked(found: re.Match[str]) -> str:
    head = _MACRO_HEAD.match(found[0])
    if head:
        body = re.sub(rf"{LITERAL}|\\\n", lambda each: " " * len(each[0]), found[0][head.end() :])
        return ";".rjust(head.end()) + body
    return " " * len(found[0])


def _outline(text: str) -> _Outline:
    code = re.sub(rf"{_DIRECTIVE}|{LITERAL}", _blanked, text, flags=re.MULTILINE)
    closing: dict[int, int] = {}
    opened: dict[str, list[int]] = {")": [], "}": []}
    for bracket in re.finditer(r"[(){}]", code):
        if bracket[0] in "({":
            opened[")" if bracket[0] == "(" else "}"].append(bracket.start())
        elif opened[bracket[0]]:
            closing[opened[bracket[0]].pop()] = bracket.start()

    macros = [each for each in re.finditer(_DIRECTIVE, text, re.MULTILINE) if _MACRO_HEAD.match(each[0])]
    bodies = [range(*each.span()) for each in macros]
    functions = set(re.findall(r"(\w+)\s*=\s*\[", code))  # lambdas
    for head in re.finditer(rf"(\w*){_TEMPLATE_ARGUMENTS}\s*\(", code):
        rest = _BODY_AFTER_PARAMETERS.match(code, closing.get(head.end() - 1, len(code)))
        if rest and head[1] not in _KEYWORDS and not any(head.start() in body for body in bodies):
            functions.add(head[1])
            bodies.append(range(rest.end(), closing.get(rest.end() - 1, len(code))))
    return _Outline(code, closing, bodies, functions - {"", *_MACRO_HEAD.findall(text)})


def _loops(outline: _Outline) -> Iterator[_Insertion]:
    code = outline.code
    for loop in re.finditer(r"\b(?:(?:for|while)\s*\(|do\b)", code):
        head_end = loop.end() - 1 if loop[0] == "do" else outline.closing.get(loop.end() - 1)
        if head_end is None:
            continue
        # The end of a do-while, whose semicolon a macro leaves to its user.
        is_tail = code[: loop.start()].rstrip().endswith(("}", ";")) and _ends_statement(outline, head_end + 1)
        if not (loop[0].startswith("while") and is_tail):
            yield loop.start(), " LOCKSTEP_LOOP "
            yield head_end + 1, " LOCKSTEP_LOOP_BODY "


def _ends_statement(outline: _Outline, place: int) -> bool:
    end = min((body.stop for body in outline.bodies if place - 1 in body), default=len(outline.code))
    return outline.code[place:end].lstrip()[:1] in ("", ";")


def _calls(outline: _Outline) -> Iterator[_Insertion]:
    code, names = outline.code, "|".join(sorted(outline.functions))
    for call in re.finditer(rf"\b(?:{_QUALIFIER})*(?:{names}){_TEMPLATE_ARGUMENTS}\s*\(", code) if names else ():
        end, before = outline.closing.get(call.end() - 1), code[: call.start()].rstrip()[-8:]
        if end is None or not any(call.start() in body for body in outline.bodies):
            continue
        follows_name = re.search(r"(?:\w|[.~#]|->|::)$", before) and not re.search(r"\b(?:return|else|do)$", before)
        if not follows_name and not _BODY_AFTER_PARAMETERS.match(code, end):  # or it declares
            yield call.start(), "(LOCKSTEP_CALL, "
            yield end + 1, ")"


def _spins(outline: _Outline, volatile_names: str) -> bool:
    """Whether a lane may wait in a loop for another, which then must not wait for it in turn."""
    code = outline.code
    for loop in re.finditer(r"\bwhile\s*\(", code):
        end = outline.closing.get(loop.end() - 1, loop.end())
        body_start = len(code) - len(code[end + 1 :].lstrip())
        body = code[body_start : outline.closing.get(body_start, body_start)]
        if re.search(rf"\batomic|\b(?:{volatile_names})\b", code[loop.end() : end]) or re.search(
            r"\batomic(?:CAS|Exch)", body
        ):
            return True
    return False


def _outside_parentheses(code: str) -> str:
    shorter = re.sub(r"\([^()]*\)", "", code)
    return code if shorter == code else _outside_parentheses(shorter)


def _volatile_stores(outline: _Outline) -> Iterator[_Insertion]:
    """As in the last warp of the classic reduction: all lanes read, then all write, and then all go on."""
    code = outline.code
    names = "|".join(sorted(set(re.findall(r"\bvolatile\b[\w\s*]*?(\w+)\s*[\[,)=]", code))))
    store = rf"(?:(?<=[;{{}})])|(?<=\belse))\s*(?:{names})\s*\[[^;=]*\]\s*[-+*/|&^]?=(?!=)(?P<value>[^;{{}}]*)(?=;)"
    if not names or "__shared__" not in code or _spins(outline, names):
        return
    for found in re.finditer(store, code):
        if not re.search(r"[(),]", _outside_parentheses(found["value"])):
            yield found.start("value"), " LOCKSTEP_IN_STEP("
            yield found.end("value"), "), LOCKSTEP_IN_STEP(0)"


def with_divergence_tracked(text: str) -> str:
    """Of C++ without comments, whose parts each begin with a `#line`. A GPU compiles it as it is."""
    if "__activemask" not in text and "volatile" not in text:
        return text
    outline = _outline(text)
    stores = list(_volatile_stores(outline))
    if not stores and "__activemask" not in outline.code:
        return text
    # Of those at one place, the earlier in this list is the outer.
    opening_first = [*_loops(outline), *stores[::2], *_calls(outline), *stores[1::2]]
    pieces, done = [], 0
    for place, inserted in sorted(opening_first, key=lambda each: each[0]):
        pieces += [text[done:place], inserted]
        done = place
    marked = re.sub(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+unroll.*", "", "".join(pieces) + text[done:])
    return f"#ifdef __CUDA_ARCH__\n{text}\n#else\n{marked}\n#endif"
