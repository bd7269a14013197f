"""The words of a query that are worth looking for."""

import re

_MAX_WORDS = 200

# Left out, so that a passage which shares only these with a query is not a hit.
_COMMON = re.compile(
    "a|an|and|are|as|at|be|by|did|do|does|for|from|had|has|have|how|in|is|it|many|much|of|on|or|s"
    "|that|the|to|was|were|what|when|where|which|who|whom|whose|why|with"
)


def keywords(query: str) -> list[str]:
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", query.lower())))
    return ([word for word in words if not _COMMON.fullmatch(word)] or words)[:_MAX_WORDS]
