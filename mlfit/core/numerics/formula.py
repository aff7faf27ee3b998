"""Formulas such as `b1*(1-exp(-b2*x))`: parsed into a tree of operations, never executed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from mlfit.core.numerics.formula_syntax import COMPARISONS, Call, Node, Parser, Run, nodes
from mlfit.records import dataclass


def _special(name: str, x: Any) -> Any:
    import scipy.special

    return getattr(scipy.special, name)(x)


def _logistic(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _comparison(holds: Callable[[Any, Any], Any]) -> tuple[Callable[..., Any], ...]:
    """1 or 0, and undefined where an operand is."""
    return (
        lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, holds(a, b)),
        *[lambda a, b, value: 0.0] * 2,
    )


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
    "log2": (np.log2, lambda x, value: 1 / (x * np.log(2))),
    "log10": (np.log10, lambda x, value: 1 / (x * np.log(10))),
    "abs": (np.abs, lambda x, value: np.sign(x)),
    "floor": (np.floor, lambda x, value: 0 * value),
    "logistic": (_logistic, lambda x, value: value * _logistic(-x)),
    "lgamma": (partial(_special, "gammaln"), lambda x, value: _special("digamma", x)),
    "erf": (partial(_special, "erf"), lambda x, value: 2 / np.sqrt(np.pi) * np.exp(-x * x)),
}
# Each with its derivatives by the left and the right operand, given both and the value.
_OPERATORS: dict[str, tuple[Callable[..., Any], ...]] = {
    "+": (np.add, lambda a, b, value: 1.0, lambda a, b, value: 1.0),
    "-": (np.subtract, lambda a, b, value: 1.0, lambda a, b, value: -1.0),
    "*": (np.multiply, lambda a, b, value: b, lambda a, b, value: a),
    "/": (np.divide, lambda a, b, value: 1 / b, lambda a, b, value: -value / b),
    "^": (
        np.power,
        lambda a, b, value: _product(b, a ** (b - 1)),
        lambda a, b, value: _product(value, np.log(a)),
    ),
    "min": (np.minimum, lambda a, b, value: 1.0 * (a <= b), lambda a, b, value: 1.0 * (a > b)),
    "max": (np.maximum, lambda a, b, value: 1.0 * (a >= b), lambda a, b, value: 1.0 * (a < b)),
    "<": _comparison(np.less),
    "<=": _comparison(np.less_equal),
    ">": _comparison(np.greater),
    ">=": _comparison(np.greater_equal),
    "==": _comparison(np.equal),
    "!=": _comparison(np.not_equal),
}


_Slopes: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Formula:
    tree: Node
    # The names that stand for a test such as sex=='M', each with its column and its label.
    label_tests: Mapping[str, tuple[str, str]]

    @staticmethod
    def parse(text: str, option: str = "--formula", functions: Sequence[str] = ()) -> Formula:
        """The values must give each of the further `functions` under its name and a `(`."""
        parser = Parser(text, option, [*FUNCTIONS, *functions])
        return Formula(parser.tree, parser.label_tests)

    @property
    def names(self) -> tuple[str, ...]:
        """Of parameters and columns, as they first appear."""
        return _names(self.tree)

    @property
    def functions(self) -> set[str]:
        return {each.function for each in nodes(self.tree) if isinstance(each, Call)}

    @property
    def stepped_names(self) -> set[str]:
        """Those in a comparison, along which the value jumps."""
        return self._names_under(COMPARISONS)

    @property
    def floored_names(self) -> set[str]:
        return self._names_under(("floor",))

    @property
    def cornered_names(self) -> set[str]:
        """Those along which the slope or the value may jump."""
        return self._names_under(("abs", "min", "max", *COMPARISONS))

    @property
    def is_share(self) -> bool:
        """Whether its form keeps it between 0 and 1."""
        tree = self.tree
        if isinstance(tree, Run) and tree.first == 1.0 and [sign for sign, _ in tree.rest] == ["-"]:
            tree = tree.rest[0][1]
        return isinstance(tree, Call) and tree.function in ("cdf", "logistic")

    def gaps(self, name: str) -> list[Formula]:
        """For each comparison that holds the name, its left side less its right."""
        return [
            Formula(Run(each.first, (("-", each.rest[0][1]),)), self.label_tests)
            for each in nodes(self.tree)
            if isinstance(each, Run) and each.rest[0][0] in COMPARISONS and name in _names(each)
        ]

    def value(self, values: Mapping[str, Any]) -> Any:
        return _evaluate(self.tree, values, set())[0]

    def evaluate(self, values: Mapping[str, Any], by: Sequence[str] = ()) -> tuple[Any, _Slopes]:
        """The value, and its exact derivatives by the names in `by`."""
        return _evaluate(self.tree, values, set(by))

    def logarithm(self, values: Mapping[str, Any]) -> tuple[Any, Any]:
        """The value's sign and the log of its size, even where it would overflow or vanish."""
        return _logarithm(self.tree, values)

    def _names_under(self, operations: Collection[str]) -> set[str]:
        return {
            name
            for each in nodes(self.tree)
            if (isinstance(each, Call) and each.function in operations)
            or (isinstance(each, Run) and each.rest[0][0] in operations)
            for name in _names(each)
        }


def _names(tree: Node) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for each in nodes(tree) if isinstance(each, str)))


def _logarithm(node: Node, values: Mapping[str, Any]) -> tuple[Any, Any]:
    def plain(part: Node) -> Any:
        return _evaluate(part, values, set())[0]

    if isinstance(node, Call) and node.function == "exp":
        return 1.0, plain(node.argument)
    if isinstance(node, Call) and node.function == "logistic":
        return 1.0, -np.logaddexp(0, -plain(node.argument))
    if isinstance(node, Call) and node.function == "sqrt":
        return _logarithm(Run(node.argument, (("^", 0.5),)), values)
    if not isinstance(node, Run) or node.rest[0][0] not in ("+", "-", "*", "/", "^"):
        value = plain(node)
        return np.sign(value), np.log(np.abs(value))
    sign, size = _logarithm(node.first, values)
    for operator, operand in node.rest:
        if operator == "^":
            power = plain(operand)
            sign, size = np.where(sign < 0, np.power(-1.0, power), 1.0), _product(power, size)
            continue
        other_sign, other = _logarithm(operand, values)
        if operator in "*/":
            sign, size = sign * other_sign, size + (other if operator == "*" else -other)
        else:
            larger = np.nan_to_num(np.maximum(size, other))
            total = _OPERATORS[operator][0](
                sign * np.exp(size - larger), other_sign * np.exp(other - larger)
            )
            sign, size = np.sign(total), np.log(np.abs(total)) + larger
    return sign, size


def _evaluate(node: Node, values: Mapping[str, Any], by: set[str]) -> tuple[Any, _Slopes]:
    if isinstance(node, float):
        return np.float64(node), {}
    if isinstance(node, str):
        return values[node], {node: 1.0} if node in by else {}
    if isinstance(node, Call):
        function, derivative = FUNCTIONS.get(node.function) or (values[f"{node.function}("], np.add)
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
