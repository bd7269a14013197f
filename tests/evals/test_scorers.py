import pytest

from ice.errors import IceError, UsageError
from ice.evals import load_scorer
from ice.store import Run

OPTIONS = {"question": "Which is heaviest?\nOptions:\n(A) The feather\n(B) The anvil\n(C) The cup"}


def scoring(name):
    scorer = load_scorer(name, "expected")

    async def score(reply, expected, row):
        run = Run(id="", name="", started=0, args={}, result=reply, folder="", settings={})
        return (await scorer.mark(run, row | {"expected": expected})).score

    return score


@pytest.mark.parametrize(
    ("reply", "expected", "exact", "f1", "squad_f1"),
    [
        ("the  RED fox.", "Red Fox", 1, 1, 1),
        ("fox", "red fox", 0, 2 / 3, 2 / 3),
        ("fox fox hen", "fox", 0, 0.5, 0.5),
        ("well-known", "well known", 0, 0, 0),
        ("no it was", "no", 0, 0, 0.5),
        ("-7", "7", 1, 1, 1),
        ("", "the", 1, 0, 1),
    ],
)
async def test_official_metrics(reply, expected, exact, f1, squad_f1):
    scores = [await scoring(name)(reply, expected, {}) for name in ("exact", "f1", "squad_f1")]
    assert scores == pytest.approx([exact, f1, squad_f1])


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        *((reply, "18") for reply in ("18.0", "$18", "She makes 18 dollars.", "eighteen", 18)),
        *((reply, 18) for reply in ("9 * 2 = 18", "9 and 9. The answer is 18.", "2, 9\n#### 18")),
        ("17.999999999999996", "18"),
        ("2000", "2,000"),
        ("2 million", "2000000"),
        ("−5", "-5"),
        *((reply, "-5") for reply in ("minus 5", "negative 5", "The answer is - 5")),
        *((reply, "5") for reply in ("Ann - 5", "9 minus 4 = 5", "9 - 4 = 5", "5 more than Ann")),
        *(("1234.5", spelled) for spelled in ("1234,5", "1.234,5", "1\xa0234,50", "1'234.5")),
        ("3,5", "3,5"),
        ("1,000,000", "1.000.000"),
        ("“O’Neil”", "O'Neil"),
        ("cafe\u0301", "café"),
        ("c++", "C++"),
        ("1/2", "0.5"),
        ("1e-3", ".001"),
        *((reply, "(B)") for reply in ("B", "b.", "(B) The anvil", "the anvil", "I pick B")),
        ("A cup is light, so the answer is (B).", "B"),
        ("A", "(A)"),
        ("Yes, there is no doubt.", "yes"),
        ("No, it is not.", "no"),
        (True, "yes"),
        ("the Hague.", ["Den Haag", "The Hague"]),
        ("007", "007"),
        (["x", "y"], ["x", "y"]),
        (r"So the total is $\boxed{12{,}500}$.", "12500"),
        (r"\boxed{7,\!200}", "7200"),
        *((reply, r"-\frac{2}{9}") for reply in (r"$\boxed{-\dfrac{2}{9}}$", "-2/9")),
        *((reply, "1.5") for reply in ("1 1/2", "1½", r"1\frac12", "1,5", "Es sind 1,5 Liter.")),
        (r"It is \boxed{x^{2} + 1}.", "x^2+1"),
        (r"$3 \times 10^{8}$ m/s", "300000000"),
        *(("-7.25", ledger) for ledger in ("(7.25)", "7.25-", "($7.25)", "(7,25)", "$-7.25")),
        ("0.125", "0,125"),
        ("100000", "1,00,000"),
        ("0.15", "15%"),
        ("3", "three"),
        *((reply, "-42") for reply in ("答案是-42。", "－４２", "-٤٢")),
        ("3万", "30000"),
        *((reply, "南京") for reply in ("南京。", "《南京》", "「南京」")),
        ("«МОСКВА».", "Москва"),
        ("The answer is Paris.", "Paris"),
        ("It shut in 1961 [2].", "1961"),
        *(
            (reply, "2020-04-03")
            for reply in ("3 April 2020", "It was on April 3rd, 2020.", "3.4.2020", "2020年4月3日")
        ),
        ("2020-04-13", "04/13/2020"),
        ("5 March 2024", 45356),
        ("3/4/2020", "03/04/2020"),
        ("2020-04-03", "2020-04-03T00:00:00"),
        ("I don’t know.", ["I don't know", ""]),
        ("(B)", "The anvil"),
        ({"yes": 0.8, "no": 0.2}, "Yes"),
        (False, 0),
        ({"City": "paris", "n": 2.0, "why": "?"}, {"city": "Paris", "n": 2}),
        ([1, 2], "[1, 2]"),
        *((reply, "42") for reply in ("Forty-two.", "forty two", "3.5 dozen")),
        *(("42.0", typed) for typed in ("42.", "forty-two", "42 apples", "42 km", "42 EUR")),
        ("It is 42 km.", "42 km"),
        *((reply, "2,000,000") for reply in ("$2M", "two million", "2000k", "20 lakh")),
        ("50%", "50 percent"),
        *((reply, "15:30:00") for reply in ("3:30 PM", "15:30", "3:30 p.m.")),
        *(("2021-09-03", typed) for typed in ("3-Sep-21", "Friday, September 3, 2021")),
        *((reply, "B) The anvil") for reply in ("B", "the anvil", "(B) The anvil")),
        ("A, C", "A,C"),
        *((reply, "no") for reply in ("No, it is not 5.", "No: 2^3 is 8.", "No, in the 1990s.")),
        *((reply, "€5") for reply in ("5 €", "$5$", "Up to 5.")),
        *(
            pair
            for money in ("USD 1,200", "usd1200", "US$1,200", "1,200 USD", "USD 1.2k")
            for other in ("1200", "$1,200.00", "1200 dollars")
            for pair in ((money, other), (other, money))
        ),
        *(("1234.5", money) for money in ("EUR 1.234,50", "1 234,50 EUR", "CHF 1'234.50")),
        *(("-5", money) for money in ("USD -5", "-USD 5", "-Rs. 5")),
        *((reply, "March 2020") for reply in ("Mar 2020", "2020-03", "It shut in Mar. 2020.")),
        *(("March, 2020", typed) for typed in ("Mar 2020", "03/2020", "Mar-2020", "2020-03")),
        *((reply, "3 March") for reply in ("March 3rd", "On the 3rd of Mar.", "3-Mar")),
        ("Sept", "September"),
        *((reply, "March 2020") for reply in ("Mar\xa02020", "Mar\u202f2020")),
        ("1200", "USD\xa01,200"),
        ("2011-12", "2011–12"),
        *(("42", typed) for typed in ("42 kWh", "42°C", "42 m/s", "42km", "42 m²")),
    ],
)
async def test_auto_gives_credit(reply, expected):
    assert await scoring("auto")(reply, expected, OPTIONS) == 1


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        *((reply, "5") for reply in ("-5", "−5", "-$5", "0.5", "15", "5 million", "not 5", "")),
        *((reply, "5") for reply in ("4 or 5", "4, 5", "4-5", "The answer is 5 or 6", "x=4, x=5")),
        ("The answer is 5. Or 6.", "5"),
        ("Answer: 4\nAnswer: 5", "5"),
        *((reply, "5") for reply in ("- 5", "—5", "minus 5", "Negative 5", "less than 5")),
        *((reply, "5") for reply in ("four or 5", "5 or six")),
        *((reply, "C") for reply in ("C++", "C or b")),
        ("C#", "C++"),
        ("35", "3,5"),
        ("3.5", "35"),
        ("1000001", "1000000"),
        ("7", "007"),
        ("-5 degrees", "5 degrees"),
        *((reply, "(A)") for reply in ("", "(A) or (B)", "A or B", "A, B", "A cup", "not A", None)),
        *((reply, "no") for reply in ("yes or no", "no or yes", "I don't know", "No idea", "now")),
        ("Paris or Rome", ["Paris", "Rome"]),
        (r"\boxed{12{,}500}", "500"),
        (r"\frac{2}{9}", r"-\frac{2}{9}"),
        *((reply, r"\sqrt{6}") for reply in (r"-\sqrt{6}", "6")),
        *((reply, "6") for reply in (r"\sqrt{6}", r"6\pi", "6^2", "x > 6", "≤ 6", "±6", "(6.0)")),
        ("x < 4", "x > 4"),
        ("x - 1", "x + 1"),
        ("(0, 1]", "[0, 1)"),
        *(("18.5", ledger) for ledger in ("18.5-", "(18.5)")),
        ("375", "0,375"),
        ("答案是-5", "5"),
        ("北京。", "南京"),
        ("vitamin", "vitamin A"),
        ("B", "B-"),
        *((reply, "2020-04-03") for reply in ("4 March 2020", "03/04/2020", "2020")),
        ("04/03/2020", "03/04/2020"),
        ("See a.md:9", "9"),
        ({"text": "I don't know.", "sources": ["a.md:9"]}, "9"),
        ({"yes": 0.2, "no": 0.8}, "yes"),
        ({"city": "Paris", "n": 3}, {"city": "Paris", "n": 2}),
        (["Paris", "Rome"], "Paris"),
        *((reply, "5") for reply in ("5k", "$5M", "5 trillion", "5 dozen", "5²", "It can't be 5")),
        *((reply, "5") for reply in ("Over 5.", "It is less than 5.")),
        *((reply, "5 km") for reply in ("5 miles", "6 km", "5%", "It is not 5 km.")),
        ("€5", "$5"),
        *((reply, "USD 5") for reply in ("CAD 5", "€5", "5 euros", "USD 6", "not USD 5")),
        ("CHF 5", "$5"),
        ("USD 5", "5 km"),
        ("5 m/s", "5 m"),
        ("9001", "ISO 9001"),
        *((reply, "March 2020") for reply in ("May 2020", "Mar 2021", "March", "Market 2020")),
        *((reply, "March 2020") for reply in ("not Mar 2020", "Mar 2020 or Apr 2020", "March 20")),
        ("before March 2020", "Mar 2020"),
        ("March 3, 2020", "3 April"),
        ("COVID-19", "19"),
        ("the 1990s", "1990"),
        ("before 3 April 2020", "2020-04-03"),
        ("3:30 am", "3:30 PM"),
        ("That isn't quite true", "true"),
        ("A", "B) The anvil"),
        ("C", "A, C"),
    ],
)
async def test_auto_gives_none(reply, expected):
    assert await scoring("auto")(reply, expected, OPTIONS) == 0


