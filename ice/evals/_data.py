"""A data set, checked whole and matched to a recipe's parameters."""

import itertools
import logging
import os
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, get_origin

import msgspec

from ice._loading import Parameters
from ice._text import printable
from ice._values import Plain, as_text, digest
from ice.errors import IceError, UsageError
from ice.evals._columns import NUMBERING, by_key, column_key, is_blank, missing_column
from ice.evals._doubts import Doubts
from ice.evals._expected import (
    ANSWERS,
    OPTIONS,
    QUESTIONS,
    accepted,
    expected_in,
    find_answer,
    list_in,
    options_in,
    spoken,
    with_options,
)
from ice.evals._files import Semicolons, open_records
from ice.evals._layouts import with_letters
from ice.evals._metrics import has_number
from ice.evals._tables import from_python

Data: TypeAlias = str | os.PathLike[str] | Iterable[Any]
"""A file, rows, or a table such as a DataFrame."""

_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}

logger = logging.getLogger("ice")


class Remembered(msgspec.Struct, kw_only=True):
    """What an evaluation must remember in order to be resumed. `evaluate` explains them."""

    args: dict[str, Any] = {}
    columns: dict[str, str] = {}
    answer_column: str | None = None
    id_column: str | None = None
    limit: int | None = None
    sample: int | None = None
    seed: int = 0
    repeats: int = 1
    timeout: float | None = None


class Item(NamedTuple):
    """A row that is ready to run. `cells` holds the recipe's arguments, not yet converted."""

    id: str
    position: int
    place: str
    cells: dict[str, Plain]
    expected: Plain
    data: dict[str, Plain]


