import csv
import datetime
import json
import os
import zipfile
from pathlib import Path

import numpy
import openpyxl
import pandas
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet

from ice.errors import UsageError
from ice.evals import compare, evaluate, read_rows

ROWS = [("007", "Où est “ça”, déjà?", "007"), ("2", "Two\nlines", "-5")]
TABLE = 'id,question,answer\n007,"Où est “ça”, déjà?",007\n2,"Two\nlines",-5\n'
NAMES = ("id", "question", "answer")
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


async def echo(question: str, context: str = ""):
    return question


@pytest.fixture
def read(store):
    async def read(name, content, recipe=echo, **options):
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_rows(store, (await evaluate(recipe, name, **options)).id))

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", TABLE),
        *((f"{code}.csv", TABLE.encode(code)) for code in ("utf-8-sig", "utf-16", "cp1252")),
        ("typed.csv", TABLE.replace("id,question,answer", " ID , Question,Expected Answer")),
        ("titled.csv", "My questions, 2024\n\n" + TABLE + ",,\n\n"),
        (
            "semi.csv",
            'sep=;\r\nid;question;answer;\r\n007;Où est “ça”, déjà?;007;\r\n2;"Two\nlines";-5;',
        ),
        ("tabs.tsv", 'id\tquestion\tanswer\n007\tOù est “ça”, déjà?\t007\n2\t"Two\nlines"\t-5'),
        ("list.json", json.dumps(OBJECTS, indent=2)),
        ("wrapped.json", json.dumps({"version": 1, "rows": OBJECTS})),
        ("columns.json", json.dumps({name: [row[name] for row in OBJECTS] for name in NAMES})),
        (
            "pandas.json",
            json.dumps({name: dict(enumerate(row[name] for row in OBJECTS)) for name in NAMES}),
        ),
        ("split.json", json.dumps({"columns": NAMES, "index": [0, 1], "data": ROWS})),
        ("keyed.json", json.dumps({id: {"question": q, "answer": a} for id, q, a in ROWS})),
        (
            "output.json",
            json.dumps([r | {"answer": "?", "expected": r["answer"]} for r in OBJECTS]),
        ),
        *((name, "\n\n".join(map(json.dumps, OBJECTS))) for name in ("a.jsonl", "lines.json")),
    ],
)
async def test_a_file_reads_the_same_however_it_was_saved(read, name, content):
    assert [(row.id, row.answer, row.expected) for row in await read(name, content)] == ROWS


async def test_a_workbook_reads_as_it_looks(read):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["ID", "Question", "Answer"], [7, ROWS[0][1], "007"]):
        sheet.append(row)
    sheet.append([2.0, ROWS[1][1], -5])
    sheet["A4"].number_format = "000"
    book.save("book.xlsx")
    assert [(row.id, row.answer, row.expected) for row in await read("book.xlsx", None)] == ROWS


async def test_a_date_that_shows_no_day_is_a_month(read):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    for asked in ("March 2020", "1 March 2020"):
        book.active.append([asked, datetime.date(2020, 3, 1)])
    book.active["B2"].number_format = "mmm-yy"
    book.save("book.xlsx")
    assert [row.score for row in await read("book.xlsx", None)] == [1, 1]


async def test_a_second_sheet_of_rows_is_not_passed_over_in_silence(read, caplog):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Test")):
        sheet.append(["question"])
        sheet.append([f"In_x000D_\n{sheet.title}"])
    book.save("book.xlsx")
    assert [row.answer for row in await read("book.xlsx", None)] == ["In\nSheet"]
    assert "Only 'Sheet' is read" in caplog.text


async def test_a_cell_between_tabs_may_start_with_a_quotation(read):
    [row] = await read("a.tsv", 'question\tanswer\n"Emma" is by whom?\tAusten\n')
    assert row.answer == '"Emma" is by whom?'


