"""The `sureflow` command: parsing, messages and exit codes only.

Commands reach the library through `sureflow`'s lazy names, so each loads only what it uses.
"""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from sureflow.cli import (
    batch,
    collision,
    convert,
    demo,
    evaluate,
    flow,
    inspect,
    measure,
    objects,
    reproduce,
    show,
)
from sureflow.cli.groups import flattened
from sureflow.cli.messages import examples, say, warn
from sureflow.errors import SureflowError

COMMANDS = {
    "demo": demo,
    "flow": flow,
    "batch": batch,
    "objects": objects,
    "collision": collision,
    "measure": measure,
    "show": show,
    "convert": convert,
    "eval": evaluate,
    "inspect": inspect,
    "reproduce": reproduce,
}

STOP_SIGNALS = ("SIGTERM", "SIGHUP", "SIGBREAK")  # no platform has all three

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
for name, module in COMMANDS.items():
    app.command(name, epilog=examples(module.EXAMPLES))(flattened(module.command))


@app.callback(invoke_without_command=True, epilog=examples(["demo", flow.EXAMPLES[0]]))
def options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Dense optical flow in real time on a CPU, with sharp boundaries and honest uncertainty."""
    if version:
        from importlib import metadata

        say(f"sureflow {metadata.version('sureflow')}")
        raise typer.Exit


def main() -> int:
    """The program's entry: set the process up for one short command, and run it."""
    # Idle BLAS threads spin while NumPy and SciPy load, which costs 0.1 s on two cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for decoder in ("imagecodecs", "tifffile"):  # they log harmless quirks of a file's metadata
        logging.getLogger(decoder).setLevel(logging.CRITICAL)
    for request in signal.Signals:  # tidy up as on Ctrl-C, unless told to ignore it, as by nohup
        if request.name in STOP_SIGNALS and signal.getsignal(request) == signal.SIG_DFL:
            signal.signal(request, lambda number, _: sys.exit(128 + number))
    status = run(sys.argv[1:])
    gc.freeze()  # spares the collection of Numba's objects at exit, which takes 0.1 s
    return status


def run(arguments: Sequence[str]) -> int:
    """Run a command. The exit status is 1 for unusable input and 2 for a usage error."""
    try:
        command = typer.main.get_command(app)
        return int(command.main(arguments or ["--help"], "sureflow", standalone_mode=False) or 0)
    except typer.TyperException as error:
        warn(f"error: {error.format_message()}")
        return error.exit_code
    except (SureflowError, OSError) as error:
        warn(f"error: {error}")
    except MemoryError:
        warn("error: out of memory")
    return 1
