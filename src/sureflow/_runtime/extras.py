"""The optional dependencies, and how to install one that is missing."""

from importlib.util import find_spec

from sureflow.errors import SureflowError

# Each extra of pyproject.toml: the module that it brings, and what needs that.
EXTRAS = {
    "cluster": ("distributed", "a batch needs Dask"),
    "flo5": ("h5py", ".flo5 files need h5py"),
    "plots": ("matplotlib", "figures need Matplotlib"),
}


def require(extra: str, error: type[SureflowError] = SureflowError) -> None:
    """Raise `error`, with the command to run, unless the extra is installed."""
    module, need = EXTRAS[extra]
    if find_spec(module) is None:
        raise error(f'{need}: in a clone of sureflow, pip install ".[{extra}]"')
