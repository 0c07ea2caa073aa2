import numpy as np
import pytest
import torch

from driftnet.dynamics.geostrophy import geostrophic
from tests.oceans import tensor_field

METRES = 111194.93


@pytest.mark.parametrize("south", [30.0, -50.0])
def test_a_plane_gives_its_exact_current_up_to_the_coast(south):
    lon, lat = np.arange(6) / 4, south + np.arange(5)[:, None] / 4
    ssh = 0.1 * lon + 0.2 * lat
    ssh[2, 3] = np.nan
    u, v = geostrophic(tensor_field(ssh[None, None], origin=(0, south), spacing=(0.25, 0.25))).values[0, 0]
    factor = 9.81 / (2 * 7.2921e-5 * np.sin(np.deg2rad(lat))) / METRES + 0 * ssh
    np.testing.assert_allclose(u, -0.2 * factor, rtol=1e-6)
    np.testing.assert_allclose(v, 0.1 * factor / np.cos(np.deg2rad(lat)), rtol=1e-6)


def test_the_current_is_tapered_at_the_equator():
    ssh = 0.01 * torch.arange(41.0)[:, None].expand(41, 3)
    current = geostrophic(tensor_field(ssh[None, None], origin=(0, -5), spacing=(0.25, 0.25))).values
    assert current.abs().max() < 0.5 and (current[..., 20, :] == 0).all()