@pytest.mark.parametrize(("reply", "scores"), [("Yes.", [1, 0]), (False, [0, 1]), ("N", [0, 1])])
async def test_y_and_n_are_yes_and_no(reply, scores):
    assert [await scoring("auto")(reply, expected, {}) for expected in "YN"] == scores


async def test_contains_wants_whole_words_and_signs():
    contains = scoring("contains")
    assert await contains("It is in Paris, France.", "paris", {}) == 1
    assert await contains("A comparison", "paris", {}) == 0
    assert await contains("It fell to -5", "5", {}) == 0
    assert await contains({"text": "No idea", "sources": ["a.md:9"]}, "9", {}) == 0
    assert await contains("他住在南京。", "南京", {}) == 1


async def test_math_knows_equal_formulas():
    math = scoring("math")
    assert await math(r"So it is $\boxed{\frac{\sqrt{2}}{2}}$.", r"\frac{1}{\sqrt{2}}", {}) == 1
    assert await math(r"-\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt{2}}", {}) == 0


async def test_a_scorer_in_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(
        "async def weighted(answer, expected, row): return (answer == expected) * row['weight']\n"
        "def lonely(answer): return 1\n"
    )
    weighted = scoring("mine.py:weighted")
    assert await weighted("a", "a", {"weight": 0.5}) == 0.5
    with pytest.raises(IceError, match="from 0 to 1"):
        await weighted("a", "a", {"weight": 7})
    for name, message in (("mine.py:lonely", "takes"), ("mine.py:no", "no function"), ("x", "f1")):
        with pytest.raises(UsageError, match=message):
            load_scorer(name)


