import asyncio
import contextlib
import dataclasses
import json
import os
from pathlib import Path

import pytest
from fvalues import F

from ice._values import MARK, capture, dumps, is_whole, redact, scrub
from ice.recipe import recipe
from ice.store import export_runs
from ice.store._cache import Cache
from ice.trace import add_fields, notice, trace


@pytest.fixture
def key():
    return f"sk-{os.urandom(12).hex()}"


def files_with(text):
    return [
        path
        for path in Path().rglob("*.*")
        if path.is_file() and text.encode() in path.read_bytes()
    ]


@dataclasses.dataclass
class Client:
    api_key: str
    max_tokens: int = 5
    keyword: str = "tell-me-a-story-2"


class Opaque:
    def __init__(self, key):
        self.key = key

    def __repr__(self):
        return f"Opaque(api_key={self.key!r})"


async def test_a_key_given_by_name_is_removed_wherever_else_it_goes(store, key):
    async def fetch(note, client):
        add_fields(url=f"/path/{key}")
        raise ValueError(f"401 for https://example.invalid/{key}")

    with pytest.raises(ValueError, match=key):
        await recipe.run(fetch, note=f"use {key}", client=[Client(key)])
    export_runs(store, ["last"], "run.jsonl")
    assert files_with(key) == []
    assert store.run("last").args["client"] == [
        {"api_key": {MARK: "secret"}, "max_tokens": 5, "keyword": "tell-me-a-story-2"}
    ]


async def test_an_unknown_key_is_removed_from_reprs_urls_and_source(store, key):
    async def fetch(client, url):
        headers = "Accept", "Bearer abcd1234efgh5678"
        raise ValueError(f"401 for https://example.invalid/?q=1&key={key}&n={len(headers)}")

    with pytest.raises(ValueError, match=key):
        await recipe.run(fetch, client=Opaque(key), url=f"https://me:{key}@example.invalid")
    assert files_with(key) == files_with("abcd1234efgh5678") == []
    assert store.run("last").error["message"].endswith("*]&n=2")


@pytest.mark.parametrize("source", ["environment", ".env"])
async def test_a_known_key_is_masked_and_spans_still_line_up(store, key, monkeypatch, source):
    if source == ".env":
        Path(".env").write_text(f"SOME_API_KEY={key}")
    else:
        monkeypatch.setenv("SOME_API_KEY", key)
    monkeypatch.setenv("OTHER_API_KEY", "ollama")

    async def ask(city):
        await recipe.agent().complete(prompt=F(f"ollama {key} in {city}?"))
        return [key.encode(), {key: 1}, "x" * 999_000 + key * 100]

    call = store.call((await recipe.run(ask, city="Oslo")).id, 2)
    prompt, (start, end, _) = call.args["prompt"], call.interpolations["prompt"][1]
    assert (prompt[:7], prompt[start:end], is_whole(prompt)) == ("ollama ", "Oslo", False)
    for trace_of_it in (key[:14], key.encode().hex()):
        assert [path for path in files_with(trace_of_it) if path.name != ".env"] == []


async def test_a_key_that_is_known_only_later_is_left_out_of_exports(store, key, monkeypatch):
    async def echo(text):
        return text

    await recipe.run(echo, text=key)
    monkeypatch.setenv("LATE_API_KEY", key)
    export_runs(store, ["last"], "run.jsonl")
    assert key not in Path("run.jsonl").read_text()


