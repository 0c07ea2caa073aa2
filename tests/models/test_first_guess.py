"""The filter over scales, and the inversion of a tracer's transport, against known answers."""

import numpy as np
import pandas as pd
import pytest
import torch

from driftnet import simulate
from driftnet.dynamics.sphere import METRES_PER_DEGREE
from driftnet.forecast import field_windows
from driftnet.models.driftnet import DriftNet
from driftnet.models.first_guess import FirstGuess, ScaleBlend, TracerTransport
from driftnet.models.smoothing import enlarged, gaussian_means
from tests.oceans import START, eddies, fields, metres_apart, tensor_field

SPACING = (1 / 12, 1 / 12)
CELL_M = METRES_PER_DEGREE / 12
DAY = 86400.0
PATTERN = eddies(size=96, days=2).sst.values[0]


def carried(days, speed=0.1):
    """`PATTERN`, which is periodic, carried eastward on the equator."""
    shift = np.fft.fftfreq(96) * speed * DAY / CELL_M * np.asarray(days)[:, None, None]
    return np.fft.ifft(np.fft.fft(PATTERN) * np.exp(-2j * np.pi * shift)).real


def trusting(model, heating=0.03):
    transport = model.transport
    transport.error.fill_(0.1)
    transport.gradients.fill_(np.gradient(PATTERN)[1].std() / CELL_M)
    transport.set_priors(eddies=0.03, broad=0.2, noise=0.1, days=3, smoothing=0.3, heating=heating)
    return model


def corrected(sst, days_ahead=2, **priors):
    guess = trusting(FirstGuess(["ssc", "sst"], SPACING, [150], ["sst"], days_ahead, rich=False), **priors)
    sst = torch.as_tensor(sst, dtype=torch.float32)[:, None]
    place = {"times": DAY * np.arange(len(sst)), "origin": (0, -4), "spacing": SPACING}
    still = torch.zeros_like(sst).expand(-1, 2, -1, -1)
    return guess({"ssc": tensor_field(still, **place), "sst": tensor_field(sst, **place)})[0].values[0]


@pytest.mark.parametrize("south", [-8.0, 37.0])
@pytest.mark.parametrize("km", [20, 45, 100])
def test_a_mean_damps_a_wave_as_a_gaussian_of_so_many_kilometres(south, km):
    nodes = torch.arange(192.0)
    wavenumber = 1 / (1e3 * km)
    along = torch.cos(wavenumber * CELL_M * np.cos(np.deg2rad(south + 8)) * (nodes - 96))
    field = tensor_field(along.expand(1, 1, 192, 192), origin=(0, south), spacing=SPACING)
    means = enlarged(*next(gaussian_means(field.values, torch.ones_like(field.values), field.grid, [km])), field.grid)
    assert means[0, 0, 0, 96, 96] == pytest.approx(np.exp(-0.5), abs=0.07)


def test_the_blend_keeps_a_broad_current_and_drops_eddies_that_ssh_lacks():
    ocean = eddies(size=120, days=3, speed=0.05)
    ocean = ocean.assign(ssc_u=0.2 + 0.1 * np.sin(4 * np.pi * ocean.lat) + 0 * ocean.ssh, ssh=0 * ocean.ssh)
    ocean = ocean.assign(ssc_v=0 * ocean.ssh).transpose("time", "lat", "lon").where(ocean.lon < 17)
    model = ScaleBlend(["ssc", "ssh"], SPACING)
    model.first_guess.blend()
    blended = simulate(ocean, 16.0, 35.125, START, "1d", model, coast="grid")
    broad = simulate(ocean.assign(ssc_u=0.2 + ocean.ssh), 16.0, 35.125, START, "1d", coast="grid")
    assert metres_apart(blended, broad).max() < 100


