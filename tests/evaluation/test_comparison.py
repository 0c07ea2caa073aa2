from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from driftnet.evaluation.baselines import Predicted
from driftnet.evaluation.intervals import clusters_of, relative_change
from driftnet.evaluation.results import gather_tracks, score_tracks, with_energy_scores, write_tracks

HOSTILE = "=A1|<img src=x>$_$ 50%"
NINE_DAYS = np.timedelta64(9, "D")


def write_run(folder, inputs, error, seed=0, region="sea", tracks=0, rate="0.01", energy=None):
    """The model is off by `error` km at the end, and advection by 10."""
    truth = np.random.default_rng(tracks).normal(0, 0.1, (30, 5, 2)).cumsum(axis=1)
    off = np.linspace(0, 1, 5)[:, None] * [0, 1 / 111.19493]
    errors = {"truth": 0, "model": error, "stationary": 30, "advection": 10}
    everyone = {name: Predicted(truth + km * off, np.arange(30) < km) for name, km in errors.items()}
    starts = np.datetime64("2020-01-01", "ns") + np.arange(30) // 3 * np.timedelta64(1, "D")
    gathered = gather_tracks(
        {k: v._replace(status=v.status.astype("i1")) for k, v in everyone.items()},
        starts,
        np.arange(30).astype(str),
        21600,
    )
    run = {
        "experiment": "b1_" + "_".join(inputs),
        "model": "driftnet",
        "inputs": inputs,
        "region": region,
        "seed": seed,
    }
    results = score_tracks(
        gathered, run | {"data": HOSTILE, "synthetic": True, "split": "time", "settings": {"lr": rate}}
    )
    if energy:
        # Every other track has ensembles, which come in another order.
        names = pd.MultiIndex.from_arrays([gathered.id.values, starts])[::-2]
        sizes = pd.DataFrame({"lead_hours": 24.0, "energy_score_km": np.arange(1.0, 16)}, names)
        scores = {
            name: pd.concat([sizes.assign(lead_hours=6.0), sizes * [1, factor]]) for name, factor in energy.items()
        }
        gathered = with_energy_scores(gathered, scores)
        assert gathered.energy_score_km.sel(simulator="advection")[-1] == energy["advection"]
    write_tracks(gathered, results, Path(folder))
    results.write(Path(folder))


@pytest.mark.slow
def test_runs_become_one_table_in_every_format(command, browser, tmp_path):
    for number, run in enumerate(
        [(["ssc"], 7), (["ssc"], 9, 1), (["ssc", "ssh"], 2), (["sst"], 15), (["ssc"], 5, 0, "bay", 1)]
    ):
        write_run(f"runs/{number}", *run)
    Path("runs/failed").mkdir()
    Path("runs/failed/config.yaml").touch()
    said = command("evaluate", "runs=runs", "hydra.run.dir=out")
    assert "8.0 ± 1.4" in said and "-75% [-75, -75]" in said and "runs/failed" in said and "synthetic" in said

    table = pd.read_csv("out/table.csv").set_index(["region", "row"]).loc["sea"]
    assert table.separation_km_vs_baseline_percent.dropna().round().tolist() == [-20, -50, -80]
    assert table.best_baseline.dropna().tolist() == ["advection", "stationary", "advection"]
    assert table.beached["advection"] == 10 and table.data.iloc[0].startswith("'=")
    assert r"=A1\|\<img src=x\>\$\_\$" in Path("out/table.md").read_text()
    latex = Path("out/table.tex").read_text()
    assert r"\$\_\$ 50\%" in latex and r"8.0 $\pm$ 1.4" in latex and latex.isascii()

    browser.goto((tmp_path / "out/report.html").as_uri())
    assert HOSTILE in browser.text_content("caption") and "runs/failed" in browser.text_content("ul")
    assert browser.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 7


@pytest.mark.slow
def test_runs_with_other_settings_get_rows_of_their_own(command):
    write_run("runs/a", ["ssc"], 7)
    write_run("runs/b", ["ssc"], 9, rate="0.1")
    said = command("evaluate", "runs=[runs/a,runs/b]")
    assert "lr=0.01 " in said and "lr=0.1 " in said and "8.0 ±" not in said


@pytest.mark.slow
def test_different_test_sets_are_refused(command):
    write_run("runs/a", ["ssc"], 7)
    write_run("runs/b", ["ssh"], 7, tracks=1)
    with pytest.raises(SystemExit, match="different test sets"):
        command("evaluate", "runs=runs/*")


@pytest.mark.slow
def test_intervals_count_drifters_and_not_their_segments():
    rng, drifter = np.random.default_rng(0), np.repeat(np.arange(30), 20)
    clusters, covered = clusters_of(drifter, np.arange(600).astype("datetime64[D]"), NINE_DAYS), []
    for _ in range(200):
        reference = rng.uniform(5, 50, 600)
        _, low, high = relative_change(reference * rng.normal(0.8, 0.2, 30)[drifter], reference, clusters)
        covered.append(low < -20 < high)
    assert 0.88 < np.mean(covered) < 0.99


def test_intervals_allow_for_weather_that_daily_releases_share():
    rng, day = np.random.default_rng(0), np.repeat(np.arange(72), 10)
    clusters, covered = clusters_of(np.arange(len(day)), day.astype("datetime64[D]"), NINE_DAYS), []
    for _ in range(300):
        reference = rng.uniform(5, 50, len(day))
        weather = np.convolve(rng.normal(0, 0.1, 80), np.ones(9) / 3, "valid")
        _, low, high = relative_change(reference * (1 + weather[day]), reference, clusters)
        covered.append(low < 0 < high)
    # All the scatter here is shared, which is the worst case. Resampling single dates would cover 46%.
    assert 0.85 < np.mean(covered) < 0.99


@pytest.mark.slow
def test_energy_scores_are_paired_with_the_baseline_of_each_run(command):
    write_run("runs/a", ["ssc"], 7, energy={"model": 0.5, "advection": 1.0})
    write_run("runs/b", ["ssc"], 7, seed=1, energy={"model": 0.7, "advection": 1.0})
    write_run("runs/without", ["ssc", "ssh"], 2)
    said = command("evaluate", "runs=runs", "hydra.run.dir=out")
    assert "energy score vs baseline" in said and "-40% [-40, -40]" in said
    assert pd.read_csv("out/table.csv").energy_score_km_vs_baseline_percent.count() == 1
