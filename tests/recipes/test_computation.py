import pytest

from ice.recipes import UNKNOWN, computation
from ice.testing import scripted


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is sqrt(2^8)?", "16.0"),
        ("whats 1200 x 3", "3600"),
        ("Calculate 5! ÷ 4", "30.0"),
        ("What\u00a0is\u00a06\u00a0*\u00a07?", "42"),
        ("(2 - -3) * 4 =", "20"),
        ("What is log10(1000)?", "3.0"),
        ("4820.35 - 4819.9", "0.45"),
        ("18014398509481986 / 2", "9007199254740993"),
        ("12345678901234567.89 + 0.01", "12345678901234567.90"),
        ("1 / 3 * 3", "1.0"),
        ("200 / 9", "22.2222222222222"),
    ],
)
async def test_a_formula_needs_no_model_and_comes_out_exact(question, answer):
    with scripted():
        assert await computation(question) == answer


@pytest.mark.parametrize(
    "question",
    [
        *("What is 9/11?", "2023-12-20 - 2023-11-10", "1939-45", "What is 1984?", "sin(30)"),
        *("log(1000)", "1,200 * 3", "10 % 3", "2(3 + 4)", "1.2.2020 - 1.1.2020", "0x10 + 1"),
    ],
)
async def test_a_formula_with_two_meanings_goes_to_the_model(question):
    with scripted(write_program="40 + 2"):
        assert await computation(question) == "42"


@pytest.mark.parametrize(
    ("program", "answer"),
    [
        ("5 ^ 3", "6"),
        ("`2 ** 3`", "8"),
        ("Cube them:\n\n```python\nn = 2\n\nprint(n ** 3)\n```\nThat is all.", "8"),
        ("paid = 250.07\npaid -= 250\nf'{paid} euros'", "0.07 euros"),
        ("(datetime.date(2023, 12, 20) - datetime.date(2023, 11, 10)).days", "40"),
        ("print(math.sin(math.radians(30)), f'{1 / 3 * 3}', f'{2 / 3:.2f}')", "0.5 1.0 0.67"),
        ("total = 6 * 7", "42"),
        ("a = b = [1]\na += [2]\nb", "[1, 2]"),
        (None, UNKNOWN),
        ("'Madrid'", UNKNOWN),
        ("1889", UNKNOWN),
        ("capital = 'Madrid'\nprint(capital)", UNKNOWN),
    ],
)
async def test_a_program_runs_as_it_was_written(program, answer):
    with scripted(write_program=program):
        assert await computation("Well?") == answer


async def test_a_failed_program_is_retried_once_with_its_error():
    with scripted(write_program=iter(["apples + 1", "2 ** 3"])) as script:
        assert await computation("Two apples, cubed?") == "8"
    assert "NameError" in script.asked("write_program")[1]["question"]
