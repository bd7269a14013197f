import re
import signal
import socket
import sqlite3
import sys
from pathlib import Path

import httpx2 as httpx
import pytest

from tests.support.command import wait_for


def get(url, **options):
    return httpx.get(url, trust_env=False, timeout=60, **options)


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]", 200), ("evil.example", 403), ("127.0.0.1.evil.example", 403)],
)
def test_only_loopback_hosts_are_answered(shown, host, status):
    response = get(f"{shown.url}/api/runs", headers={"Host": host})
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 200) for path in ("/", "/traces", "/traces/last", "/traces/last/")),
        *((path, 200) for path in ("/diff/last/last", "/evaluations")),
        *((path, 404) for path in ("/diff/last", "/diff/last/feedface", "/nowhere")),
        *((path, 404) for path in ("/evaluations/feedface", "/evaluations/feedface/feedface")),
    ],
)
def test_every_address_gets_the_page_and_a_true_status(shown, path, status):
    response = get(shown.url + path, follow_redirects=True)
    assert (response.status_code, "/static/viewer.js" in response.text) == (status, True)


def test_a_token_guards_everything_and_becomes_a_cookie(view):
    link = view("--token", "open-sesame")
    url = link.partition("/?")[0]
    for path in ("/", "/api/runs", "/api/events", "/static/viewer.js", "/?token=wrong"):
        assert get(url + path).status_code == 401
    assert get(f"{url}/api/runs", headers={"Authorization": "Bearer open-sesame"}).is_success
    with httpx.Client(trust_env=False, follow_redirects=True) as client:
        assert "token" not in str(client.get(link).url)
        assert client.get(f"{url}/api/runs").json()["empty"]
    assert "open-sesame" not in Path("traces/viewer.json").read_text()


def test_a_host_beyond_loopback_gets_a_token_unasked(view):
    # The resolver reads this as 127.0.0.1, so nothing is exposed; the viewer takes it for a name.
    link = view("--host", "127.1")
    port, token = re.search(r":(\d+)/\?token=(\S{32})$", link).groups()
    assert get(f"http://127.0.0.1:{port}/api/runs").status_code == 401
    assert get(f"http://127.0.0.1:{port}/?token={token}").status_code == 303


def test_a_busy_port_is_explained(ice, server):
    done = ice("view", "--port", server.server_port)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: Port {server.server_port} is in use.")


def test_a_run_links_to_the_viewer_only_while_it_lives(ice):
    viewer = ice.start("-m", "ice", "view", "--port", "0")
    url = re.search(r"http\S+", viewer.stderr.readline())[0]
    assert re.search(rf"Trace: {url}/traces/\w+\n", ice("ask", "2+2").stderr)
    viewer.kill()
    viewer.wait()
    assert "(start the viewer: ice view)" in ice("ask", "2+2").stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_view_opens_the_run_and_serves_it_until_stopped(ice, monkeypatch, stop):
    Path("browser.py").write_text(
        "import sys, pathlib; pathlib.Path('link').write_text(sys.argv[1])"
    )
    monkeypatch.setenv("BROWSER", f"{sys.executable} browser.py %s")
    Path("secrets.py").write_text("KEY = 1")  # It must not hide the standard module.
    child = ice.start("-P", "-m", "ice", "run", "computation", "--question", "2+2", "--view")
    try:
        assert child.stdout.readline() == "4\n"
        link = wait_for(lambda: Path("link").exists() and Path("link").read_text())
        assert get(link).status_code == 200
        assert any(line.startswith("Viewer: ") for line in child.stderr)
    finally:
        child.send_signal(stop)
    assert child.wait(60) == 0
    with pytest.raises(httpx.ConnectError):
        get(link)


def test_runs_are_paged_and_read_while_a_writer_holds_the_lock(shown):
    writer = sqlite3.connect(shown.folder / "ice.db")
    writer.execute("BEGIN IMMEDIATE")
    found = get(f"{shown.url}/api/runs?offset=1&limit=1").json()
    writer.close()
    assert ([run["id"] for run in found["runs"]], found["total"]) == ([shown.branch], 3)


@pytest.mark.parametrize(
    ("query", "calls"),
    [("äDELSEE", [10]), ("zerodivision", [12, 13]), ("%", []), ("ä*", []), ("1642 * 3", [8])],
)
def test_search_ignores_case_and_has_no_wildcards(shown, query, calls):
    assert get(f"{shown.url}/api/runs/{shown.tour}/search", params={"q": query}).json() == calls


def test_a_run_given_no_arguments_is_listed_by_its_defaults(ice, view):
    Path("hi.py").write_text("async def hi(question='Why?'): return {'$ice': 'dict', 2: 3}")
    ice.json("run", "hi.py:hi")
    (run,) = get(f"{view()}/api/runs").json()["runs"]
    assert (run["input"], run["output"]) == ("Why?", "{$ice: 'dict', 2: 3}")


def test_a_long_list_is_cut_until_it_is_wanted_whole(shown):
    call = f"{shown.url}/api/runs/{shown.awkward}/calls/5"
    *start, rest = get(call).json()["args"]["value"]
    assert rest == {"$ice": "rest", "length": 5000 - len(start)}
    assert len(get(f"{call}?whole=true").json()["args"]["value"]) == 5000


def test_a_fork_needs_the_token_the_origin_and_a_run_made_here(ice, view, store):
    run = ice.json("run", "route", "--question", "Why?")["run"]
    url = view()
    address = f"{url}/api/runs/{run}/calls/1/fork"
    token = get(address).json()["token"]

    def fork(origin, token, **change):
        headers = {"X-Fork-Token": token} | ({"Origin": origin} if origin else {})
        change = change or {"result": '"search"'}
        return httpx.post(address, json=change, headers=headers, trust_env=False, timeout=60)

    for forged in [(url, "guess"), (None, token), ("null", token), ("http://localhost:1", token)]:
        assert fork(*forged).status_code == 403
    assert "is not JSON" in fork(url, token, result="{").json()["detail"]
    assert "has no choice" in fork(url, token, choose="--recipe=x").json()["detail"]
    store.connection.execute("UPDATE runs SET imported = 1")
    assert get(address).json()["token"] is None
    assert "was imported" in fork(url, token).json()["detail"]
    assert len(store.runs()) == 1


def test_stopping_in_the_middle_of_a_request_says_nothing(ice):
    viewer = ice.start("-m", "ice", "view", "--port", "0")
    url = httpx.URL(re.search(r"http\S+", viewer.stderr.readline())[0])
    with socket.create_connection((url.host, url.port), timeout=60) as client:
        client.sendall(
            b"POST /api/runs/last/calls/1/fork HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n"
        )
        assert b"100 Continue" in client.recv(100)  # It now waits for a body that never comes.
        viewer.send_signal(signal.SIGINT)
        assert viewer.stderr.read() == ""
    assert viewer.wait(60) == 130
    assert not Path("traces/viewer.json").exists()