@pytest.mark.parametrize("trouble", ["none", "clouds", "noise", "heating"])
def test_a_tracers_movement_gives_the_current(trouble):
    sst, rng = carried(range(8)), np.random.default_rng(0)
    if trouble == "clouds":
        sst[eddies(seed=1, size=96, days=8).sst.values > 15.5] = np.nan
    sst += {"noise": 0.03 * rng.standard_normal(sst.shape), "heating": 0.3 * np.arange(8)[:, None, None]}.get(
        trouble, 0
    )
    velocity = corrected(sst, heating=0.97 if trouble == "heating" else 0.03)[4, :, 24:-24, 24:-24]
    assert torch.hypot(velocity[0] - 0.1, velocity[1]).mean() < 0.015


@pytest.mark.parametrize("days_ahead", [0, 1, 2])
def test_it_reads_no_further_ahead_than_it_says(days_ahead):
    sst = carried(range(9))
    whole = corrected(sst, days_ahead)
    assert corrected(sst[: 5 + days_ahead], days_ahead)[4].numpy() == pytest.approx(whole[4], abs=1e-4)
    assert (corrected(sst[: 4 + days_ahead], days_ahead)[3 + days_ahead, 0] > 0.05).float().mean() > 0.9
    sst[4 + days_ahead] = sst[0]
    assert (corrected(sst, days_ahead)[4] - whole[4]).abs().max() > 0.01


def test_a_tracer_that_is_held_or_hidden_says_nothing():
    assert not corrected(carried([0, 0, 0])).any()
    assert not corrected(np.full((3, 96, 96), np.nan)).any()


def test_the_correction_is_differentiable_in_the_tracer():
    sst = torch.tensor(carried(range(3))[:, :24, :24], dtype=torch.float32)
    sst[1, :4] = torch.nan
    corrected(sst.requires_grad_()).square().sum().backward()
    assert sst.grad.isfinite().all() and sst.grad.any()


def test_hourly_currents_keep_their_tide_beside_a_daily_tracer():
    axis, hours = np.arange(96) / 12, np.arange(6 * 24 + 1)
    tide = 0.3 * np.sin(2 * np.pi * hours / 12)[:, None, None]
    place = {"lon": axis, "lat": axis - 4}
    seen = [
        fields(**place, time=pd.Timestamp(START) + pd.to_timedelta(hours, "h"), ssc_u=tide),
        fields(**place, time=pd.date_range(START, periods=7), sst=carried(range(7))),
    ]
    model = TracerTransport(["ssc", "sst"], SPACING, tracers=["sst"])
    trusting(model.first_guess)
    run = {"lon": 4.0, "lat": 0.0, "time": "2020-01-03T05:00", "duration": "1d", "coast": "grid"}
    truth = simulate(seen[0].assign(ssc_u=seen[0].ssc_u + 0.1), **run)
    assert metres_apart(simulate(seen, **run, model=model), truth).max() < 900


@pytest.mark.slow
def test_how_the_fields_are_tiled_moves_a_track_by_under_a_hundredth_of_its_length(monkeypatch):
    torch.manual_seed(0)
    ocean = eddies(size=330, days=16, speed=0.15)
    model = DriftNet(["ssc", "ssh", "sst"], SPACING, 21600, tracers=["sst"])
    trusting(model.first_guess).blend()
    model.first_guess.transport.set_priors(eddies=0.5, broad=0.2, noise=0.3, days=3, smoothing=0.3, heating=0.3)
    run = {
        "lon": [23.0, 12.0, 35.0],
        "lat": [44.0, 32.0, 55.0],
        "time": "2020-01-12",
        "duration": "2d",
        "coast": "grid",
    }
    monkeypatch.setattr("driftnet.forecast.grouping.GROUP_OVERHEAD", 1e3)
    together = simulate(ocean, **run, model=model).isel(trajectory=[0])
    monkeypatch.setattr(field_windows, "MAX_LOAD_INTERVAL_S", 60000)
    alone = simulate(ocean, **run | {"lon": 23.0, "lat": 44.0}, model=model)
    length = metres_apart(alone.isel(obs=slice(1, None)), alone.isel(obs=slice(None, -1))).sum()
    assert metres_apart(alone, simulate(ocean, **run | {"lon": 23.0, "lat": 44.0})).max() > 0.2 * length
    assert metres_apart(together, alone).max() < 0.01 * length
