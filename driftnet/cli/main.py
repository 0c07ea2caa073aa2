"""The `driftnet` command. Each subcommand imports what it needs when it runs, so that help is instant."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from driftnet.cli import options
from driftnet.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

# These take Hydra overrides, which Typer must not parse.
EXPERIMENT_COMMANDS = {
    "train": "Train a model and score it: driftnet train experiment=b1_ssc_ssh",
    "evaluate": "Gather runs into a table (runs=FOLDER), or score a model on other data (checkpoint=FILE).",
    "prepare": "Build an experiment's data without training.",
    "fetch": "Download an experiment's data; dry_run=true shows the plan.",
}
for _name, _summary in EXPERIMENT_COMMANDS.items():
    app.command(_name, help=_summary)(lambda: None)


@app.callback()
def about() -> None:
    """Learn and predict drift at sea."""


@app.command()
def inspect(
    files: Annotated[list[Path], typer.Argument(help="Field or track files, or folders of them.")],
    depth: options.Depth = None,
    variable: options.Variable = None,
    units: options.Units = None,
    time: options.FieldTime = None,
    stamp: options.Stamp = None,
    dayfirst: options.DayFirst = None,
    track_option: options.TrackOption = None,
) -> None:
    """Say what is understood of field and track files, and how many segments they share."""
    from driftnet.cli.inspection import inspect_files

    inspect_files(
        files,
        options.for_fields(depth, variable, units, time, stamp),
        options.for_tracks(dayfirst, track_option),
    )


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments and arguments[0] in EXPERIMENT_COMMANDS:
            from driftnet.cli.launch import launch

            launch(arguments[0], arguments[1:])
        else:
            app(arguments, prog_name="driftnet")
    except (InputError, OSError) as error:
        sys.exit(f"driftnet: {error}")
    except KeyboardInterrupt:
        print("driftnet: interrupted. Nothing that was finished is lost.", file=sys.stderr)
        sys.exit(130)
