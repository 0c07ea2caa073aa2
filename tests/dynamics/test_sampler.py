import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator

from driftnet.dynamics.sampler import Sampler
from driftnet.dynamics.volume import SAMPLES_AT_ONCE
from tests.oceans import pairs, tensor_field


@given(st.integers(0, 1000), st.sampled_from([1, 200]), st.sampled_from([(0, 10, 20), (0, 5, 20)]), st.booleans())
def test_every_path_is_linear_interpolation(seed, count, times, learned):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((3, 2, 7, 9))
    lon, lat, time = rng.uniform(170, 174, count), rng.uniform(-1, 0.5, count), rng.uniform(0, 20, count)
    exact = RegularGridInterpolator((times, -1 + np.arange(7) / 4, 170 + np.arange(9) / 2), np.moveaxis(values, 1, -1))
    field = tensor_field(values, times, (170, -1), (0.5, 0.25))
    field.values.requires_grad_(learned)
    sampler = Sampler(field)
    own = sampler(torch.tensor(time)[None], pairs(lon, lat)).values[0].T.detach()
    shared = sampler(float(time[0]), pairs(lon, lat)).values[0].T.detach()
    np.testing.assert_allclose(own, exact((time, lat, lon)), atol=1e-9)
    np.testing.assert_allclose(shared, exact((time[0], lat, lon)), atol=1e-9)


def test_learned_frames_get_the_gradient_of_every_sample():
    rng = np.random.default_rng(0)
    field = tensor_field(rng.standard_normal((3, 2, 3, 4)), (0, 5, 20))
    # More samples than one lot of zeros serves, of two shapes, each place following from the sample before.
    times = [torch.tensor(rng.uniform(0, 20, (2, count))) for count in [3] * (SAMPLES_AT_ONCE + 5) + [1, 3]]

    def walk(values, place):
        sampler = Sampler(field.with_values(values))
        with torch.no_grad():
            sampler(1.0, place)
        sampler(1.0, place)
        for time in times:
            place = place + 0.01 * sampler(time, place[..., : time.shape[1]]).values
        return place

    start = torch.tensor(rng.uniform(0.5, 1.5, (2, 2, 3)), requires_grad=True)
    assert torch.autograd.gradcheck(walk, (field.values.requires_grad_(), start), fast_mode=True)


def test_land_corners_do_not_slow_the_water():
    values = torch.tensor([[[[2.0, np.nan, np.nan], [4.0, np.nan, np.nan]]]])
    values, known = Sampler(tensor_field(values))(0.0, pairs([0.4, 1.5], [0.25, 0.5]))
    assert values[0, 0, 0] == pytest.approx(2.5)
    assert known.flatten().tolist() == [True, False]