async def test_the_cache_skips_an_outcome_with_a_secret(key, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", key)
    cache = Cache.of(Path("traces").absolute())
    await asyncio.gather(cache.put("a", {"result": f"is {key}"}), cache.put("b", {"result": "b"}))
    assert (await cache.get("a"), await cache.get("b")) == (None, {"result": "b"})


@pytest.mark.parametrize("name", ["password", "X-Api-Key", "accessToken", "client_secret", "token"])
def test_names_of_secrets(name, key):
    assert key not in dumps(redact(capture({"outer": {name: key, 1: 2}})))


def test_ordinary_data_survives():
    plain = {
        "max_tokens": 5,
        "keyword": "a-long-keyword-1",
        "key": "row-0000000001",
        "token": "internationalization",
        "tokens": ["a"],
        "password": 0.7,
        "api_key": None,
        "url": "https://example.invalid/a?key=0123456789abcdef",
    }
    assert redact(plain) is plain


async def test_a_function_can_keep_its_values_out(store):
    @trace(values=False)
    def check(diagnosis):
        raise ValueError(diagnosis)

    @trace(values=False)
    async def intake(diagnosis):
        with contextlib.suppress(ValueError):
            check(diagnosis)
        return diagnosis

    run = await recipe.run(intake, diagnosis="lupus")
    assert run.result == "lupus"
    assert [call.status for call in store.calls(run.id)] == ["ok", "error"]
    assert files_with("lupus") == []


def test_a_header_given_as_a_pair_is_removed_but_a_pair_of_words_is_not(key):
    assert key not in dumps(redact(capture([("Authorization", f"Bearer {key}")])))
    assert redact(["password", "username"]) == ["password", "username"]


def test_bytes_are_not_cut_in_the_middle_of_a_key(key, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", key)
    assert capture(b"x" * 499_980 + key.encode()) == {MARK: "secret"}


def test_a_notice_logs_no_key(key, monkeypatch, caplog):
    monkeypatch.setenv("SOME_API_KEY", key)
    notice(f"401 for {key}", warning=True)
    assert "401 for [ice:secret" in caplog.text


@pytest.mark.parametrize("name", ["PGPASSWORD", "MYSQL_PWD", "DB_PASS", "SSHPASS", "DATABASE_URL"])
def test_a_databases_password_is_known(monkeypatch, name):
    password = f"p{os.urandom(4).hex()}7"
    monkeypatch.setenv(name, f"postgres://app:{password}@db" if "URL" in name else password)
    assert password not in redact(f"login app/{password}")


@pytest.mark.parametrize(
    "value",
    [
        "mysql://app:tiger@db/x",
        "host=db user=a password=tiger",
        "Server=db;Pwd=tiger;",
        {"db_pass": "tiger"},
    ],
)
def test_a_password_in_a_connection_string_is_removed(value):
    assert "tiger" not in dumps(redact(value))


@pytest.mark.parametrize(
    "value",
    [
        ["password", "account-locked"],
        ["authorization", "error-403-denied"],
        {"token": "state-of-the-art", "first_pass": "done", "next_page_token": "CiAKGjBpNDd2Nmp2"},
        "postgres://user:password@host, or connect(host=host, password=typed)",
    ],
)
def test_words_are_not_keys(value):
    assert redact(value) is value


async def test_one_runs_data_does_not_change_anothers_record(store):
    async def echo(**given):
        await asyncio.sleep(0.01)

    word = "quarterly-report-2024"
    first, second = await asyncio.gather(
        recipe.run(echo, password=word, note=word), recipe.run(echo, note=word)
    )
    assert not is_whole(store.run(first.id).args["note"])
    assert store.call(second.id, 1).args == {"given": {"note": word}}


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:ab@xyzzy@db/shop",
        "password=xyzzy host=db user=app",
        "host=db password='ab xyzzy'",
        "jdbc:mysql://db/shop?user=app&password=xyzzy",
    ],
)
def test_a_password_is_found_however_a_connection_is_written(text):
    assert "xyzzy" not in redact(text)
    assert "db" in redact(text)


@pytest.mark.parametrize(
    ("name", "is_secret"),
    [
        ("DB_PASSWORD_PROD", True),
        ("SECRET_KEY_BASE", True),
        ("OPENAI_API_KEY2", True),
        ("GITHUB_PAT", True),
        ("SORT_KEY", False),
        ("DB_PASSWORD_FILE", False),
    ],
)
def test_a_variable_is_a_secret_by_its_whole_name(monkeypatch, name, is_secret):
    monkeypatch.setenv(name, value := f"held_by_{name.lower()}")
    assert (redact(value) != value) == is_secret


