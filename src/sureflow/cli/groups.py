"""Let commands share a whole group of options, which Typer cannot do by itself."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, NamedTuple, get_args, get_origin


class Group:
    """Base of a dataclass whose fields are options. A command takes them as one parameter."""


class Without(NamedTuple):
    """In `Annotated[SomeGroup, Without("name")]`, an option that this command does not offer."""

    name: str


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer wants it: with each group's options in the place of the group."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[type[Group], list[str]]] = {}
    for parameter in _parameters(command):
        annotation = parameter.annotation
        kind, *notes = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
        if isinstance(kind, type) and issubclass(kind, Group):
            offered = [each for each in _parameters(kind) if Without(each.name) not in notes]
            groups[parameter.name] = kind, [each.name for each in offered]
            parameters += offered
        else:
            parameters.append(parameter)

    @wraps(command)
    def flat(**values: Any) -> None:
        for name, (group, members) in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members})
        command(**values)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {each.name: each.annotation for each in parameters}
    return flat


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
