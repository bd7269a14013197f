"""One JSON request to a search service, with its faults told apart."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

import httpx2

from ice import __version__, settings
from ice._async import loop_local
from ice._requests import TransientError, address, retrying
from ice._text import shorten
from ice.errors import SearchError

_SECONDS = 15
_LONGEST_WAIT = 65
"""A limit by the minute, such as Wikipedia's, can ask for a minute."""


class Service:
    """A search service at `url`, which the variable `setting` changes."""

    def __init__(
        self,
        name: str,
        url: str,
        setting: str,
        key_setting: str | None = None,
        if_blocked: str = "Wait, or change --search",
    ) -> None:
        self._if_blocked = if_blocked
        self._name, self._url, self._setting = name, url.rstrip("/"), setting
        self._shown = address(url, setting)
        self._key_setting = key_setting
        self.key = settings.variable(key_setting) if key_setting else None
        if key_setting and not (self.key and self.key.isascii() and self.key.isprintable()):
            raise SearchError(f"Set {key_setting} to your key, or change --search.", fatal=True)

    async def ask(
        self,
        path: str,
        refusal: Callable[[int, str], str | None] = lambda status, text: None,
        **request: Any,
    ) -> dict[str, Any]:
        """Return the reply. `refusal` words the failures that trying again cannot mend."""

        async def attempt() -> dict[str, Any]:
            client = loop_local(Service, _client, httpx2.AsyncClient.aclose)
            method = "POST" if "json" in request else "GET"
            try:
                with _key_unlogged():
                    async with asyncio.timeout(_SECONDS):
                        response = await client.request(method, self._url + path, **request)
            except (httpx2.HTTPError, TimeoutError) as error:
                # Its text may hold the address, and so the key.
                cause = f"could not be reached at {self._shown} ({type(error).__name__})"
                failure = self.error(f"{cause}. Check the network and {self._setting}")
                slow = isinstance(error, TimeoutError)
                raise TransientError(failure, retries=0 if slow else None) from None
            return self._read(response, refusal(response.status_code, response.text))

        return await retrying(attempt, retries=2, patience=_LONGEST_WAIT)

    def error(self, what: str, *, fatal: bool = False) -> SearchError:
        what = what.replace(self.key, "[key]") if self.key else what
        return SearchError(f"{self._name} {shorten(what, 400)}.", fatal=fatal)

    def _read(self, response: httpx2.Response, refusal: str | None) -> dict[str, Any]:
        status = response.status_code
        if refusal:
            raise self.error(refusal, fatal=True)
        if status == 401 and self._key_setting:
            raise self.error(f"refused the key. Check {self._key_setting}", fatal=True)
        if status in (401, 403, 429):
            blocked = self.error(f"blocked the search (HTTP {status}). {self._if_blocked}")
            raise TransientError(blocked, response.headers) if status == 429 else blocked
        if status >= 500:
            failure = self.error(f"failed (HTTP {status}). Try again later")
            raise TransientError(failure, response.headers)
        try:
            body = response.json()
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise self.error(f"sent a page (HTTP {status}) and no results. Check {self._setting}")
        if not response.is_success:
            raise self.error(f"refused the search (HTTP {status}): {response.text}")
        return body


def _client() -> httpx2.AsyncClient:
    agent = {"User-Agent": f"ice-recipes/{__version__}"}
    return httpx2.AsyncClient(timeout=None, headers=agent, follow_redirects=True)


@contextlib.contextmanager
def _key_unlogged() -> Iterator[None]:
    """The library logs each address, and SerpAPI takes its key there."""

    def mask(record: logging.LogRecord) -> bool:
        if "api_key=" in (message := record.getMessage()):
            record.msg, record.args = re.sub(r"api_key=[^&\s]+", "api_key=[key]", message), None
        return True

    logger = logging.getLogger("httpx2")
    logger.addFilter(mask)
    try:
        yield
    finally:
        logger.removeFilter(mask)
