"""Finding runs, and gathering their scores."""

import glob
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from driftnet.errors import InputError
from driftnet.evaluation.results import METRICS, Results
from driftnet.evaluation.table import print_scores

CONFIG = "config.yaml"


def find_runs(places: Sequence[str]) -> tuple[dict[Path, Results], list[Path]]:
    """The finished runs in or under some folders or globs, and those that began and did not finish."""
    folders: set[Path] = set()
    for place in places:
        roots = [Path(place)] if Path(place).exists() else map(Path, glob.glob(place))  # noqa: PTH207
        files = (file for root in roots for name in (METRICS, CONFIG) for file in root.rglob(name))
        found = {file.parent.resolve() for file in files if file.parent.name != ".hydra"}
        if not found:
            raise InputError(f"runs={place} holds no run. Give a run's folder, or a folder or glob of them.")
        folders |= found
    finished = {folder: Results.read(folder) for folder in sorted(folders) if (folder / METRICS).exists()}
    return finished, sorted(folders - set(finished))


def print_runs(runs: Sequence[Results]) -> None:
    """One table for each test set: scores on different tracks do not compare."""
    by_test_set = defaultdict(list)
    for results in runs:
        by_test_set[results.run["test_set"]].append(results)
    for group in by_test_set.values():
        models = [(f"{each.run['experiment']} seed={each.run['seed']}", each.test["model"]) for each in group]
        baselines = {
            f"{name} ({'+'.join(each.run['inputs'])})" if name == "linear_complex" else name: scores
            for each in group
            for name, scores in each.test.items()
            if name != "model"
        }
        print_scores(f"Test scores ({group[0].caption})", [*models, *baselines.items()])