@pytest.mark.parametrize(
    ("reply", "expected", "right"),
    [
        ("Bash, Zsh, Fish", "Bash, Zsh and Fish", True),
        ("bash, zsh, and fish.", "Bash; Zsh; Fish", True),
        ("- Bash\n- Zsh", "Bash & Zsh", True),
        ("a, b and c", "a, b, c", True),
        ("1,000 and -2", "1000, -2", True),
        ("Bash, Zsh", "Bash, Zsh and Fish", False),
        ("Bash, Zsh, Fish and Tcsh", "Bash, Zsh and Fish", False),
        ("Bash, Zsh or Fish", "Bash, Zsh and Fish", False),
        ("Bash, Zsh and not Fish", "Bash, Zsh, Fish", False),
        ("silver, gold and bronze", "gold, silver, bronze", False),
        ("C, C# and Go", "C, C++, Go", False),
        ("1 and 2", "1, -2", False),
        ("3 and 5", "3,5", False),
    ],
)
async def test_a_list_is_its_items_in_order_however_they_are_joined(reply, expected, right):
    assert await scoring("auto")(reply, expected, {}) == right


async def test_contains_finds_a_list_however_it_is_joined():
    reply = "It works in Bash, Zsh and Fish."
    assert await scoring("contains")(reply, "Bash, Zsh, Fish", {}) == 1
    assert await scoring("contains")(reply, "Bash and Fish", {}) == 0
    assert await scoring("contains")("Only B is right.", "A and B", {}) == 0
    assert await scoring("contains")("It has vitamin C.", "vitamin A and C", {}) == 0
