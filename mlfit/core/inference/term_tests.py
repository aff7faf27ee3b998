"""The test of a whole term, such as all of a column's labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mlfit.core.inference.allowances import LEAST_WIDENING, Allowance
from mlfit.core.inference.estimates import Estimate
from mlfit.core.inference.laws import Known
from mlfit.core.inference.widening import Widening
from mlfit.core.numerics.arrays import Array
from mlfit.core.results.parameter_names import indexed


def term_tests(
    widening: Widening, found: Mapping[Any, Estimate], is_wanted: bool
) -> dict[str, Array]:
    """Of type II: each is tested without the products that hold it."""
    method, solution, tests = widening.method, widening.method.solution, {}
    for index, names in solution.terms.items():
        own, related = (
            [
                name
                for name in each
                if not isinstance(solution.parameters[solution.key_of(name)], Known)
            ]
            for each in names
        )
        if not own:
            continue
        p_values = solution.picked(own[0], found[solution.key_of(own[0])].more["p_value"])
        if own[1:] or related:
            p_values = np.full(solution.size, np.nan)
            if is_wanted and not solution.failed.all():
                allowed = widening.allowances or Allowance.none(
                    (solution.size, len(solution.places))
                )
                each = allowed.at((slice(None), [solution.places[name] for name in own]))
                p_values = joint_p_value(*method.joint_test(own, related), len(own), each)
        tests[indexed("term_df", *index)] = np.full(solution.size, len(own))
        tests[indexed("term_p_value", *index)] = p_values
    return tests


def joint_p_value(squares: Any, df: Any, count: int, allowances: Allowance) -> Array:
    """By F, or χ², with Rao and Scott's correction for the allowances on their last axis."""
    from scipy.special import chdtrc, fdtrc

    wider = Allowance(np.mean(allowances.scale, axis=-1), np.min(allowances.df, axis=-1))
    is_wider = wider.factor(0.95, df) >= LEAST_WIDENING
    squares, df = np.where(
        is_wider, [squares / wider.scale, np.minimum(df, wider.df)], [squares, df]
    )
    by_f = fdtrc(count, df, squares / count)
    return np.asarray(np.where(np.isinf(df), chdtrc(count, squares), by_f))


def ratio_p_value(statistic: float, count: int, is_on_edge: bool = False) -> float:
    """By χ². Half the time, a variance that cannot fall below 0 adds nothing (Stram and Lee)."""
    from scipy.special import chdtrc

    fewer = chdtrc(count - 1, statistic) if count > 1 else float(statistic < 1e-6)
    return float(chdtrc(count, statistic) + fewer) / 2 if is_on_edge else chdtrc(count, statistic)
