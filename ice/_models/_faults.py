"""What a server's failure means: whether to try again, and what to tell the user."""

import re
from typing import Any

import httpx2

from ice._models._providers import Provider
from ice._requests import TransientError
from ice._text import shorten
from ice.errors import ModelError

_NO_CREDIT = re.compile(
    "insufficient_quota|credit.balance|billing_|spend_limit_exceeded|usage_limit_exceeded",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"model_not_found|not a valid model|model\b.{0,200}\b(not found|does not exist)", re.IGNORECASE
)
_BAD_KEY = re.compile("invalid_api_key|authentication_error|api key not valid", re.IGNORECASE)
_MODERATED = re.compile("moderat|flagged|guardrail|content.(policy|filter)", re.IGNORECASE)
_PASSING = re.compile("rate_limit|slow_down|overloaded|server_error|api_error")
_TOO_LONG = re.compile(r"context[ _](length|size|window)|prompt is too long", re.IGNORECASE)
# These come with a status that usually means "try again", but waiting does not mend them.
_LASTING = re.compile(
    "request too large|jinja|routing requirements|requested parameters", re.IGNORECASE
)
_BROKEN_OFF = re.compile("abort|error|cancel|malformed|insufficient|_failed", re.IGNORECASE)


class RefusedError(ModelError):
    """The server will not take a request as it stands."""

    status: int
    parameter: str | None
    said: str
    too_long: bool
    unknown_model: bool


class UnreachableError(ModelError):
    """Nothing answers at the address."""


class Faults:
    def __init__(self, url: str, model: str, provider: Provider, key: str | None) -> None:
        self._url, self._model, self._provider, self._key = url, model, provider, key

    def read(self, response: httpx2.Response) -> dict[str, Any]:
        """Return a successful response's JSON, unless it is a failure in disguise."""
        body = _json(response)
        if not isinstance(body, dict):
            what = "a web page" if response.text.lstrip().startswith("<") else "text"
            raise ModelError(
                f"{self._url} sent {what} (HTML or the like), not a model's reply. Check"
                f" {self._provider.url_setting}, and any proxy or sign-in page on the way.",
                fatal=True,
            )
        return self.check(body, response)

    def check(self, body: dict[str, Any], response: httpx2.Response) -> dict[str, Any]:
        choices = body.get("choices")
        for part in [body, body.get("delta"), *(choices if isinstance(choices, list) else ())]:
            if isinstance(part, dict) and (error := part.get("error")):
                code = str(error.get("code")) if isinstance(error, dict) else ""
                raise self._meaning(
                    int(code) if code.isdecimal() and len(code) == 3 else 200, error, response
                )
            ending = isinstance(part, dict) and part.get("finish_reason", part.get("stop_reason"))
            if isinstance(ending, str) and _BROKEN_OFF.search(ending):
                raise self.broken(f"broke its reply off ({shorten(ending, 60)})")
        return body

    def broken(self, what: str) -> TransientError:
        return TransientError(ModelError(f"{self._url} {what}. Try again later."), retries=2)

    def of_response(self, response: httpx2.Response) -> Exception:
        body = _json(response)
        error = body.get("error") or body if isinstance(body, dict) else response.text
        return self._meaning(response.status_code, error, response)

    def of_connection(self, error: BaseException) -> TransientError:
        if isinstance(error, (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)):
            message = (
                f"Could not reach {self._url} ({self._safe(str(error)) or 'no reply'}). Check that"
                f" the server is running, the network, and {self._provider.url_setting}."
            )
            return TransientError(UnreachableError(message, fatal=True), retries=3)
        if isinstance(error, (httpx2.TimeoutException, TimeoutError)):
            message = (
                f"{self._url} did not reply in time. Raise ICE_TIMEOUT, or lower --concurrency."
            )
            return TransientError(ModelError(message), retries=1)
        return TransientError(ModelError(f"{self._url} dropped the connection. Try again later."))

    def _meaning(self, status: int, error: Any, response: httpx2.Response) -> Exception:
        facts = error if isinstance(error, dict) else {"message": error}
        said = str(facts.get("message") or facts.get("detail") or error)
        # OpenRouter's own message says only that the provider behind it failed.
        if isinstance(more := facts.get("metadata"), dict) and more.get("raw"):
            said = f"{said.removeprefix('Provider returned error')} {more['raw']}".strip()
        said = self._safe(said)
        whole = f"{facts.get('type')} {facts.get('code')} {said}"
        url, quoted = self._url, f"It said: {shorten(said, 300) or 'nothing'}"
        how = (
            "sent an error inside an HTTP 200" if response.is_success else f"failed (HTTP {status})"
        )

        if status == 402 or _NO_CREDIT.search(whole):
            cure = "Add credit or raise the spending limit, or change --model."
            return ModelError(
                f"{url} says that there is no credit left. {cure} {quoted}", fatal=True
            )
        if status == 401 or _BAD_KEY.search(whole):
            # What it said is left out: some servers repeat part of the key.
            verb = "refused the key. Check" if self._key else "wants a key. Set"
            return ModelError(f"{url} {verb} {self._provider.key_setting}.", fatal=True)
        too_long, unknown_model = bool(_TOO_LONG.search(whole)), bool(_NO_MODEL.search(whole))
        lasting = _LASTING.search(said) or too_long
        passing = status in (408, 409, 429) or (status >= 500 and status != 501)
        if (passing or (status == 200 and _PASSING.search(whole))) and not lasting:
            busy = status == 429 or "rate_limit" in whole
            cure = "It is limiting the rate: lower --concurrency." if busy else "Try again later."
            return TransientError(ModelError(f"{url} {how}. {cure} {quoted}"), response.headers)

        if too_long:
            refusal = RefusedError(
                f"The prompt is past the context window of {self._model}. Shorten it, or choose a"
                f" model with a larger window. {quoted}"
            )
        elif status == 404 or unknown_model:
            refusal = RefusedError(
                f"{url} has no model {self._model!r}. Change --model or ICE_MODEL, or check"
                f" {self._provider.url_setting}. {quoted}",
                fatal=True,
            )
        else:
            barred = status == 403 and not _MODERATED.search(whole)
            cure = f"Check what {self._provider.key_setting} may use. " if barred else ""
            if status == 429:
                cure = "One such request passes the rate limit: shorten it, or lower max_tokens. "
            refusal = RefusedError(f"{url} {how} for {self._model}. {cure}{quoted}", fatal=barred)
        refusal.status, refusal.said = status, said
        refusal.too_long, refusal.unknown_model = too_long, unknown_model
        refusal.parameter = str(facts.get("param") or "") or None
        return refusal

    def _safe(self, text: str) -> str:
        # Servers that need no key are given a word such as "none", which is no secret.
        return text.replace(self._key, "[key]") if self._key and len(self._key) > 7 else text


def _json(response: httpx2.Response) -> Any:
    try:
        body = response.json()
    except (ValueError, RecursionError):
        return None
    return body[0] if isinstance(body, list) and body else body  # Gemini's errors come in a list.
