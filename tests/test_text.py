import pytest

from ice._text import decode_text
from ice.evals import evaluate, read_rows


@pytest.mark.parametrize("question", ["√4", "2²", "What is charset=windows-1252, déjà?"])
async def test_utf_8_is_never_taken_for_another_encoding(store, tmp_path, question):
    async def echo(question: str):
        return question

    (tmp_path / "rows.tsv").write_bytes(f"question\tanswer\n{question}\t2\n".encode())
    [row] = read_rows(store, (await evaluate(echo, "rows.tsv")).id)
    assert row.answer == question


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Библиотека закрыта по понедельникам.", "cp1251"),
        ("图书馆每周一闭馆，其余时间上午九点开门。", "gbk"),
        ("question,answer\nOù est le café ?,Près d’ici\n", "cp1252"),
        ("q,a\nZoë,£5\n", "cp1252"),
    ],
)
def test_a_file_that_windows_saved_comes_back_whole(text, encoding):
    assert decode_text(text.encode(encoding)) == text
