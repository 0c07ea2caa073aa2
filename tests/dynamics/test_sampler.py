import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from driftnet.dynamics.sampler import Sampler
from tests.oceans import pairs, tensor_field


@given(st.integers(0, 1000), st.sampled_from([1, 200]), st.sampled_from([(0, 10, 20), (0, 5, 20)]))
def test_every_path_is_linear_interpolation(seed, count, times):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((3, 2, 7, 9))
    lon, lat, time = rng.uniform(170, 174, count), rng.uniform(-1, 0.5, count), rng.uniform(0, 20, count)
    exact = RegularGridInterpolator((times, -1 + np.arange(7) / 4, 170 + np.arange(9) / 2), np.moveaxis(values, 1, -1))
    sampler = Sampler(tensor_field(values, times, (170, -1), (0.5, 0.25)))
    own = sampler(torch.tensor(time)[None], pairs(lon, lat)).values[0].T
    shared = sampler(float(time[0]), pairs(lon, lat)).values[0].T
    np.testing.assert_allclose(own, exact((time, lat, lon)), atol=1e-9)
    np.testing.assert_allclose(shared, exact((time[0], lat, lon)), atol=1e-9)


def test_land_corners_do_not_slow_the_water():
    values = torch.tensor([[[[2.0, np.nan, np.nan], [4.0, np.nan, np.nan]]]])
    values, known = Sampler(tensor_field(values))(0.0, pairs([0.4, 1.5], [0.25, 0.5]))
    assert values[0, 0, 0] == pytest.approx(2.5)
    assert known.flatten().tolist() == [True, False]
