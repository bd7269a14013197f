import re
import signal
import socket
import sqlite3
import sys
from pathlib import Path

import httpx2 as httpx
import pytest

from ice.errors import IceError
from ice.recipe import recipe
from ice.recipes import dispatch
from ice.recipes.reading import Reading
from ice.store import Store
from ice.testing import scripted
from ice.viewer import export_html
from tests.support.browser import BEARER, TOKEN, finish
from tests.support.command import wait_for


def get(url, headers=BEARER, **options):
    return httpx.get(url, trust_env=False, timeout=60, headers=headers, **options)


def visitor():
    """Keeps cookies and follows redirects, as a browser does."""
    return httpx.Client(trust_env=False, follow_redirects=True, timeout=60)


def start(ice, *flags):
    viewer = ice.start("-m", "ice", "view", "--port", "0", *flags)
    return viewer, re.search(r"http\S+", viewer.stderr.readline())[0]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 200) for path in ("/", "/traces", "/traces/last", "/traces/last/")),
        *((path, 200) for path in ("/diff/last/last", "/evaluations", "/ask", "/steps")),
        *((path, 404) for path in ("/diff/last", "/diff/last/feedface", "/nowhere")),
        *((path, 404) for path in ("/evaluations/feedface", "/evaluations/feedface/feedface")),
    ],
)
def test_every_address_gets_the_page_and_a_true_status(shown, path, status):
    response = get(shown.url + path, follow_redirects=True)
    assert (response.status_code, "/static/viewer.js" in response.text) == (status, True)


def test_a_token_guards_everything_and_becomes_a_cookie(shown):
    for path in ("/", "/api/runs", "/api/events", "/static/viewer.js", "/?token=wrong"):
        refused = get(shown.url + path, headers={})
        assert refused.status_code == 401
        assert "default-src 'none'" in refused.headers["Content-Security-Policy"]
    with visitor() as client:
        assert "token" not in str(client.get(f"{shown.url}/?token={TOKEN}").url)
        script = client.get(f"{shown.url}/static/viewer.js")
        assert script.headers["Content-Type"].startswith("text/javascript")
        for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
            assert client.post(f"{shown.url}/api/anything", headers=origin).status_code == 403


def test_a_busy_port_is_explained(ice, server):
    done = ice("view", "--port", server.server_port)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: Port {server.server_port} is in use.")


def test_a_run_prints_a_link_that_lets_in_its_owner_alone(ice):
    viewer, link = start(ice)
    url = link.partition("/?")[0]
    assert get(f"{url}/api/runs", headers={}).status_code == 401
    printed = re.search(rf"Trace: ({url}/traces/\w+\?token=\w+)\n", ice("ask", "2+2").stderr)[1]
    with visitor() as client:
        assert client.get(printed).status_code == 200
    assert {path.stat().st_mode & 0o777 for path in Path("traces").glob("viewer.*")} == {0o600}
    viewer.kill()
    viewer.wait()
    assert "(start the viewer: ice view)" in ice("ask", "2+2").stderr
    assert start(ice, "--port", url.rpartition(":")[2])[1] == link


def test_a_page_replaces_an_earlier_page_and_no_other_file(shown):
    Path("run.py").write_text("kept")
    with Store(shown.folder) as store:
        for _ in range(2):
            export_html(store, shown.tour, "run.html")
        with pytest.raises(IceError, match="not an exported page"):
            export_html(store, shown.tour, "run.py")
    assert Path("run.py").read_text() == "kept"


def test_a_page_holds_no_key_that_has_become_known_since_its_run(store, monkeypatch):
    async def echo(question):
        return question

    key = "LATERkey12345678"
    run = finish(recipe.run(echo, question=f"{'x' * 148} {key}")).id
    monkeypatch.setenv("LATE_API_KEY", key)
    export_html(store, run, "run.html")
    page = Path("run.html").read_text("utf-8")
    assert ("x" * 148 in page, key[:8] in page) == (True, False)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_view_opens_the_run_and_serves_it_until_stopped(ice, monkeypatch, stop):
    Path("browser.py").write_text(
        "import sys, pathlib; pathlib.Path('link').write_text(sys.argv[1])"
    )
    monkeypatch.setenv("BROWSER", f"{sys.executable} browser.py %s")
    Path("secrets.py").write_text("KEY = 1")  # It must not hide the standard module.
    Path("add.py").write_text("async def add(): return 2 + 2")
    # The usual port is left to whoever runs these tests.
    main = "from ice.cli import _hints, main; _hints.VIEWER_PORT = 0; main()"
    child = ice.start("-P", "-c", main, "run", "add.py", "--view")
    try:
        assert child.stdout.readline() == "4\n"
        link = wait_for(lambda: Path("link").exists() and Path("link").read_text())
        with visitor() as client:
            assert client.get(link).status_code == 200
        assert get(link, headers={}).status_code == 401  # Others could see it, so it opens once.
        assert any(line.startswith("Viewer: ") for line in child.stderr)
    finally:
        child.send_signal(stop)
    assert child.wait(60) == 0
    assert not Path("traces/viewer.json").exists()


def test_runs_are_paged_and_read_while_a_writer_holds_the_lock(shown):
    writer = sqlite3.connect(shown.folder / "ice.db")
    writer.execute("BEGIN IMMEDIATE")
    found = get(f"{shown.url}/api/runs?offset=1&limit=1").json()
    writer.close()
    assert ([run["id"] for run in found["runs"]], found["total"]) == ([shown.branch], 4)


