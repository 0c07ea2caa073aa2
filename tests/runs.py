"""Running commands in processes of their own, and reading what they leave."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
QUICK = ("experiment=smoke", "spread.steps=0")


def start(*overrides, cwd, data_root, script="train.py", **environment):
    """With an empty home, no key and nothing on standard input."""
    kept = {key: value for key, value in os.environ.items() if not key.startswith(("WANDB", "SLURM", "XDG"))}
    kept |= {"HOME": str(cwd), "DRIFTNET_DATA": str(data_root), "OMP_NUM_THREADS": "1", **environment}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([sys.executable, ROOT / script, *overrides], cwd=cwd, env=kept, text=True, **pipes)


def finish(process):
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0, output
    return output


def scores(folder):
    return json.loads(Path(folder, "metrics.json").read_text())["test"]
