"""The original layouts of public data sets, as flat rows."""

import contextlib
import logging
import re
import string
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

from ice._values import Plain, as_text
from ice.errors import UsageError
from ice.evals._columns import by_key, column_key
from ice.evals._expected import find_answer, is_chat, options_in, spoken

MAX_BYTES = 1_000_000_000

Records: TypeAlias = Iterator[tuple[str, dict[str, Plain]]]
"""Each row, with the place to name if it is broken."""

logger = logging.getLogger("ice")

_WORKED = re.compile(r"\n#### *([-\d.,]+)\s*$")


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"{path} holds too much: the limit is 1 GB. Split it.")


def records_in(document: Plain, path: Path | str) -> list[Plain]:
    """Return the records of a JSON document: itself, a table, or the one list of objects in it."""
    if isinstance(document, dict) and document:
        if (table := _table(document)) is not None:
            return table
        lists = [name for name, value in document.items() if _holds_objects(value)]
        if len(lists) > 1:
            raise UsageError(f"{path} holds several lists ({', '.join(lists)}). Keep one in it.")
        if lists and "question" not in document:
            document = document[lists[0]]
    if not isinstance(document, list):
        return [document] if document else []
    if not (_holds_objects(document) and _holds_objects(document[0].get("paragraphs"))):
        return document
    try:
        return _squad(document) if "qas" in document[0]["paragraphs"][0] else document
    except (KeyError, TypeError, AttributeError) as error:
        raise UsageError(f"{path} looks like SQuAD, but a part is broken ({error!r}).") from None


def flatten(record: Plain, place: str) -> dict[str, Plain]:
    """Return a record as GSM8K, HotpotQA, ARC or a chat log has it, made usable."""
    if not isinstance(record, dict):
        raise UsageError(f'{place}: a row must be an object, such as {{"question": "..."}}.')
    for name in ("answer", "Answer"):
        if isinstance(answer := record.get(name), str) and (final := _WORKED.search(answer)):
            record = {**record, name: final[1].replace(",", ""), "solution": answer}
    if "supporting_facts" in record and _is_hotpot(context := record.get("context")):
        paragraphs = (f"{title}: {''.join(map(str, sentences))}" for title, sentences in context)
        record = {**record, "context": "\n\n".join(paragraphs)}
    if isinstance(choices := record.get("choices"), dict) and "answerKey" in record:
        letters = dict(zip(choices.get("label", ()), string.ascii_uppercase, strict=False))
        record = {**record, "answerKey": letters.get(key := as_text(record["answerKey"]), key)}
    if is_chat(chat := record.get("messages")) and not find_answer(by_key(record), ()):
        *asked, last = chat
        if asked and last["role"] == "assistant":
            record = {**record, "messages": asked, "answer": spoken([last])}
    return dict(record)


def with_letters(records: Callable[[], Records], answer: str, where: str) -> Callable[[], Records]:
    """Return records whose answers are letters, if they are indexes of options, as in MMLU."""
    lowest, past_end, count, unlisted, other = 1, False, 0, False, None
    for place, record in records():
        if options := options_in(cells := by_key(record)):
            text = as_text(cells.get(answer)).removesuffix(".0")
            if len(text) < 3 and text.isdecimal() and int(text) <= len(options):
                lowest, past_end = min(lowest, int(text)), past_end or int(text) == len(options)
                count, unlisted = count + 1, unlisted or text not in options.values()
            else:
                other = other or place
    if not unlisted:
        if count and not other:
            logger.warning("%s: each answer is one of its options, so none is an index.", where)
        return records
    if other:
        raise UsageError(
            f"{where}, {other}: the answer is no index of an option, although others are. Mend it,"
            " or write them all as letters."
        )
    if past_end and not lowest:
        raise UsageError(f"{where}: the answers count options both from 0 and from 1. Use letters.")
    if lowest and not past_end:
        logger.warning(
            "%s: the answers are read as indexes of the options, with 0 for the first. If 1 is the"
            " first, write them as letters.",
            where,
        )

    def lettered() -> Records:
        for place, row in records():
            if options_in(by_key(row)):
                name = next(name for name in row if column_key(name) == answer)
                row = row | {name: string.ascii_uppercase[int(float(row[name])) - past_end]}
            yield place, row

    return lettered


def _table(document: dict[str, Plain]) -> list[Plain] | None:
    """Return the rows of a table that is saved as pandas or the Hub's `datasets` may save it."""
    parts = list(document.values())
    if document.keys() - {"index"} == {"columns", "data"}:
        with contextlib.suppress(TypeError, ValueError):
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if all(isinstance(part, dict) for part in parts):
        if not all(key.isdecimal() for part in parts for key in part):
            return [
                part if "id" in by_key(part) else {"id": id, **part}
                for id, part in document.items()
            ]
        rows: dict[str, dict[str, Plain]] = {}
        for name, part in document.items():
            for key, cell in part.items():
                rows.setdefault(key, {})[name] = cell
        return list(rows.values())
    columns = all(isinstance(part, list) for part in parts) and not all(map(_holds_objects, parts))
    if columns and len(set(map(len, parts))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


def _holds_objects(value: Plain) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _is_hotpot(context: Plain) -> bool:
    return isinstance(context, list) and all(
        isinstance(each, list) and len(each) == 2 and isinstance(each[1], list) for each in context
    )


def _squad(articles: list[Plain]) -> list[Plain]:
    return [
        {
            "id": question["id"],
            "title": article.get("title", ""),
            "context": paragraph["context"],
            "question": question["question"],
            # SQuAD 2 lists no answer for a question that has none.
            "answer": [*dict.fromkeys(answer["text"] for answer in question["answers"])]
            or ["I don't know", ""],
        }
        for article in articles
        for paragraph in article["paragraphs"]
        for question in paragraph["qas"]
    ]