@pytest.mark.parametrize(
    ("query", "calls"),
    [
        ("äDELSEE", [10]),
        ("zerodivision", [12, 13]),
        ("b_ikal", []),
        ("b%kal", []),
        ("ä*", []),
        ('"1642 * 3"', [8]),
        ("706 malawi", [11]),
        ("fell choices", [3]),
        ("bottom", []),
    ],
)
def test_search_ignores_case_and_has_no_wildcards(shown, query, calls):
    assert get(f"{shown.url}/api/runs/{shown.tour}/search", params={"q": query}).json() == calls


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("lastword", ["odd"]),
        ("unasked", ["odd"]),
        ("valueerror", ["awkward"]),
        ("baikal METRES", ["tour"]),
        ('"baikal metres"', []),
        ("question", []),
        ("content", []),
    ],
)
def test_runs_are_found_by_any_word_of_their_values_and_by_no_name(shown, query, names):
    found = get(f"{shown.url}/api/runs", params={"q": query}).json()
    assert ([run["name"] for run in found["runs"]], found["total"]) == (names, len(names))


def test_a_run_given_no_arguments_is_listed_by_its_defaults(view):
    async def hi(question="Why?"):
        return {"$ice": "dict", 2: 3}

    finish(recipe.run(hi))
    (run,) = get(f"{view()}/api/runs").json()["runs"]
    assert (run["input"], run["output"]) == ("Why?", "{$ice: 'dict', 2: 3}")


def test_a_long_list_is_cut_until_it_is_wanted_whole(shown):
    call = f"{shown.url}/api/runs/{shown.awkward}/calls/5"
    *start, rest = get(call).json()["args"]["value"]
    assert rest == {"$ice": "rest", "length": 5000 - len(start)}
    assert len(get(f"{call}?whole=true").json()["args"]["value"]) == 5000


def test_the_page_can_name_no_code_or_file_that_its_owner_has_not_run(view, store):
    Path("note.txt").write_text("# Mill\n\nIt burnt down.")
    Path("mine.py").write_text(
        "from pathlib import Path\n"
        "async def mine(file: Path, times: int = 1): return file.read_text()[:6] * times"
    )
    Path("other.py").write_text("open('ran', 'w')\nasync def other(): ...")
    run = finish(recipe.run(recipe.load("mine.py"), file=Path("note.txt"))).id
    url = view()

    def post(path, **body):
        return httpx.post(url + path, json=body, headers=BEARER, trust_env=False, timeout=120)

    mine = get(f"{url}/api/ask").json()["recipes"][0]["id"]
    fork = f"/api/runs/{run}/calls/1/fork"
    for refused, reason in [
        (post("/api/ask", recipe="other.py"), "only a shipped recipe"),
        (post("/api/ask", recipe=mine, setup="docs:/"), "No run here has that"),
        (post("/api/ask", recipe=mine, tuning="../note"), "named by the whole id"),
        (post("/api/ask", recipe=mine, values={"file": "other.py"}), "file cannot be given"),
        (post(fork, choose="--recipe=x"), "has no choice"),
    ]:
        assert reason in refused.json()["detail"]
    asked = post("/api/ask", recipe=mine, values={"times": "2"}).json()
    assert wait_for(lambda: store.run(asked).result) == "# Mill# Mill"
    store.connection.execute("UPDATE runs SET imported = 1")
    assert "was imported" in post(fork, result="1").json()["detail"]
    assert "only a shipped recipe" in post("/api/ask", recipe=mine).json()["detail"]
    assert (len(store.runs()), Path("ran").exists()) == (2, False)


def test_the_page_names_no_file_by_a_parameter_of_text(view, store):
    for name in ("note.txt", "private.txt"):
        Path(name).write_text(name)
    Path("mine.py").write_text(
        "from pathlib import Path\n"
        "async def mine(file: str, words: list[str]): return [Path(file).read_text(), *words]"
    )
    finish(recipe.run(recipe.load("mine.py"), file="note.txt", words=[]))
    url = view()
    mine = get(f"{url}/api/ask").json()["recipes"][0]["id"]

    def ask(**values):
        body = {"recipe": mine, "values": values}
        reply = httpx.post(
            f"{url}/api/ask", json=body, headers=BEARER, trust_env=False, timeout=120
        )
        return reply.json()

    assert "file cannot be given" in ask(file="private.txt", words="[]")["detail"]
    for text in ("private.txt", "../elsewhere"):
        assert "words names a file" in ask(words=f'["{text}"]')["detail"]
    asked = ask(words='["traces"]')
    assert wait_for(lambda: store.run(asked).result) == ["note.txt", "traces"]


def test_stopping_in_the_middle_of_a_request_says_nothing(ice):
    viewer, link = start(ice, "--token", TOKEN)
    url = httpx.URL(link)
    with socket.create_connection((url.host, url.port), timeout=60) as client:
        client.sendall(
            b"POST /api/runs/last/calls/1/fork HTTP/1.1\r\nHost: localhost\r\n"
            b"Authorization: Bearer open-sesame\r\n"
            b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n"
        )
        assert b"100 Continue" in client.recv(100)  # It now waits for a body that never comes.
        viewer.send_signal(signal.SIGINT)
        assert viewer.stderr.read() == ""
    assert viewer.wait(60) == 130
    assert not Path("traces/viewer.json").exists()


async def test_a_run_with_no_answer_opens_on_the_reason(view):
    Path("mill.md").write_text("The mill is shut.")
    script = {"choose_action": "search", "needs": "fact", "basis": "guessed"}
    with recipe.settings(search="docs:mill.md"), scripted(read=Reading("", "1962"), **script):
        await recipe.run(dispatch, question="When was the mill built?")
    address = view().partition("/?")[0]
    notices = get(f"{address}/api/runs/last/calls/1").json()["fields"]["notices"]
    assert [sum(word in text for text in notices) for word in ("Actions:", "1962")] == [1, 1]
