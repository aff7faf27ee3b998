from functools import reduce

import numpy as np

from mlfit.core.data.block import Block, Segments
from mlfit.core.summaries.row_sample import Reservoir


def test_a_sample_is_bounded_even_and_in_order_and_keeps_a_small_group_whole():
    def part(index):
        values = np.r_[np.arange(30_000.0) + 30_000 * index, -index]
        return Reservoir.of(Block(Segments(np.array([30_000, 1])), (values,)), index)

    rows = reduce(Reservoir.merge, map(part, range(4))).rows
    large, small = (rows.dataset(at).x[0] for at in (0, 1))
    assert small.tolist() == [0, -1, -2, -3]
    assert len(large) == 20_000
    assert (np.diff(large) > 0).all()
    assert np.abs(np.bincount((large // 30_000).astype(int)) - 5_000).max() < 250
