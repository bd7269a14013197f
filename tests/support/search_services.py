"""Stand-ins for the search services. Each knows of owls, and refuses what the real one does."""

from urllib.parse import parse_qsl, urlsplit

KEY = "made-up-search-key-0123"
LINK = "https://example.org/wiki/Owl"


def _parameters(request, path):
    address = urlsplit(request.path)
    return dict(parse_qsl(address.query)) if address.path == path else {}


def wikipedia(request):
    given = _parameters(request, "/w/api.php")
    if (given.get("action"), given.get("format"), given.get("list")) != ("query", "json", "search"):
        return 200, b"<html>MediaWiki API help</html>"
    if not request.headers.get("user-agent", "").startswith("ice-recipes/"):
        return 403, b"Please set a user-agent."
    if not 0 < len(given.get("srsearch", "")) <= 300 or not 1 <= int(given["srlimit"]) <= 500:
        return 200, {"error": {"code": "badvalue"}}
    matches = any(part.split() == ["owls"] for part in given["srsearch"].split(" OR "))
    page = {"title": "Owl", "snippet": '<span class="searchmatch">Owls</span> hunt.'}
    return 200, {"query": {"search": [page] * matches}}


def serpapi(request):
    given = _parameters(request, "/search")
    if given.get("api_key") != KEY:
        return 401, {"error": "Invalid API key."}
    found = {"organic_results": [{"title": "Owl", "link": LINK, "snippet": "Owls hunt."}]}
    nothing = {"error": "Google hasn't returned any results for this query."}
    return 200, {"search_metadata": {"status": "Success"}} | (
        found if "owls" in given["q"] else nothing
    )


def tavily(request):
    if request.headers.get("authorization") != f"Bearer {KEY}":
        return 401, {"detail": {"error": "Unauthorized: missing or invalid API key."}}
    if len(request.json["query"]) > 400 or request.json["max_results"] > 20:
        return 400, {"detail": {"error": "Query is too long, or too many results are asked for."}}
    page = {"title": "Owl", "url": LINK, "content": "Owls hunt.", "score": 0.9}
    return 200, {"results": [page] * ("owls" in request.json["query"])}


def searxng(request):
    given = _parameters(request, "/search")
    if given.get("format") != "json":
        return 200, b"<html>Results</html>"
    page = {"title": "Owl", "url": LINK, "content": "Owls hunt."}
    return 200, {"results": [page] * ("owls" in given["q"]), "unresponsive_engines": []}


SERVICES = {service.__name__: service for service in (wikipedia, serpapi, tavily, searxng)}
