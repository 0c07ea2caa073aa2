"""Training in this process, on the smoke experiment's data."""

from dataclasses import replace

import pytest
import torch

from driftnet.cli.launch import job_configs
from driftnet.cli.segments import load_parts
from driftnet.data.split import Split
from driftnet.data.windows import windows_for
from driftnet.evaluation.baselines import predict
from driftnet.evaluation.metrics import separations_km
from driftnet.training.network import new_network
from driftnet.training.roll_out import roll_out
from tests.runs import QUICK, scores

INPUTS = ["ssc", "ssh"]


@pytest.fixture(scope="module")
def parts(data_root):
    (config,) = job_configs("train", [*QUICK, f"paths.data={data_root}"])
    return load_parts(config, Split("time"))


def test_normalisation_sees_only_the_training_part(parts):
    fields = parts.train.fields
    spoilt = replace(parts.train, fields=fields.where(fields.time <= parts.train.ends.max(), 100 * fields))
    one, other = (new_network(part, INPUTS, {"name": "driftnet"}, 0) for part in (parts.train, spoilt))
    assert one.channels.scales.equal(other.channels.scales) and one.channels.scales.max() < 0.5


def test_tracks_that_join_a_window_are_true_tracks_from_that_time_on(parts):
    model = new_network(parts.train, INPUTS, {"name": "driftnet"}, 0)
    alone, joined = (windows_for(model, parts.train, joining) for joining in (False, True))
    batch, own = joined.__getitems__([5]), alone.__getitems__([5]).tracks.shape[1]
    assert set(batch.observed[0].sum(dim=1).tolist()) == {9, 5} and batch.observed[0, :own].all()
    day_before = parts.train.positions()[parts.train.starts == joined.starts[joined.groups[4][0]]]
    assert all((day_before[:, 4:] == track[:5]).all(axis=(1, 2)).any() for track in batch.tracks[0, own:].numpy())


@pytest.mark.parametrize("settings", [{"name": "driftnet"}, {"name": "convlstm", "patch": 12}])
def test_training_and_prediction_roll_out_alike(parts, settings):
    model = new_network(parts.train, INPUTS, settings, 0).eval()
    for parameter in model.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    windows = windows_for(model, parts.test)
    batch, rows = windows.__getitems__([0, 3]), windows.groups[3]
    with torch.no_grad():
        trained = roll_out(model.flow(batch.fields), batch, 3600, "rk4", model.remember_every)[1, : len(rows)]
    assert separations_km(trained.numpy(), predict(model, parts.test.subset(rows)).positions).max() < 0.01


def test_a_run_learns_repeats_itself_and_leaves_its_files(command, tmp_path):
    output = command("train", "experiment=smoke", "hydra.run.dir=a")
    result = scores("a")
    assert set(result) == {"model", "stationary", "advection", "shrunk", "geostrophic", "linear_complex"}
    assert all({"separation_km", "liu_index", "liu_skill", "count"} <= set(each) for each in result.values())
    assert result["model"]["separation_km"] < 0.5 * result["advection"]["separation_km"]
    assert (
        0.6 < result["model"]["coverage_90"] <= 1
        and result["model"]["area_90_km2"] < result["advection"]["area_90_km2"]
    )
    assert "synthetic" in output and "geostrophic" in output
    files = {"config.yaml", "model.ckpt", "tracks.png", "separation.png", "reliability.png", "logs"}
    assert files <= {file.name for file in (tmp_path / "a").iterdir()}

    assert "Preparing" not in command("train", "experiment=smoke", "hydra.run.dir=b")
    assert scores("b") == result
    command("evaluate", "experiment=smoke", "checkpoint=a/model.ckpt", "hydra.run.dir=c")
    assert scores("c")["model"] == pytest.approx(result["model"])
    with pytest.raises(SystemExit, match="other settings"):
        command("train", "experiment=smoke", "seed=1", "hydra.run.dir=a")
    assert scores("a") == result


@pytest.mark.parametrize("extra", [["model=convlstm"], ["+trainer.precision=bf16-mixed"], ["model=mlp"]])
def test_other_models_and_precisions_train(command, extra):
    command("train", "experiment=smoke", *extra, "epochs=1", "hydra.run.dir=run")
    result = scores("run")
    assert 0.6 < result["model"]["coverage_90"] <= 1
    assert result["model"]["separation_km"] < 1.2 * result["advection"]["separation_km"]


def test_fields_read_from_disk_train_the_same_model(command, monkeypatch):
    command("train", *QUICK, "epochs=1", "hydra.run.dir=memory")
    monkeypatch.setattr("driftnet.data.benchmark.IN_MEMORY_BYTES", 0)
    command("train", *QUICK, "epochs=1", "hydra.run.dir=disk")
    assert scores("disk") == scores("memory")


def test_a_non_finite_loss_stops_the_run(command, tmp_path):
    with pytest.raises(SystemExit, match="not finite"):
        command("train", *QUICK, "fit.learning_rate=1e30", "hydra.run.dir=run")
    assert not (tmp_path / "run/metrics.json").exists()
