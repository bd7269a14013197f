import dataclasses
import datetime
import json
import math
from collections import defaultdict

import httpx2
import numpy
import pydantic
import pytest
from hypothesis import given, strategies as st

from ice._values import MARK, capture, dumps, is_whole, loads, restore

keys = st.one_of(st.text(), st.just(MARK), st.integers(), st.none(), st.tuples(st.integers()))
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.just(7**1000),
    st.floats(allow_nan=False),
    st.binary(),
    st.text(),
    st.just("\ud800"),
    st.sets(st.integers()),
)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner))


@given(values)
def test_a_value_is_strict_json_and_comes_back(value):
    plain = capture(value, whole=True)
    json.dumps(plain, allow_nan=False)
    assert is_whole(plain)
    assert capture(plain) == plain
    assert restore(loads(dumps(plain))) == value


def test_nan_and_arrays_come_back():
    assert math.isnan(restore(capture(math.nan)))
    array = numpy.array([[1, math.inf], [3, 4]], "float32")
    back = restore(capture(array))
    assert (back.dtype, back.tolist()) == (array.dtype, array.tolist())
    assert capture([numpy.int64(3), numpy.bool_(True)]) == [3, True]
    assert not is_whole(capture(numpy.zeros((3000, 3000))))


def test_records_become_their_fields():
    class Person(pydantic.BaseModel):
        born: datetime.date
        pin: pydantic.SecretStr

    @dataclasses.dataclass
    class Node:
        item: object
        next: object = None
        private: int = dataclasses.field(default=0, repr=False)

    node = Node(Person(born="2000-01-02", pin="1234"))
    node.next = node
    plain = capture(node)
    assert plain["item"]["born"] == "2000-01-02"
    assert "1234" not in dumps(plain)
    assert (plain["next"], plain["private"]) == ({MARK: "cycle"}, {MARK: "hidden"})


def test_nothing_is_consumed_changed_or_raised():
    class Rude:
        def __repr__(self):
            raise RuntimeError

        def __getattr__(self, name):
            raise AssertionError(name)

    generator, iterator, counts = (n for n in range(2)), iter([1]), defaultdict(int)
    with httpx2.Client() as client:
        plain = capture([generator, iterator, Rude(), client])
    assert [item["type"] for item in plain] == ["generator", "list_iterator", "Rude", "Client"]
    assert "0x" not in dumps(plain)
    assert capture(counts) == counts == {}
    assert (list(generator), list(iterator)) == ([0, 1], [1])


def test_a_cut_keeps_the_start_and_says_the_length():
    cut = capture("ab" * 25_000_000)
    assert cut == {MARK: "cut", "length": 50_000_000, "start": "ab" * 500_000}
    assert capture(list(range(20_000)))["start"] == list(range(10_000))
    assert capture(b"x" * 50_000_000)["length"] == 50_000_000
    assert is_whole(capture(b"x" * 5_000_000))
    assert capture(list(range(20_000)), whole=True) == list(range(20_000))


@pytest.mark.parametrize("whole", [False, True])
def test_deep_or_much_shared_nesting_is_cut(whole):
    deep = shared = []
    for _ in range(100_000):
        deep = [deep]
    for _ in range(45):
        shared = [shared] * 20
    for value in (deep, shared):
        plain = capture(value, whole=whole)
        assert not is_whole(plain)
        assert len(dumps(plain)) < 10_000_000
