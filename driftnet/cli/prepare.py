"""`driftnet prepare`."""

from pathlib import Path

from driftnet.cli import samples, segments
from driftnet.cli.launch import Config
from driftnet.cluster import connected
from driftnet.data.split import Split
from driftnet.errors import InputError


def check_data(config: Config, split: Split | None) -> None:
    if config["benchmark"] == "fusion":
        samples.check(config)
    elif config["benchmark"] in segments.KINDS:
        segments.check(config, split)
    else:
        raise InputError(f"benchmark={config['benchmark']} is unknown. Choose from b1, b2, fusion.")


def check(config: Config) -> None:
    check_data(config, None)


def run(config: Config, folder: Path) -> None:
    fusion = config["benchmark"] == "fusion"
    with connected(config["cluster"]):
        data = samples.load_samples(config)[0] if fusion else segments.load_benchmark(config)
    kind = ("synthetic " if data.synthetic else "") + ("samples" if fusion else "segments")
    print(f"Ready: {data.count:,} {kind} ({data.label})")
