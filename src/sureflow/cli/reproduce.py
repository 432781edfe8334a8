"""`sureflow reproduce`: run the papers' experiments, and judge their claims."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli.messages import announcing_compilation, say

EXAMPLES = ["reproduce figures/", "reproduce figures/ --pair a.png b.png"]


def command(
    folder: Annotated[Path, typer.Argument(help="Where to write the figures; made if missing.")],
    pair: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="A B", help="Two camera frames, for Schunck's run on real images."),
    ] = None,
) -> None:
    """Draw the papers' figures, and print each claim beside its measurement."""
    from sureflow.io.outputs import writing
    from sureflow.papers.experiments import EXPERIMENTS, new_figure, real_pair

    experiments = dict(EXPERIMENTS)
    if pair:
        first, second = sf.io.read_image_pair(*pair)
        experiments["schunck-real-pair"] = partial(real_pair, first=first, second=second)
    paths = [folder / f"{name}.png" for name in experiments]
    folder.mkdir(parents=True, exist_ok=True)
    sf.io.check_outputs(paths, pair or ())

    verdicts = []
    with announcing_compilation():
        for path, experiment in zip(paths, experiments.values(), strict=True):
            figure = new_figure()
            claims = list(experiment(figure))
            with writing(path) as file:
                figure.savefig(file, format="png")
            say(f"wrote {path}")
            for claim in claims:
                verdicts.append(claim.holds)
                say(f"  {'holds' if claim.holds else 'FAILS'}  {claim.statement} ({claim.source})")
                needs = f"needs {claim.relation} {claim.bound:.3g}"
                say(f"         {claim.measure}: {claim.value:.3g}; {needs}")
    say(f"{sum(verdicts)} of {len(verdicts)} claims hold")
    if not pair:
        say("for the run on real images, name two frames with --pair")