async def test_decimal_commas_are_read_and_an_unclear_number_is_named(read, caplog):
    rows = await read("a.csv", "question;answer\n3.5;3,5\n1234.5;1.234,5\n1.234;1.234\n")
    assert [row.score for row in rows] == [1, 1, 1]
    assert "line 4: 1.234 is read with a decimal point" in caplog.text
    await read("b.csv", "question;answer\nQ;1,250\n")
    assert "line 2: 1,250 is read with a decimal point" in caplog.text


SQUAD = {"context": "C", "qas": [{"id": "a", "question": "Q", "answers": [{"text": "7"}] * 2}]}
ASKED = {"role": "user", "content": [{"type": "text", "text": "Q"}]}
HOTPOT = {"_id": "a", "question": "Q", "answer": "7", "supporting_facts": []}


@pytest.mark.parametrize(
    ("name", "content", "context", "expected"),
    [
        ("gsm.jsonl", {"question": "Q", "answer": "So 3.\n#### 7,000"}, None, "7000"),
        ("hotpot.json", [HOTPOT | {"context": [["T", ["A.", " B."]]]}], "T: A. B.", "7"),
        ("squad.json", {"data": [{"paragraphs": [SQUAD]}]}, "C", ["7"]),
        ("bbh.json", {"canary": "", "examples": [{"input": "Q", "target": "(A)"}]}, None, "(A)"),
        ("mgsm.tsv", "Q\t7\n", None, "7"),
        ("numpy.csv", "question,answer\nQ,['a' 'b']", None, ["a", "b"]),
        ("chat.jsonl", {"messages": [ASKED, {"role": "assistant", "content": "7"}]}, None, "7"),
        ("ideal.jsonl", {"input": [ASKED], "ideal": "7"}, None, "7"),
        ("accepted.csv", 'question,answer\nQ,"[""a"", ""b""]"', None, ["a", "b"]),
    ],
)
async def test_original_layouts(read, name, content, context, expected):
    [row] = await read(name, content if isinstance(content, str) else json.dumps(content))
    assert (row.answer, row.args.get("context"), row.expected) == ("Q", context, expected)


async def test_a_long_cell_and_equal_rows_survive(read):
    rows = await read("long.csv", "question\n" + "x" * 200_000 + "\nsame\nsame\n")
    assert [len(row.answer) for row in rows] == [200_000, 4, 4]
    assert len({row.id for row in rows}) == 3
    assert {row.score for row in rows} == {None}
    assert csv.field_size_limit() < 200_000