class DataSet:
    """Rows are made anew on each pass, so that they are never all in memory."""

    def __init__(self, data: Data, function: Callable[..., Any], options: Remembered) -> None:
        self.options = options
        answer_column, id_column = options.answer_column, options.id_column
        self.path = Path(data).expanduser() if isinstance(data, (str, os.PathLike)) else None
        self._name = str(self.path or "The data")
        self.parameters = Parameters(function, self.path.parent if self.path else Path())
        self.args = {self._parameter(k, function): value for k, value in options.args.items()}
        mapped = {self._parameter(k, function): column for k, column in options.columns.items()}
        if isinstance(data, (str, os.PathLike)):
            names = [*self.parameters.types, *mapped.values(), answer_column, id_column]
            wanted = {*map(column_key, filter(None, names)), *ANSWERS, *QUESTIONS, "id"}
            self._records = open_records(Path(data).expanduser(), wanted)
        else:
            self._records = from_python(data)
        self.columns, self._numbering = _survey(row for _, row in self._records())
        if not self.columns:
            raise UsageError(f"{self._name} has no rows. It needs one for each question.")

        self._id = self.column(id_column) if id_column else "id" if "id" in self.columns else None
        found = find_answer(self.columns, [mapped.get(n, n) for n in self.parameters.types])
        self.answer = self.column(answer_column) if answer_column else found
        self._inputs = self._find_inputs(mapped)
        self._lists_options = not {*OPTIONS, "a"} & {*self._inputs.values()}
        if self.answer and {*OPTIONS, "d"} & self.columns.keys():
            self._records = with_letters(self._records, self.answer, self._name)
        self._alike: set[int] = set()
        self.size = 0

    def column(self, name: str, cure: str = "") -> str:
        """Return the key of the column with this name."""
        if column_key(name) not in self.columns:
            raise missing_column(name, self._name, self.columns.values(), cure)
        return column_key(name)

    def use_numbering(self) -> None:
        """Where rows have no ids, take a column such as `#`, if it gives each its own number."""
        key = self._numbering
        if key and not self._id and key not in (self.answer, *self._inputs.values()):
            self._id, self.options.id_column = key, self.columns[key]

    def check(self, scorers: list[str]) -> None:
        """Refuse a broken row or a duplicate id, and name what the `scorers` might misread."""
        self.parameters.convert(self.args)
        hashes, doubts = array("q"), Doubts(decimal_commas=isinstance(self._records, Semicolons))
        blank: dict[str, str] = {}
        for item in self:
            try:
                self.parameters.admit(item.cells)
                self.parameters.convert(item.cells)
            except IceError as error:
                raise self._broken(item.place, str(error)) from None
            if "numeric" in scorers and not any(map(has_number, accepted(item.expected))):
                raise self._broken(item.place, "the answer is not a number. Use --scorer auto.")
            hashes.append(hash(item.id))
            for name in (name for name, cell in item.cells.items() if cell == ""):
                blank.setdefault(name, item.place)
            if item.expected is not None and {"auto", "numeric"} & {*scorers}:
                doubts.add(item.place, item.expected)
        for name, place in blank.items():
            logger.warning(
                "%s, %s: %r is empty, so the recipe gets no text for it. Check that this is meant.",
                *(self._name, place, self.columns[self._inputs[name]]),
            )
        for doubt in doubts:
            logger.warning("%s, %s", self._name, doubt)
        self.size = len(hashes)
        self._alike = {one for one, two in itertools.pairwise(sorted(hashes)) if one == two}
        places: dict[str, str] = {}
        for item in self if self._alike else ():
            if (
                hash(item.id) in self._alike
                and places.setdefault(item.id, item.place) != item.place
            ):
                raise self._broken(
                    item.place,
                    f"the id {item.id!r} is a duplicate of that in {places[item.id]}."
                    " Give each row its own, or name another column with --id-column.",
                )

    def __iter__(self) -> Iterator[Item]:
        copies: Counter[str] = Counter()
        for position, (place, data) in enumerate(self._records()):
            row = by_key(data)
            if len(row) < len(data):
                raise self._broken(place, "two columns differ only in case or spacing. Rename one.")
            if self._id:
                id = _as_id(self._filled(row, self._id, place))
            else:
                # By contents, so that a row keeps its id when the file is reordered.
                id = digest(sorted(pair for pair in row.items() if pair[0] != self.answer))[:12]
                if hash(id) in self._alike:
                    copies[id] += 1
                    id += f"-{copies[id]}" if copies[id] > 1 else ""
            expected = self.answer and expected_in(self._filled(row, self.answer, place))
            if expected == []:
                raise self._broken(place, "the list of answers is empty. Fill it in.")
            yield Item(id, position, place, self._cells(row, place), expected, data)

    def _cells(self, row: Mapping[str, Plain], place: str) -> dict[str, Plain]:
        cells = {}
        for name, key in self._inputs.items():
            if not is_blank(row.get(key)):
                kind, cells[name] = self.parameters.types[name], row[key]
                if kind is str or (kind is Any and name == "question"):
                    cells[name] = spoken(row[key])
                elif (get_origin(kind) or kind) is list:
                    cells[name] = list_in(row[key])
                if (
                    (key in QUESTIONS or name == "question")
                    and self._lists_options
                    and isinstance(cells[name], str)
                ):
                    cells[name] = with_options(cells[name], self._options(row))
            elif name in self.parameters.required:
                others = any(not is_blank(row.get(other)) for other in self._inputs.values())
                cells[name] = "" if key in row and others else self._filled(row, key, place)
        return cells

    def _options(self, row: Mapping[str, Plain]) -> dict[str, str]:
        """Return a row's options, unless its expected answer shows that they are no such thing."""
        options = options_in(row)
        if not (options and self.answer):
            return options
        wanted = {text.strip("(). ").casefold() for text in accepted(expected_in(row[self.answer]))}
        named = {text.strip("(). ").casefold() for text in (*options, *options.values())}
        return options if wanted & named else {}

    def _filled(self, row: Mapping[str, Plain], key: str, place: str) -> Plain:
        if is_blank(row.get(key)):
            state = "empty" if key in row else "missing"
            problem = f"{self.columns[key]!r} is {state}. Fill it in, or remove the row."
            if self._name.lower().endswith(".xlsx"):
                problem += " A formula has no value until a spreadsheet program has saved it."
            raise self._broken(place, problem)
        if isinstance(cell := row[key], str) and cell in _SHEET_ERRORS:
            raise self._broken(place, f"{self.columns[key]!r} is the error {cell}. Mend it.")
        return cell

    def _broken(self, place: str, problem: str) -> UsageError:
        return UsageError(f"{self._name}, {place}: {problem}")

    def _parameter(self, name: str, function: Callable[..., Any]) -> str:
        for parameter in self.parameters.types:
            if column_key(parameter) == column_key(name):
                return parameter
        raise UsageError(
            f"{function.__name__} has no parameter {name!r}."
            f" It has: {', '.join(self.parameters.types) or 'none'}."
        )

    def _find_inputs(self, mapped: Mapping[str, str]) -> dict[str, str]:
        inputs = {name: self.column(column) for name, column in mapped.items()}
        for name in [each for each in self.parameters.types if each not in {*inputs, *self.args}]:
            key = column_key(name)
            if key == "question":
                key = next((each for each in QUESTIONS if each in self.columns), key)
            cure = f"Map one with --column {name}=COLUMN, or give a value with --arg {name}=VALUE."
            if key in self.columns and key != self.answer:
                inputs[name] = key
            elif name in self.parameters.required and key == self.answer:
                raise UsageError(f"The expected answer is not passed to {name} unasked. {cure}")
            elif name in self.parameters.required:
                raise missing_column(name, self._name, self.columns.values(), cure)
        if not inputs:
            free = [name for name in self.parameters.types if name not in self.args]
            if not free:
                raise UsageError("The recipe has no parameter left for a column to fill.")
            cure = f"Map one with --column {free[0]}=COLUMN."
            raise missing_column(free[0], self._name, self.columns.values(), cure)
        return inputs


def _survey(rows: Iterable[Mapping[str, Plain]]) -> tuple[dict[str, str], str | None]:
    """Return the columns' names by their keys, and the key of one that numbers the rows."""
    columns, size = {}, 0
    numbers: dict[str, set[str]] = {key: set() for key in NUMBERING}
    for row in rows:
        size += 1
        for name, cell in row.items():
            columns[key := column_key(name)] = name
            if key in numbers and any(map(str.isdigit, id := _as_id(cell))):
                numbers[key].add(id)
    return columns, next((key for key in NUMBERING if len(numbers[key]) == size), None)


def _as_id(cell: Plain) -> str:
    if isinstance(cell, float) and cell.is_integer():  # As pandas leaves a column of whole numbers.
        cell = int(cell)
    return printable(as_text(cell).strip())
