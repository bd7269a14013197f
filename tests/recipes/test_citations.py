import pytest

from ice.recipes.citations import citation, cited
from ice.search import Hit

LEAVE = "Staff ask their manager for annual leave."
TIMEOUT = "The request timeout is 5 seconds."


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (LEAVE, "How many days of annual leave do staff get?", "25"),
        (LEAVE, "How many days of annual leave do staff get?", "25 days"),
        (TIMEOUT, "What is the request timeout?", "30 seconds"),
        ("The library has a copy of the Odyssey.", "Who wrote the Odyssey?", "Homer"),
    ],
)
def test_a_passage_on_the_subject_is_no_source_for_what_it_does_not_say(text, question, answer):
    assert cited(question, answer, [Hit("Notes", text, "a")]).sources == ()


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (TIMEOUT, "What is the request timeout?", "5.0 seconds"),
        (TIMEOUT, "Is there a request timeout?", "Yes"),
        (TIMEOUT, "Is the request timeout a minute?", "No, it isn't."),
        ("The timeout is five seconds.", "What is the timeout?", "5 seconds"),
        ("The hall has 1,200 seats.", "How many seats has the hall?", "1200"),
        ("Pass retries=1 to the transport.", "Retry thrice?", "Pass retries=3 to the transport."),
        ("Она родилась в Новосибирске.", "Где она родилась?", "Новосибирск"),
        ("日志不会保存，以免磁盘写满。", "为什么不保存日志？", "因为保存日志可能会把磁盘写满。"),
    ],
)
def test_an_answer_in_other_words_keeps_its_source(text, question, answer):
    assert [hit.quote for hit in cited(question, answer, [Hit("Notes", text, "a")]).sources] == [
        text
    ]


def test_a_recipe_may_name_its_source_in_plain_text():
    assert citation("https://example.org/leave") == "Source: https://example.org/leave"