async def test_cells_take_the_parameters_types_and_the_answer_stays_out(read):
    async def typed(long_text: str, n: int, tags: list[str], loud=False, answer="hidden"):
        return [long_text, n, tags, loud, answer]

    table = 'Long Text,count,tags,answer\n007,3,"[""a""]",secret'
    options = {"columns": {"n": "Count"}, "args": {"loud": "yes"}}
    [row] = await read("typed.csv", table, typed, **options)
    assert row.answer == ["007", 3, ["a"], True, "hidden"]
    with pytest.raises(UsageError, match="line 2: n must be int"):
        await read("typed.csv", table.replace(",3,", ",three,"), typed, **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "prompt,answer\nx,y", "no column 'question'. It has: prompt, answer"),
        ("a.csv", 'question,answer\n"a\nb",1\nshort', r"a\.csv, line 4: the header has 2"),
        ("a.csv", "question,answer\na,1\nb,2,3", "line 3: the header has 2"),
        ("a.csv", 'question,answer\n"open,1\nb,2', "line 2: a quotation mark"),
        ("a.csv", "question,answer\na,1\nb,", "line 3: 'answer' is empty"),
        ("a.csv", "id,question\n1,a\n2,b\n1,c", "line 4: the id '1' is a duplicate .* line 2"),
        ("a.csv", "question,Question\na,b", "two columns are called"),
        ("a.csv", "question,answer\n", "has no rows"),
        ("a.json", '{"rows": []}', "has no rows"),
        ("a.json", '[\n{"question": "a"},\n\n{"other": 1}]', r"line 4 \(record 2\): 'question'"),
        ("a.csv", "question,answer\na,#N/A", "line 2: 'answer' is the error #N/A"),
        ("a.csv", "", "is empty"),
        ("a.csv", b"\x00\x01\x81\x00\xff", "not text"),
        ("a.jsonl", '{"question": "a"}\n\n{"question": ', r"a\.jsonl, line 3"),
        ("a.jsonl", '{"question": "a"}\n{"other": 1}', "line 2: 'question' is missing"),
        ("a.jsonl", '{"question": "a"}\n7', "line 2: a row must be an object"),
        ("a.json", "[" * 100_000, "more than 100 deep"),
        ("a.jsonl", '{"question": ' + "[" * 100 + "]" * 100 + "}", "line 1: .* more than 100 deep"),
        ("a.jsonl", '{"question": "a", "b": 1, "b": 2}', "the key 'b' twice"),
        ("a.csv", "question\n" + "x" * 10_000_001, "line 2: the limit for a line"),
        ("a.xlsx", "question", "not a workbook"),
        ("a.parquet", "x", "not Parquet"),
        ("a.xls", "x", "Save it as .csv"),
        ("gone.csv", None, "Check the path"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_bad_data_is_named_before_anything_runs(read, store, name, content, message):
    with pytest.raises(UsageError, match=message):
        await read(name, content)
    assert store.runs() == []


async def test_a_file_past_the_limit_is_not_read(read):
    with Path("huge.csv").open("wb") as file:
        file.truncate(1_100_000_000)
    with pytest.raises(UsageError, match="limit is 1 GB"):
        await read("huge.csv", None)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
async def test_a_pipe_is_not_waited_for(read):
    os.mkfifo("pipe.csv")
    with pytest.raises(UsageError, match="is not a file"):
        await read("pipe.csv", None)


def write_workbook(more):
    """Write a header and one row, and then the XML in `more`."""
    book = openpyxl.Workbook()
    book.active.append(["question", None, "answer"])
    book.active.append(["Q", "a note", "A"])
    book.save("plain.xlsx")
    with (
        zipfile.ZipFile("plain.xlsx") as plain,
        zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as changed,
    ):
        for name in plain.namelist():
            changed.writestr(
                name, plain.read(name).replace(b"</sheetData>", more + b"</sheetData>")
            )


async def test_a_stray_cell_far_from_the_table_is_passed_over(read):
    write_workbook(b'<row r="70000"><c r="XFD70000"><v>1</v></c></row>')
    assert [(row.answer, row.expected) for row in await read("book.xlsx", None)] == [("Q", "A")]


@pytest.mark.parametrize(
    ("piece", "times", "message"),
    [(b"<c/>", 2_500_000, "unpacks to 10,0"), (b'<row r="4000000000"/>', 1, "past 1,048,576")],
)
async def test_a_small_workbook_that_opens_as_a_huge_one_is_refused(read, piece, times, message):
    write_workbook(piece * times)
    with pytest.raises(UsageError, match=message):
        await read("book.xlsx", None)


async def test_an_empty_input_beside_a_filled_one_is_named(read, caplog):
    async def both(question: str, context: str):
        return question

    rows = await read("a.csv", "Question,context\nQ,C\n,C\n,D\n", both)
    assert [row.answer for row in rows] == ["Q", "", ""]
    assert caplog.text.count("is empty") == 1
    assert "line 3: 'Question' is empty" in caplog.text


async def test_a_merged_cell_belongs_to_each_of_its_rows(read):
    book = openpyxl.Workbook()
    for row in (["Title"], ["question", "answer"], ["A", 1], [None, 2], ["B", 3]):
        book.active.append(row)
    for cells in ("A1:B1", "A3:A4"):
        book.active.merge_cells(cells)
    book.save("book.xlsx")
    assert [row.answer for row in await read("book.xlsx", None)] == ["A", "A", "B"]


async def test_parquet_names_its_class_labels(read):
    columns = {"question": Array(["a", "b"], DataType.string())}
    columns["answer"] = Array([1, 0], DataType.int64())
    about = json.dumps({"info": {"features": {"answer": {"names": ["b", "a"]}}}})
    write_parquet(Table.from_pydict(columns, metadata={"huggingface": about}), "a.parquet")
    assert [(row.expected, row.score) for row in await read("a.parquet", None)] == [
        ("a", 1),
        ("b", 1),
    ]


async def test_a_frame_goes_in_and_rows_come_out(store):
    answers = [numpy.array(["x", "a"]), "c"]
    columns = {"id": [7, 8], "question": ["a", "b"], "context": ["C", None], "answer": answers}
    await evaluate(echo, pandas.DataFrame(columns).set_index("id"))
    frame = pandas.DataFrame(list(read_rows(store, "last")))
    assert frame[["id", "score"]].to_numpy().tolist() == [["7", 1], ["8", 0]]
    assert frame["args"][1] == {"question": "b"}


CHOICES = ["3", "5", "6", "7"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("hub.jsonl", {"question": "Sum?", "choices": CHOICES, "answer": 2}),
        ("letter.jsonl", {"question": "Sum?", "options": ["3", "5", "6"], "answer": "C"}),
        ("hub.csv", "question,choices,answer\nSum?,['3' '5' '6' '7'],2"),
        ("original.csv", "Sum?,3,5,6,7,C"),
        (
            "arc.jsonl",
            {
                "question": "Sum?",
                "choices": {"text": CHOICES, "label": [*"1234"]},
                "answerKey": "3",
            },
        ),
    ],
)
async def test_options_are_shown_and_their_letter_or_text_is_right(read, name, content):
    replies = ["C", "6", "The answer is (C) 6.", "2", "B"]

    async def pick(question: str):
        assert "(C) 6" in question
        return replies.pop(0)

    text = content if isinstance(content, str) else json.dumps(content)
    rows = await read(name, text, pick, repeats=5, concurrency=1)
    assert [row.score for row in rows] == [1, 1, 1, 0, 0]


