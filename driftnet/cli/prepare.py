"""`driftnet prepare`."""

from pathlib import Path

from driftnet.cli.benchmarks import load_benchmark
from driftnet.cli.launch import Config


def run(config: Config, folder: Path) -> None:
    benchmark = load_benchmark(config)
    kind = "synthetic " if benchmark.synthetic else ""
    print(f"Ready: {benchmark.count:,} {kind}segments with {', '.join(benchmark.products)} ({benchmark.label})")
