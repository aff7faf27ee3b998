"""The text of a formula, as a tree of operations."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator
from typing import TypeAlias

from mlfit import limits
from mlfit.errors import UsageError, quoted, suggestion
from mlfit.records import dataclass
from mlfit.regex import regex

CONSTANTS = {"pi": math.pi}
COMPARISONS = ("<=", ">=", "==", "!=", "<", ">")
_CHOICES = ("min", "max")

_TOKEN = regex(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r'|(?P<name>[^\W\d][\w.]*(?:\[(?:"(?:[^"\\]|\\.)*"|[^\]"])*\])?)|`(?P<column>[^`]+)`'
    r"""|(?P<text>'[^']*'|"[^"]*")|(?P<sign>\*\*|[<>=!]=|[-+*/^(),<>])|(?P<other>\S))"""
)


@dataclass(frozen=True)
class Call:
    function: str
    argument: Node


@dataclass(frozen=True)
class Run:
    """Operands combined from the left. A long sum is one run, so it makes the tree no deeper."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


Node: TypeAlias = float | str | Call | Run


class Parser:
    """Recursive descent, with Python's precedence: -a**2 is -(a**2), and powers group rightward.

    A test of a label, such as sex=='M', becomes a name, so that the tree holds only numbers.
    """

    def __init__(self, text: str, option: str, functions: Collection[str]) -> None:
        if len(text) > limits.FORMULA_LENGTH:
            raise UsageError(f"{option} is past the limit of {limits.FORMULA_LENGTH:,} characters")
        self.label_tests: dict[str, tuple[str, str]] = {}
        self._option, self._functions = option, [*functions, *_CHOICES]
        self._tokens = self._scan(text)
        self._kind, self._text = next(self._tokens)
        self.tree = self._comparison(0)
        self._expect("")

    def _comparison(self, depth: int) -> Node:
        left = self._sum(depth)
        if not (sign := next((each for each in COMPARISONS if self._take(each)), None)):
            return left
        if self._kind != "text" or not isinstance(left, str) or sign not in ("==", "!="):
            return Run(left, ((sign, self._sum(depth)),))
        name = (left if re.fullmatch(r"[^\W\d][\w.]*", left) else f"`{left}`") + f"=={self._text}"
        self.label_tests[name] = left, self._text[1:-1]
        self._advance()
        return name if sign == "==" else Run(1.0, (("-", name),))

    def _sum(self, depth: int) -> Node:
        return self._run("+-", lambda: self._run("*/", lambda: self._signed(depth)))

    def _run(self, signs: str, operand: Callable[[], Node]) -> Node:
        first, rest = operand(), []
        while sign := next((each for each in signs if self._take(each)), None):
            rest.append((sign, operand()))
        return Run(first, tuple(rest)) if rest else first

    def _signed(self, depth: int) -> Node:
        if depth > limits.FORMULA_DEPTH:
            raise UsageError(
                f"{self._option} is nested past the limit of {limits.FORMULA_DEPTH} deep"
            )
        if self._take("-"):
            return Run(-1.0, (("*", self._signed(depth + 1)),))
        if self._take("+"):
            return self._signed(depth + 1)
        base = self._atom(depth)
        return Run(base, (("^", self._signed(depth + 1)),)) if self._take("^") else base

    def _atom(self, depth: int) -> Node:
        kind, text = self._kind, self._text
        if self._take("("):
            inner = self._comparison(depth + 1)
            self._expect(")")
            return inner
        if kind not in ("number", "name", "column"):
            raise self._unexpected("a number, a name or a bracket")
        self._advance()
        if kind == "number":
            if math.isinf(float(text)):
                raise UsageError(f"{self._option} has {quoted(text)}, beyond the range of a double")
            return float(text)
        if kind == "name" and self._take("("):
            return self._call(text, depth + 1)
        return CONSTANTS.get(text, text) if kind == "name" else text

    def _call(self, function: str, depth: int) -> Node:
        if function not in self._functions:
            hint = suggestion(function, self._functions)
            raise UsageError(f"{self._option} has no function {quoted(function)}.{hint}")
        first, rest = self._comparison(depth), []
        while function in _CHOICES and self._take(","):
            rest.append((function, self._comparison(depth)))
        if function in _CHOICES and not rest:
            raise UsageError(
                f"{self._option}: {function} takes two values or more, as {function}(x,0)"
            )
        self._expect(")")
        return Run(first, tuple(rest)) if rest else Call(function, first)

    def _expect(self, text: str) -> None:
        if not self._take(text):
            raise self._unexpected(f"{quoted(text)}" if text else "an operator")

    def _take(self, sign: str) -> bool:
        found = (self._kind, self._text) == ("sign", sign)
        if found:
            self._advance()
        return found

    def _advance(self) -> None:
        self._kind, self._text = next(self._tokens, ("sign", ""))

    def _unexpected(self, wanted: str) -> UsageError:
        found = quoted(self._text) if self._text else "its end"
        return UsageError(
            f"{self._option} has {found} where it needs {wanted}. An odd column name goes in"
            " backticks"
        )

    @staticmethod
    def _scan(text: str) -> Iterator[tuple[str, str]]:
        for token in _TOKEN.finditer(text):
            kind = str(token.lastgroup)
            yield kind, "^" if token[kind] == "**" else token[kind]
        yield "sign", ""


def nodes(tree: Node) -> Iterator[Node]:
    """The tree and all that is in it, as written."""
    yield tree
    if isinstance(tree, Call):
        yield from nodes(tree.argument)
    elif isinstance(tree, Run):
        for each in (tree.first, *(operand for _, operand in tree.rest)):
            yield from nodes(each)
