"""`sureflow eval`: score a flow file, or the estimator on a folder of pairs, against truth."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli import outputs
from sureflow.cli.messages import announcing_compilation, say
from sureflow.cli.options import Method, PresetOrDefault, Threads
from sureflow.options import MethodName, PresetName

EXAMPLES = ["eval out.flo truth.flo --picture error.png", "eval pairs/ --preset fast"]

# Each field of metrics.Scores: its heading and its number format.
COLUMNS = {
    "endpoint": ("EPE px", ".3f"),
    "angular": ("angle", ".2f"),
    "outliers": ("outliers", ".1%"),
    "density": ("density", ".1%"),
    "ause": ("AUSE", ".3f"),
    "coverage": ("coverage", ".1%"),
    "boundary_f": ("bound F", ".2f"),
    "occlusion_f": ("occl F", ".2f"),
}
COLUMN_WIDTH = 8


def command(
    source: Annotated[
        Path,
        typer.Argument(
            help="A flow file, or a folder of pairs: folders that each hold files such as "
            "frame_000.png, frame_001.png and flow_000.flo."
        ),
    ],
    truth: Annotated[Path | None, typer.Argument(help="The true flow, for a flow file.")] = None,
    picture: Annotated[Path | None, typer.Option(help="Write a flow file's error map.")] = None,
    preset: PresetOrDefault = None,
    method: Method = None,
    threads: Threads = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a row.")] = False,
) -> None:
    """Score a flow file against the truth, or a preset or method on a folder of pairs.

    A dash is a figure that the flow or the truth lacks the fields for.
    """
    if source.is_dir():
        if truth or picture:
            raise typer.BadParameter("a folder of pairs takes no TRUTH and no --picture")
        _score_folder(source, preset, method, threads, as_json)
    elif truth:
        _score_file(source, truth, picture, as_json)
    else:
        raise typer.BadParameter(f"{source} is not a folder of pairs, and a flow file needs TRUTH")


def _score_file(source: Path, truth: Path, picture: Path | None, as_json: bool) -> None:
    outputs.check(source, truth, picture=picture)
    flow, true = sf.read_flow(source), sf.read_flow(truth)
    scores = sf.metrics.evaluate(flow, true)
    _Table([str(source)], as_json).add(str(source), scores)
    if picture:
        sf.io.write_picture(picture, sf.viz.error_picture(flow, true))


def _score_folder(
    folder: Path,
    preset: PresetName | None,
    method: MethodName | None,
    threads: int | None,
    as_json: bool,
) -> None:
    pairs = sf.io.find_pairs(folder)
    groups = {files.name: str(PurePosixPath(files.name).with_name("(mean)")) for files in pairs}
    table = _Table([*groups, *groups.values()], as_json)
    rows = defaultdict(list)
    with announcing_compilation():
        for files in pairs:
            pair = files.read()
            flow = sf.estimate(
                pair.first, pair.second, preset=preset, threads=threads, method=method
            )
            scores = sf.metrics.evaluate(flow, pair.truth)
            table.add(files.name, scores)
            rows[groups[files.name]].append(scores)
    for name, members in rows.items():
        table.add(name, sf.metrics.mean_scores(members))


class _Table:
    """Prints each row as it comes, so a long run shows its progress."""

    def __init__(self, names: list[str], as_json: bool) -> None:
        self.width, self.as_json = max(map(len, names)), as_json
        if not as_json:
            self._line("", (heading for heading, _ in COLUMNS.values()))

    def add(self, name: str, scores: sf.metrics.Scores) -> None:
        figures = asdict(scores)
        if self.as_json:
            say(json.dumps({"name": name} | figures))
        else:
            cells = ((figures[key], style) for key, (_, style) in COLUMNS.items())
            self._line(
                name, ("-" if value is None else f"{value:{style}}" for value, style in cells)
            )

    def _line(self, name: str, cells: Iterable[str]) -> None:
        say(" ".join([name.ljust(self.width), *(cell.rjust(COLUMN_WIDTH) for cell in cells)]))
