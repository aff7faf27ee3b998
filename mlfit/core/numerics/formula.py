"""Formulas such as `b1*(1-exp(-b2*x))`: parsed into a tree of operations, never executed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mlfit import limits
from mlfit.errors import UsageError, quoted, suggestion

# Each with its derivative, given the argument and the value.
FUNCTIONS: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "exp": (np.exp, lambda x, value: value),
    "log": (np.log, lambda x, value: 1 / x),
    "sqrt": (np.sqrt, lambda x, value: 0.5 / value),
    "sin": (np.sin, lambda x, value: np.cos(x)),
    "cos": (np.cos, lambda x, value: -np.sin(x)),
    "tan": (np.tan, lambda x, value: 1 + value * value),
    "arctan": (np.arctan, lambda x, value: 1 / (1 + x * x)),
    "tanh": (np.tanh, lambda x, value: np.cosh(x) ** -2),
}
CONSTANTS = {"pi": np.pi}
# Each with its derivatives by the left and the right operand, given both and the value.
_OPERATORS: dict[str, tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]]] = {
    "+": (np.add, lambda a, b, value: 1.0, lambda a, b, value: 1.0),
    "-": (np.subtract, lambda a, b, value: 1.0, lambda a, b, value: -1.0),
    "*": (np.multiply, lambda a, b, value: b, lambda a, b, value: a),
    "/": (np.divide, lambda a, b, value: 1 / b, lambda a, b, value: -value / b),
    "^": (
        np.power,
        lambda a, b, value: _product(b, a ** (b - 1)),
        lambda a, b, value: _product(value, np.log(a)),
    ),
}
_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d][\w.]*)|`(?P<column>[^`]+)`|(?P<sign>\*\*|[-+*/^()])|(?P<other>\S))"
)


@dataclass(frozen=True)
class _Call:
    function: str
    argument: _Node


@dataclass(frozen=True)
class _Run:
    """Operands combined from the left. A long sum is one run, so it makes the tree no deeper."""

    first: _Node
    rest: tuple[tuple[str, _Node], ...]


_Node: TypeAlias = float | str | _Call | _Run
_Slopes: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Formula:
    tree: _Node
    names: tuple[str, ...]  # of parameters and columns, as they first appear

    @staticmethod
    def parse(text: str) -> Formula:
        if len(text) > limits.FORMULA_LENGTH:
            raise UsageError(f"--formula is past the limit of {limits.FORMULA_LENGTH:,} characters")
        parser = _Parser(text)
        tree = parser.sum(0)
        parser.expect("")
        return Formula(tree, tuple(parser.names))

    def evaluate(self, values: Mapping[str, Any], by: Sequence[str] = ()) -> tuple[Any, _Slopes]:
        """The value, and its exact derivatives by the names in `by`."""
        return _evaluate(self.tree, values, set(by))


def _evaluate(node: _Node, values: Mapping[str, Any], by: set[str]) -> tuple[Any, _Slopes]:
    if isinstance(node, float):
        return np.float64(node), {}
    if isinstance(node, str):
        return values[node], {node: 1.0} if node in by else {}
    if isinstance(node, _Call):
        function, derivative = FUNCTIONS[node.function]
        inner, slopes = _evaluate(node.argument, values, by)
        value = function(inner)
        return value, _chained(slopes, derivative, inner, value)
    left, slopes = _evaluate(node.first, values, by)
    for sign, operand in node.rest:
        operation, by_left, by_right = _OPERATORS[sign]
        right, right_slopes = _evaluate(operand, values, by)
        value = operation(left, right)
        slopes = _chained(slopes, by_left, left, right, value)
        for name, slope in _chained(right_slopes, by_right, left, right, value).items():
            slopes[name] = slopes.get(name, 0.0) + slope
        left = value
    return left, slopes


def _chained(slopes: _Slopes, derivative: Callable[..., Any], *at: Any) -> _Slopes:
    if not slopes:
        return {}
    outer = derivative(*at)
    return {name: _product(outer, slope) for name, slope in slopes.items()}


def _product(outer: Any, inner: Any) -> Any:
    """Zero wins over infinity: `sqrt(b*x)` and `1/(1+b/x)` at x = 0 do not move with b."""
    product = outer * inner
    if np.isnan(product).any():
        return np.where((outer == 0) | (inner == 0), 0.0, product)
    return product


class _Parser:
    """Recursive descent, with Python's precedence: -a**2 is -(a**2), and powers group rightward."""

    def __init__(self, text: str) -> None:
        self.names: dict[str, None] = {}
        self._tokens = self._scan(text)
        self._kind, self._text = next(self._tokens)

    def sum(self, depth: int) -> _Node:
        return self._run("+-", lambda: self._run("*/", lambda: self._signed(depth)))

    def expect(self, text: str) -> None:
        if not self._take(text):
            raise self._unexpected(f"{quoted(text)}" if text else "an operator")

    def _run(self, signs: str, operand: Callable[[], _Node]) -> _Node:
        first, rest = operand(), []
        while sign := next((each for each in signs if self._take(each)), None):
            rest.append((sign, operand()))
        return _Run(first, tuple(rest)) if rest else first

    def _signed(self, depth: int) -> _Node:
        if depth > limits.FORMULA_DEPTH:
            raise UsageError(f"--formula is nested past the limit of {limits.FORMULA_DEPTH} deep")
        if self._take("-"):
            return _Run(-1.0, (("*", self._signed(depth + 1)),))
        if self._take("+"):
            return self._signed(depth + 1)
        base = self._atom(depth)
        return _Run(base, (("^", self._signed(depth + 1)),)) if self._take("^") else base

    def _atom(self, depth: int) -> _Node:
        kind, text = self._kind, self._text
        if self._take("("):
            inner = self.sum(depth + 1)
            self.expect(")")
            return inner
        if kind not in ("number", "name", "column"):
            raise self._unexpected("a number, a name or a bracket")
        self._advance()
        if kind == "number":
            if np.isinf(float(text)):
                raise UsageError(f"--formula has {quoted(text)}, beyond the range of a double")
            return float(text)
        if kind == "name" and (self._kind, self._text) == ("sign", "("):
            if text not in FUNCTIONS:
                raise UsageError(
                    f"--formula has no function {quoted(text)}.{suggestion(text, FUNCTIONS)}"
                )
            return _Call(text, self._atom(depth))
        if kind == "name" and text in FUNCTIONS:
            raise self._unexpected(f"a bracket after {text}")
        if kind == "name" and text in CONSTANTS:
            return CONSTANTS[text]
        self.names[text] = None
        return text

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
            f"--formula has {found} where it needs {wanted}. An odd column name goes in backticks"
        )

    @staticmethod
    def _scan(text: str) -> Iterator[tuple[str, str]]:
        for token in _TOKEN.finditer(text):
            kind = str(token.lastgroup)
            yield kind, "^" if token[kind] == "**" else token[kind]
        yield "sign", ""
