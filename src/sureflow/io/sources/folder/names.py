"""Take a series of names apart into the fields that vary, and say which glob picks some of them."""

from __future__ import annotations

import glob
import re
import shlex
from collections.abc import Sequence
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from sureflow.errors import FileError
from sureflow.io.paths import have_decimals
from sureflow.io.sources.folder import dates

LETTER = r"(?<![A-Za-z])[A-Za-z](?![A-Za-z])|(?<=[a-z])[A-Z](?![A-Za-z])"  # as in 01a, or frameB


class Field(NamedTuple):
    """A part of the names that differs from file to file."""

    kind: Literal["number", "letter", "date"]
    values: list[int]
    label: str
    """The word before it, in lower case."""
    wrap: int | None
    """The value at which it would start again from 0, if it has a fixed width."""


class Names:
    """Files, by their paths below the folder that they share, without their endings."""

    def __init__(self, paths: Sequence[Path], root: Path) -> None:
        self.paths, self.root = paths, root
        self.stems = [path.relative_to(root).with_suffix("").as_posix() for path in paths]
        number = r"[0-9]+(?:\.[0-9]+)?" if have_decimals(self.stems) else "[0-9]+"
        self._field = re.compile(f"({number}|{LETTER})")

    def fields(self, date: re.Pattern[str] | None = None) -> list[Field] | None:
        """None if some name has no such date. Raises `FileError` unless all are of one series."""
        split, moments = [], []
        for stem in self.stems:
            if date is None:
                split.append(self._field.split(stem))
            elif match := date.search(stem):
                try:
                    moments.append(dates.moment(match))
                except ValueError:
                    return None
                before, after = stem[: match.start()], stem[match.end() :]
                split.append([*self._field.split(before), "", *self._field.split(after)])
            else:
                return None
        self._check_one_series(split)
        fields = []
        for column in range(1, len(split[0]), 2):
            word = re.search(r"([a-z]*)[-_ .=]?$", "".join(split[0][:column]).lower())
            label, texts = word[1] if word else "", [parts[column] for parts in split]
            if date and not texts[0]:
                wrap = None if {"year", "epoch"} & set(date.groupindex) else dates.PER_DAY
                fields.append(Field("date", moments, label, wrap))
            else:
                fields.append(_field(texts, label))
        return [field for field in fields if len(set(field.values)) > 1]

    def _check_one_series(self, split: list[list[str]]) -> None:
        series: dict[tuple[object, ...], list[int]] = {}
        for index, parts in enumerate(split):
            form = (part.isalpha() if k % 2 else part.casefold() for k, part in enumerate(parts))
            series.setdefault(tuple(form), []).append(index)
        if len(series) == 1:
            return
        most, other, *_ = sorted(series.values(), key=len, reverse=True)
        both = f"{self._pattern(most, '*')} and {self._pattern(other, '*')}"
        if len(most) == 1:
            raise FileError(f"names such as {both} give no order; number the frames, and only them")
        raise FileError(f"it holds both {both}; {self.advice(most)}")

    def advice(self, chosen: Sequence[int]) -> str:
        """How to read these files and no others. A glob is offered only after it is tried."""
        names = [path.relative_to(self.root).as_posix() for path in self.paths]
        for wild in ("*", "*[0-9]", "[0-9]*", None):
            pattern = self._pattern(chosen, wild)
            if [k for k, name in enumerate(names) if fnmatchcase(name, pattern)] == sorted(chosen):
                whole = Path(glob.escape(str(self.root)), pattern)
                return f"choose with a glob, such as {shlex.quote(str(whole))}"
        return "put the frames of each clip in a folder of their own"

    def _pattern(self, chosen: Sequence[int], wild: str | None) -> str:
        """With `wild` for each field that varies, or else a ? for each of its characters."""
        split = [[*self._field.split(self.stems[k]), self.paths[k].suffix] for k in chosen]
        pattern = ""
        for texts in zip(*split, strict=False):
            if len(set(texts)) == 1:
                pattern += glob.escape(texts[0])
            elif wild is None:
                pattern += "?" * len(texts[0])
            else:
                pattern += wild if texts[0][:1].isdigit() else "*"
        return re.sub(r"\*+", "*", pattern)


def _field(texts: list[str], label: str) -> Field:
    if texts[0].isalpha():
        return Field("letter", [ord(text.lower()) - ord("a") for text in texts], label, None)
    places = max(len(text.partition(".")[2]) for text in texts)
    values = [int(Decimal(text).scaleb(places)) for text in texts]
    padded = not places and len(texts[0]) >= 3 and len(set(map(len, texts))) == 1
    return Field("number", values, label, 10 ** len(texts[0]) if padded else None)
