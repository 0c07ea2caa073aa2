import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from driftnet.evaluation.forecasters import in_periods


@settings(derandomize=True, deadline=None)
@given(count=st.integers(0, 300), wanted=st.integers(1, 40), periods=st.integers(1, 10))
def test_rows_in_periods_are_enough_and_lie_together_all_through_the_record(count, wanted, periods):
    times = np.random.default_rng(count).permutation(count)
    chosen = np.sort(times[in_periods(times, wanted * periods, periods)])
    assert len(set(chosen)) == len(chosen) == min(count, wanted * periods)
    assert (np.diff(chosen) > 1).sum() < periods
    assert not count or chosen[-1] >= (count - 1) * (1 - 1 / periods) - 1