def test_the_password_of_a_url_is_known_unquoted_too(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:plugh%40x99@db/shop")
    assert "plugh" not in redact("Refused: plugh@x99")


@pytest.mark.parametrize(
    "value",
    [
        {"pwd": "xyzzy"},
        {"PWD": "a xyzzy"},
        {"user": "ann", "pass": "xyzzy"},
        {"pass_": "xyzzy"},
        {"pass": "correct horse xyzzy staple"},
        {"pass": "My dog is xyzzy!"},
        {"user": "ann", "pass": "My dog is xyzzy."},
        {"userPwd": "xyzzy"},
        {"admin_pass": "xyzzy"},
        "PWD={xyzzy}",
        "pwd={xyzzy};uid=app",
        "uid=app; password={xyzzy}",
        "password={xyzzy1!}",
        "password=xyzzy host=db",
        f"password={'a' * 900}xyzzy host=db",
        "(password=xyzzy host=db)",
        "Driver={ODBC Driver 18};Server=db;UID=app;PWD={a;b}}c xyzzy};Encrypt=yes",
        "UID=app;Server=tcp:db,1433;PWD=xyzzy",
        'Data Source=db; Password="a;xyzzy"',
        "host=db user=app pass=xyzzy",
        "https://example.invalid/?user=app&pass=xyzzy",
        "mysql -pxyzzy",
        "/usr/bin/mysqldump -h db -P3306 -u root -p'a xyzzy' shop",
        "mysql --password=xyzzy shop",
        "docker login --password xyzzy1",
        "docker login --password xyzzy",
        "--password xyzzy --user ann",
        "Why does `backup --password xyzzy list users` fail?",
        "I log in with --password Xyzzy, and it fails.",
        "backup --db-password xyzzy shop",
        "backup -a --password xyzzy shop",
        "I gave --user ann and --password xyzzy but it failed.",
        "Why does --password xyzzy1 fail?",
        "why does mysql --password xyzzy fail?",
        "why does --password xyzzy fail?",
        "Can I use --password xyzzy?",
        "--password xyzzy fails",
        "backup --password xyzzyfly",
        "I use --password xyzzys for it.",
        {"user": "ann", "pass": "Axyzzy Pass"},
        "gpg --passphrase 'a xyzzy' notes.gpg",
        "deploy --token xyzzy-0123456789",
        "serve --api_key xyzzy-0123456789",
        "login --client-secret=xyzzy-0123456789",
        "train --hf_token xyzzy-0123456789",
        "Why does `--password xyzzy` fail?",
        "backup\n--password xyzzy",
        "backup --db_password xyzzy shop",
        "backup --password  xyzzy1",
        "backup --password\txyzzy1",
        "backup --password \\\n  xyzzy1",
        ["backup", "--password", "xyzzy"],
        "sshpass -p xyzzy ssh db",
        "redis-cli -h db -a xyzzy",
        "curl -s -u 'ann:xyzzy' example.invalid",
        "PGPASSWORD=xyzzy psql",
        ["mysql", "-u", "root", "-pa xyzzy", "shop"],
        ["sqlcmd", "-S", "db", "-P", "xyzzy"],
    ],
)
async def test_a_password_under_a_short_name_or_in_a_command_is_not_stored(store, value):
    async def connect(to):
        return to

    run = await recipe.run(connect, to=value)
    assert "xyzzy" not in dumps([store.run(run.id), *store.calls(run.id)])
    assert redact(masked := redact(value)) == masked
    assert json.loads(redact(dumps(value)))  # As an export sees an earlier release's.


@pytest.mark.parametrize(
    "value",
    [
        [{"pass": each} for each in (True, 0.5, "yes", "FAIL", "3/5", "It is right.", ["test_a"])],
        [{"PWD": each} for each in ("/home/ann/project-2024", "C:\\Users\\ann", "~")],
        "USER=ann PWD=/home/ann",
        "user=ann pass=true",
        "UID={user};PWD={db_password}; or PWD={}",
        "mysql -u root -p shop -P3306; mkdir -pv data",
        "docker run --name mysql -p3306:3306, then find /var/lib/mysql -print",
        "mysql -p$MYSQL_PWD, or give --password to be asked",
        ["mysql", "-p", "shop"],
        [{"pass": each} for each in ("maybe", "oui", "✓", "draft", "second")],
        {"is_pwd": "yes", "pw": "0.35"},
        'print(f"pass={passed} fail={failed}", f"PASS={total}")',
        'log(f"pwd={os.getcwd()}", f"password={password!r}")',
        "<Login password={value} />",
        "x264 --pass 1 in.y4m",
        "list --page-token 0123456789abcdef --sort-key created_2024_01 --eos_token <|im_end|>",
        "  --password  Logs in",
        [{"pass": each} for each in ("Yes, since it cites a source", "fail: too long")],
        "Use the --password option, or the --password setting. A --password given here wins.",
        "--password prompts twice, and --password asks for it.",
        "Is --password required? Give --password or --token instead of --no-password here.",
        "  --password TEXT  The password.\n  --db-password DB_PASSWORD\n  --token TOKEN",
        ["What does --password do?", "what does --password mean in mysql", "Is --pass set here?"],
        ["How does --password work?", "Can I use --password together with --user?"],
        "Use --password followed by the secret.",
        {"pass": "Khyber Pass", "height": 1070},
        "| --password | Logs in |\n-p, --password Password to use\nlogin --password [PASSWORD]",
        ["--password 参数是什么", "Что делает --password здесь?"],
        [{"pass": "Mostly correct"}, {"user": "What is 2 + 2?", "pass": "Yes, it is right."}],
        "MYSQL_ALLOW_EMPTY_PASSWORD=yes",
    ],
)
def test_a_verdict_a_folder_and_a_template_are_not_passwords(value):
    assert redact(value) is value


@pytest.mark.parametrize("text", ['connect(password="a xyzzy")', "Login({'passwd': 'xyzzy'})"])
def test_a_short_password_in_source_or_a_repr_is_masked(text):
    assert "xyzzy" not in scrub(text)
    assert scrub(prompt := 'ask("Password: ", "twice")') == prompt
    assert scrub(intents := '{"reset_password": "They forgot their password"}') == intents


@pytest.mark.parametrize("label", ["password=", "the --password option "])
def test_text_that_is_all_labels_is_read_once(label):
    text = label * 100_000  # Read again from each label, this takes half an hour.
    assert redact(text) is text


def test_the_name_of_a_pass_stays_in_other_text():
    text = "We use self-consistency here."
    assert redact({"pass": "self-consistency", "text": text})["text"] == text


def test_the_working_folder_is_not_a_key(monkeypatch):
    monkeypatch.setenv("PWD", folder := "/home/ann/project-2025")
    assert redact(folder) is folder
