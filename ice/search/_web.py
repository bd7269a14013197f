"""Search services with an HTTP API. Each tells "blocked" from "nothing found" where it can."""

import asyncio
import html
import re
from typing import Any
from urllib.parse import quote

from ice import __version__, settings
from ice._async import loop_local
from ice.search._hit import Hit
from ice.search._http import Service
from ice.search._words import keywords

_WIKIPEDIA_QUERY_CHARACTERS = 300
_TAVILY_QUERY_CHARACTERS = 400
_PUNCTUATION = ".,;!¡¿()[]{}'“”«»。、।؟"


async def wikipedia(url: str, query: str, limit: int) -> list[Hit]:
    cure = "Wait, and put your email address in ICE_CONTACT for a higher limit"
    service = Service("Wikipedia", url, "WIKIPEDIA_BASE_URL", if_blocked=cure)
    # Wikimedia allows twenty times as many requests from one who can be contacted.
    contact = (settings.variable("ICE_CONTACT") or "").encode("ascii", "ignore").decode()
    agent = f"ice-recipes/{__version__}" + (f" ({' '.join(contact.split())})" if contact else "")
    words = _wikipedia_words(query)
    # It wants every word to match, which a question's often do not.
    for joined in dict.fromkeys([" ".join(words), " OR ".join(words)] if words else []):
        terms = joined[:_WIKIPEDIA_QUERY_CHARACTERS]
        parameters = {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "list": "search",
            "srsearch": terms,
            "srlimit": min(limit, 500),
            "generator": "search",
            "gsrsearch": terms,
            "gsrlimit": min(limit, 20),
            "prop": "extracts",
            "exintro": 1,
            "explaintext": 1,
            "exchars": 1200,
        }
        async with loop_local(wikipedia, asyncio.Lock):  # It asks for one request at a time.
            body = await service.ask("/w/api.php", params=parameters, headers={"User-Agent": agent})
        if not isinstance(body.get("query"), dict):
            raise service.error(f"refused the search: {body.get('error', body)}")
        if found := [item for item in _items(body["query"], "search") if item.get("title")]:
            pages = _items(body["query"], "pages")
            intros = {page.get("title"): page.get("extract") for page in pages}
            return [_article(url, item, intros.get(item["title"]) or "") for item in found]
    return []


def _wikipedia_words(query: str) -> list[str]:
    """Return the words that matter as they were typed, such as AT&T, but with no search syntax."""
    typed = re.split(r'[\s"*?~\\:]+', query.lower())
    words = dict.fromkeys(word.lstrip("-").strip(_PUNCTUATION) for word in typed)
    wanted = set(keywords(query))
    return [word for word in words if wanted.intersection(keywords(word))]


def _article(url: str, item: dict[str, Any], intro: str) -> Hit:
    snippet = html.unescape(re.sub(r"<[^>]*>", "", item.get("snippet") or ""))
    intro, snippet = " ".join(intro.split()), " ".join(snippet.split())
    text = intro if snippet in intro else " … ".join(filter(None, [intro, snippet]))
    return Hit(item["title"], text, f"{url}/wiki/{quote(item['title'].replace(' ', '_'))}")


async def serpapi(url: str, query: str, limit: int) -> list[Hit]:
    def refusal(status: int, text: str) -> str | None:
        spent = status == 429 and "run out of searches" in text
        return "has no searches left on this key. Add some, or change --search" if spent else None

    service = Service("SerpAPI", url, "SERPAPI_BASE_URL", "SERPAPI_API_KEY")
    body = await service.ask("/search", refusal, params={"q": query, "api_key": service.key})
    # Finding nothing is a success that also carries an error.
    status = _part(body, "search_metadata").get("status")
    box, graph = (_part(body, name) for name in ("answer_box", "knowledge_graph"))
    if status != "Success" and not (body.get("organic_results") or box or graph):
        raise service.error(f"failed: {body.get('error') or status or body}")
    # Google's own answers often link to nothing, and then their source is its page of results.
    page = f"https://www.google.com/search?q={quote(query)}"
    answer = box.get("answer") or box.get("result") or box.get("snippet")
    panels = [
        {
            "title": box.get("title") or box.get("problem"),
            "snippet": answer,
            "link": box.get("link"),
        },
        {**graph, "snippet": graph.get("description"), "link": _part(graph, "source").get("link")},
    ]
    own = [{**panel, "link": panel["link"] or page} for panel in panels if panel["snippet"]]
    return _hits([*own, *_items(body, "organic_results")], "snippet", "link")


async def tavily(url: str, query: str, limit: int) -> list[Hit]:
    def refusal(status: int, text: str) -> str | None:
        spent = status in (432, 433)
        return (
            "says that the plan's limit is spent. Raise it, or change --search" if spent else None
        )

    service = Service("Tavily", url, "TAVILY_BASE_URL", "TAVILY_API_KEY")
    body = await service.ask(
        "/search",
        refusal,
        json={"query": query[:_TAVILY_QUERY_CHARACTERS], "max_results": min(limit, 20)},
        headers={"Authorization": f"Bearer {service.key}"},
    )
    if "results" not in body:
        raise service.error(f"failed: {body}")
    return _hits(_items(body, "results"), "content", "url")


async def searxng(url: str, query: str, limit: int) -> list[Hit]:
    def refusal(status: int, text: str) -> str | None:
        cure = "Add json to search.formats in its settings.yml"
        return f"blocked the search (HTTP 403). {cure}" if status == 403 else None

    service = Service("SearXNG", url.removesuffix("/search"), "--search or SEARXNG_BASE_URL")
    # At the start of a word, these would choose an engine, a language or a time limit.
    plain = re.sub(r"(?<!\S)<(?=\d)", "< ", re.sub(r"(?<!\S)[!:]+", "", query))
    body = await service.ask("/search", refusal, params={"q": plain, "format": "json"})
    if "results" not in body:
        raise service.error(f"failed: {body}")
    hits = _hits(_items(body, "results"), "content", "url")
    if not hits and (engines := body.get("unresponsive_engines")):
        raise service.error(f"was blocked by its engines: {engines}. Wait, or enable others")
    return hits


def _part(body: dict[str, Any], name: str) -> dict[str, Any]:
    return part if isinstance(part := body.get(name), dict) else {}


def _items(body: dict[str, Any], name: str) -> list[dict[str, Any]]:
    return [item for item in body.get(name) or () if isinstance(item, dict)]


def _hits(items: list[dict[str, Any]], text: str, link: str) -> list[Hit]:
    return [
        Hit(str(item.get("title") or ""), str(item.get(text) or item["title"]), str(item[link]))
        for item in items
        if item.get(link) and (item.get(text) or item.get("title"))
    ]
