import asyncio
from pathlib import Path

import pytest

from ice import settings
from ice.errors import UsageError
from ice.recipe import recipe


def test_override_beats_environment_beats_dotenv_beats_default(monkeypatch):
    monkeypatch.delenv("ICE_MODEL")
    assert settings.current().model == "local"
    Path(".env").write_text("ICE_MODEL=openai:a\n")
    assert settings.current().model == "openai:a"
    monkeypatch.setenv("ICE_MODEL", "openai:b")
    assert settings.current().model == "openai:b"
    with recipe.settings(model="openai:c"):
        assert settings.current().model == "openai:c"
    assert settings.current().model == "openai:b"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_in_dotenv_picks_the_hosted_model(monkeypatch, encoding):
    monkeypatch.delenv("ICE_MODEL")
    Path(".env").write_text("OPENAI_API_KEY='sk-made-up'\r\n", encoding=encoding)
    assert settings.current().model == "openai:gpt-6-luna"


@pytest.mark.parametrize("line", ["ice_budget_cost=2", "export ICE_BUDGET_COST = '2' # dollars"])
def test_dotenv_is_read_as_typed_whatever_else_it_holds(line):
    Path(".env").write_text(f"# ICE_MODEL is unset\nsource other.sh\n{line}\n")
    assert settings.current().budget_cost == 2


@pytest.mark.parametrize(
    "line",
    [
        "ICE_BUDGET_COST: 2",
        "set ICE_BUDGET_COST=2",
        '$env:ICE_BUDGET_COST="2"',
        'OPENAI_API_KEY="sk-made-up',
        "OPENAI_API_KEY=“sk-made-up”",
        r'ICE_TRACES="C:\new\traces"',
        "ICE_BUDGET_COST=2".encode("utf-16-le").decode(),
    ],
)
def test_a_line_of_dotenv_that_would_be_lost_is_named_without_its_value(line):
    Path(".env").write_text(f"OTHER=1\n{line}\n", encoding="utf-8")
    with pytest.raises(UsageError, match=r"[A-Z] in \.env\. Write|Save it as UTF-8") as raised:
        settings.current()
    assert "made-up" not in str(raised.value)


async def test_concurrent_tasks_keep_their_own_settings():
    async def model_seen(name):
        with recipe.settings(model=name):
            await asyncio.sleep(0)
            return settings.current().model

    assert await asyncio.gather(model_seen("a"), model_seen("b")) == ["a", "b"]


def test_a_wrong_value_or_name_is_named(monkeypatch):
    with pytest.raises(UsageError, match="no setting 'modle'"), recipe.settings(modle="fake"):
        pass
    monkeypatch.setenv("ICE_CACHE", "maybe")
    with pytest.raises(UsageError, match="ICE_CACHE cannot be 'maybe'"):
        settings.current()


def test_a_huge_dotenv_is_refused():
    Path(".env").write_text("A=b\n" * 300_000)
    with pytest.raises(UsageError, match="over 1 MB"):
        settings.current()
