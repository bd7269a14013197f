import contextlib
import sqlite3
from pathlib import Path

import pytest

from ice.errors import IceError, StoreError
from ice.recipe import recipe


async def echo(text):
    return text


def sql(query):
    with contextlib.closing(sqlite3.connect("traces/ice.db")) as connection:
        return connection.execute(query).fetchall()


async def test_a_person_can_query_it():
    await recipe.run(echo, text="hello")
    query = "SELECT name, status, json_extract(args, '$.text'), result FROM calls"
    assert sql(query) == [("echo", "ok", "hello", '"hello"')]


async def test_a_run_is_found_by_id_prefix_or_last(store):
    first, second = await recipe.run(echo, text="a"), await recipe.run(echo, text="b")
    assert store.run(first.id[:10]).result == "a"
    assert store.run("last").id == second.id
    with pytest.raises(IceError, match="no run '%'"):
        store.run("%")


async def test_a_long_text_is_stored_once_and_reads_back(store):
    text = "long " * 2000
    runs = [await recipe.run(echo, text=text) for _ in range(2)]
    assert sql("SELECT sum(length(text)) FROM texts") == [(len(text),)]
    assert store.call(runs[1].id, 1).args == {"text": text}


async def test_a_store_from_a_newer_release_is_refused_untouched(store):
    Path("traces").mkdir()
    sql("PRAGMA user_version = 999")
    before = Path("traces/ice.db").read_bytes()
    with pytest.raises(StoreError, match="newer release"):
        await recipe.run(echo, text="a")
    with pytest.raises(StoreError, match="newer release"):
        store.runs()
    assert Path("traces/ice.db").read_bytes() == before


def test_reading_makes_no_store(store):
    assert store.runs() == []
    assert not Path("traces").exists()
