import pytest

from ice.evals import evaluate, read_rows


@pytest.mark.parametrize("question", ["√4", "2²", "What is charset=windows-1252, déjà?"])
async def test_utf_8_is_never_taken_for_another_encoding(store, tmp_path, question):
    async def echo(question: str):
        return question

    (tmp_path / "rows.tsv").write_bytes(f"question\tanswer\n{question}\t2\n".encode())
    [row] = read_rows(store, (await evaluate(echo, "rows.tsv")).id)
    assert row.answer == question
