"""Take what was said out of `Name said: "..."`, whole or as it arrives."""

import re

_QUOTES = '"“”'
_VERB = r'(?!\w)[^:\n"“.!?]{0,40}'


def bare(name: str, reply: str) -> str:
    """Drop a leading name with its verb and colon, and the quotes around the rest."""
    text = _opened(name, reply).rstrip()
    # A closing quote that has its partner inside the text belongs to the text.
    unpaired = sum(map(text.count, _QUOTES)) % 2
    return text[:-1].rstrip() if unpaired and text[-1] in _QUOTES else text


def bare_so_far(name: str, start: str) -> str:
    """Return as much of `bare` as is certain, however the reply goes on."""
    start = start.lstrip()
    if name.lower().startswith(start.lower()) or re.fullmatch(re.escape(name) + _VERB, start, re.I):
        return ""
    return _opened(name, start).rstrip().rstrip(_QUOTES).rstrip()


def _opened(name: str, reply: str) -> str:
    text = re.sub(rf"\A\s*{re.escape(name)}{_VERB}:", "", reply, flags=re.I).lstrip()
    return text[1:].lstrip() if text.startswith(tuple(_QUOTES)) else text