async def test_options_that_count_from_one_are_recognised(store):
    rows = [{"question": "x", "choices": ["x", "y"], "answer": n} for n in (1, 2)]
    await evaluate(echo, rows)
    assert [row.expected for row in read_rows(store, "last")] == ["A", "B"]
    with pytest.raises(UsageError, match="both from 0 and from 1"):
        await evaluate(echo, [*rows, rows[0] | {"answer": 0}])
    with pytest.raises(UsageError, match="row 3: the answer is no index"):
        await evaluate(echo, [*rows, rows[0] | {"answer": -1}])


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ("Air scatters blue light more than red.", "--scorer judge"),
        (r"\sqrt{2}", "--scorer math"),
        ("03/04/2020", "can be read two ways"),
        ("[Mumbai, Bombay]", "looks like a list"),
        *(
            (f"Paris{mark}Lyon", "may be several answers")
            for mark in ("|", "; ", "/", " or ", "\n")
        ),
        ("Mar-20", "a month of a year, or a day"),
    ],
)
async def test_what_the_default_scorer_may_misread_is_named(caplog, expected, message):
    await evaluate(echo, [{"question": "Q", "answer": expected}])
    assert message in caplog.text


@pytest.mark.parametrize("name", ["#", "No.", "Nr"])
async def test_a_column_that_numbers_the_rows_gives_their_ids(read, name):
    rows = await read("a.csv", f"{name},Question,Answer\n8,A,A\n1,B,C\n")
    assert [row.id for row in rows] == ["8", "1"]


@pytest.mark.parametrize("cells", [("1", "1"), ("1", ""), ("x", "y")])
async def test_a_numbering_with_repeats_or_gaps_is_only_a_column(read, cells):
    rows = await read("a.csv", "No,question\n{},A\n{},B\n".format(*cells))
    assert [len(row.id) for row in rows] == [12, 12]


async def test_rows_that_were_numbered_anew_still_pair_up(store):
    for name in ("AB", "CAB"):
        rows = [{"#": n, "question": text, "answer": text} for n, text in enumerate(name, 1)]
        await evaluate(echo, rows, name=f"rows {name}")
    assert compare(store, "rows AB", "rows CAB").n == 2
