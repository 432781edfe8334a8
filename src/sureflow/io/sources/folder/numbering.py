"""Put files in the order that their names mean, and find the frames that are missing."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise, product
from statistics import median_low
from typing import NamedTuple

from sureflow.errors import FileError
from sureflow.io.sources.folder import dates
from sureflow.io.sources.folder.names import Field, Names
from sureflow.io.sources.rounding import steadied

TIME = re.compile(r"t|tp|time|timepoint|f|frame")
NOT_TIME = re.compile(
    r"c|ch|chan|channel|w|wavelength|b|band|z|slice|plane|s|site|series|p|pos|position|xy|tile"
    r"|well|field|fov|cam|camera|view|run|trial|seq|scene|clip|video"
)
EARLIER_AND_LATER = [
    *product(("prev", "previous"), ("cur", "curr", "current", "next")),
    *(("first", "second"), ("before", "after"), ("pre", "post"), ("start", "end")),
    *(("left", "right"), ("old", "new")),
]
JITTER = 0.12  # of a step, within which stamps count as even; months differ by 0.1


class Numbering(NamedTuple):
    """The files' indices in the order of time, and each one's frame number."""

    order: tuple[int, ...]
    numbers: tuple[int, ...]
    times: tuple[float, ...] | None = None
    """In seconds, for dates that are too uneven for frame numbers to tell."""
    twins: bool = False
    """Whether the names say which exposure of a pair each file is."""

    @property
    def gaps(self) -> int:
        return sum(b - a > 1 for a, b in pairwise(self.numbers)) + (self.times is not None)


def numbering(names: Names, pairs: bool) -> Numbering:
    """Names are read in every way that fits them. The one that leaves no gaps is the right one."""
    if order := _by_words(names):
        return Numbering(order, (0, 1))
    clear = [found for family in dates.CLEAR if (found := _readings(names, family, pairs))]
    if clear:
        even = [each for family in clear for each in family if not each.gaps]
        first, *others = even or [family[0] for family in clear]
        if any(other[:2] != first[:2] for other in others):
            raise FileError("its dates can be read in several ways; name them year, month, day")
        return first
    try:
        plain = _numbered(names, names.fields() or [], pairs)
    except FileError:
        if even := [each for each in _readings(names, dates.DOUBTFUL, pairs) if not each.gaps]:
            return even[0]
        raise
    doubtful = _readings(names, dates.DOUBTFUL, pairs) if plain.gaps else []
    return min([plain, *(each for each in doubtful if not each.times)], key=lambda n: n.gaps)


def _by_words(names: Names) -> tuple[int, int] | None:
    """Two files, such as cell_before and cell_after."""
    stems = [stem.lower() for stem in names.stems]
    for order in ((0, 1), (1, 0)) if len(stems) == 2 else ():
        earlier, later = (stems[index] for index in order)
        if any(a in earlier and earlier.replace(a, b) == later for a, b in EARLIER_AND_LATER):
            return order
    return None


def _readings(names: Names, forms: Sequence[re.Pattern[str]], pairs: bool) -> list[Numbering]:
    found = []
    for form in forms:
        try:
            if fields := names.fields(form):
                found.append(_numbered(names, fields, pairs))
        except FileError:
            continue  # the plain reading says what is wrong
    return found


def _numbered(names: Names, fields: list[Field], pairs: bool) -> Numbering:
    count = len(names.paths)
    if count == 1:
        return Numbering((0,), (0,))
    if pairs and (twin := _twin(fields)):
        return _in_twins(names, [field for field in fields if field is not twin], twin)
    counter = _counter(fields)
    if counter is None:
        raise FileError(_several_clips(names, fields))
    values = _unwrapped(counter)
    order = tuple(sorted(range(count), key=values.__getitem__))
    rising = [values[index] for index in order]
    if pairs:
        _check_pairs(names, order, rising)
        return Numbering(order, tuple(range(count)))
    steps, even = _steps(rising, exact=counter.kind != "date")
    times = _seconds(rising) if counter.kind == "date" and not even else None
    return Numbering(order, (0, *accumulate(steps)), times)


def _counter(fields: list[Field]) -> Field | None:
    """The field that counts the frames, if all the others merely go along with it."""
    unique = [field for field in fields if len(set(field.values)) == len(field.values)]
    fitting = [
        field
        for field in unique
        if all(_goes_along(other, field) for other in fields if other is not field)
    ]

    def rank(field: Field) -> tuple[int, bool]:
        steps, even = _steps(sorted(_unwrapped(field)), exact=field.kind != "date")
        return sum(step > 1 for step in steps) + (not even), not TIME.fullmatch(field.label)

    best = min(fitting, key=rank, default=None)
    rivals = (field for field in fitting if best and rank(field) == rank(best))
    return best if best and all(_rises_with(rival, best) for rival in rivals) else None


def _goes_along(field: Field, counter: Field) -> bool:
    """A time stamp or a reading does. A channel or a position does not."""
    if field.kind == "date":
        return _rises_with(field, counter)
    if field.kind == "letter" or NOT_TIME.fullmatch(field.label):
        return len(set(field.values)) == len(field.values) and _rises_with(field, counter)
    return 2 * len(set(field.values)) > len(field.values) + 1 or _rises_with(field, counter)


def _rises_with(field: Field, counter: Field) -> bool:
    in_order = sorted(zip(_unwrapped(counter), _unwrapped(field), strict=True))
    return all(one[1] <= other[1] for one, other in pairwise(in_order))


def _unwrapped(field: Field) -> list[int]:
    """Counts that go on past 9999, or past midnight, where the field starts again."""
    values, distinct = field.values, sorted(set(field.values))
    if field.wrap is None or len(distinct) < 2:
        return values
    low, high = max(pairwise(distinct), key=lambda pair: pair[1] - pair[0])
    for wrap in (field.wrap, 2**16, 2**8):
        across = wrap - distinct[-1] + distinct[0]
        if across > 0 and high - low > max(wrap / 2, (2 if field.kind == "date" else 20) * across):
            skips_zero = distinct[0] == 1 and distinct[-1] == wrap - 1  # as cameras do
            return [value + (wrap - skips_zero) * (value <= low) for value in values]
    return values


def _steps(rising: list[int], exact: bool) -> tuple[list[int], bool]:
    """How many frames lie from each value to the next, and whether those are whole numbers."""
    differences = [b - a for a, b in pairwise(rising)]
    unit = math.gcd(*differences)
    if min(differences) > (3 if exact else 1) * unit:  # stamps, then, and no count
        unit = median_low(differences)
    steps = [max(round(difference / unit), 1) for difference in differences]
    return steps, all(abs(d / unit - s) <= JITTER for d, s in zip(differences, steps, strict=True))


def _seconds(moments: list[int]) -> tuple[float, ...]:
    since = [moment - moments[0] for moment in moments]
    if any(moment % dates.PER_SECOND for moment in moments):
        return tuple(each / dates.PER_SECOND for each in since)
    return tuple(time for _, time in steadied(each // dates.PER_SECOND for each in since))


def _twin(fields: list[Field]) -> Field | None:
    """The field that tells the two exposures of each pair apart: a and b, 0 and 1, or 1 and 2."""
    for field in reversed(fields):
        values = sorted(set(field.values))
        if field.kind == "letter" and values == [0, 1]:
            return field
        if field is fields[-1] and len(fields) > 1 and values in ([0, 1], [1, 2]):
            return None if NOT_TIME.fullmatch(field.label) else field
    return None


def _in_twins(names: Names, fields: list[Field], twin: Field) -> Numbering:
    exposures: dict[tuple[int, ...], list[int]] = {}
    for index in sorted(range(len(names.paths)), key=twin.values.__getitem__):
        exposures.setdefault(tuple(field.values[index] for field in fields), []).append(index)
    for indices in exposures.values():
        if len(indices) != 2 or twin.values[indices[0]] == twin.values[indices[1]]:
            raise FileError(f"{names.paths[indices[0]].name} has no twin, or more than one")
    both = list(exposures.values())
    of_pairs = [field._replace(values=[field.values[a] for a, _ in both]) for field in fields]
    firsts = _numbered(Names([names.paths[a] for a, _ in both], names.root), of_pairs, False)
    order = tuple(index for pair in firsts.order for index in both[pair])
    numbers = tuple(2 * number + k for number in firsts.numbers for k in (0, 1))
    return Numbering(order, numbers, twins=True)


def _check_pairs(names: Names, order: Sequence[int], rising: list[int]) -> None:
    """Gaps may lie between pairs. One within a pair would join exposures that do not belong."""
    differences = [b - a for a, b in pairwise(rising)]
    least = min(differences)
    for place in range(0, len(differences), 2):
        if differences[place] > 1.5 * least:
            raise FileError(f"{names.paths[order[place]].name} has no twin")


def _several_clips(names: Names, fields: list[Field]) -> str:
    """What is wrong with names that no one field counts, and what to do."""
    keys = [tuple(field.values[k] for field in fields) for k in range(len(names.paths))]
    if len(set(keys)) < len(keys):
        seen: dict[tuple[int, ...], int] = {}
        again = next(k for k, key in enumerate(keys) if seen.setdefault(key, k) != k)
        one, other = names.paths[seen[keys[again]]], names.paths[again]
        alike = [k for k, path in enumerate(names.paths) if path.suffix == one.suffix]
        advice = "keep one" if one.suffix == other.suffix else names.advice(alike)
        return f"{one.name} and {other.name} are the same frame; {advice}"
    twin = _twin(fields)
    if twin and twin.kind == "letter":
        return "its names end in a and b; if those are double exposures, give --pairs"
    time = max(fields, key=_likeness_to_time)
    others = [field.values for field in fields if field is not time]
    clip = [k for k in range(len(keys)) if all(values[k] == values[0] for values in others)]
    advice = names.advice(clip) if len(clip) > 1 else "give the frames one counter"
    unless = ", or give --pairs if they are double exposures" if twin else ""
    return f"{len(fields)} numbers vary in its names, as for channels or places; {advice}{unless}"


def _likeness_to_time(field: Field) -> tuple[bool, bool, int]:
    is_time = field.kind == "date" or bool(TIME.fullmatch(field.label))
    is_not = field.kind == "letter" or bool(NOT_TIME.fullmatch(field.label))
    return is_time, not is_not, len(set(field.values))
