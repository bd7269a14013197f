"""Take what describes the parameters and the result out of a docstring, and keep all the rest."""

import re
from dataclasses import dataclass

_MORE_PARAMETERS = ("Keyword Args", "Keyword Arguments", "Kwargs", "Other Args", "Other Parameters")
_TITLE = "|".join(
    (
        "Args|Arguments|Param(?:eter)?s|Attributes|Returns|Yields|Raises|Exceptions",
        *_MORE_PARAMETERS,
    )
)
_HEADING = r".+\n-{3,}\n"
_PARAGRAPH = r"\n(?!.* :)\S.*\n(?![ \t])"
_FIELD = r"param\w*|arg\w*|key\w*|attribute|r?type|returns?|yields?|raises?"
_SECTIONS = re.compile(
    rf"^(?:{_TITLE}):[ \t]*\n(?:(?:[ \t].*)?\n)*"  # Google's
    rf"|^(?:{_TITLE})\n-{{3,}}\n(?:(?!{_HEADING}|{_PARAGRAPH}).*\n)*"  # NumPy's
    rf"|^[:@](?:{_FIELD})\b.*\n(?:[ \t].*\n)*",  # Sphinx's
    re.MULTILINE,
)


@dataclass(frozen=True)
class Docstring:
    description: str
    notes: dict[str, str]
    """By the name of a parameter or an attribute."""
    returns: str | None


def read_docstring(text: str) -> Docstring:
    from docstring_parser import ParseError, google, parse

    more = [google.Section(name, "param", google.SectionType.MULTIPLE) for name in _MORE_PARAMETERS]
    parsed = parse(text)
    try:
        wider = google.GoogleParser([*google.DEFAULT_SECTIONS, *more]).parse(text)
    except ParseError:
        wider = parsed
    parsed = max(parsed, wider, key=lambda each: len(each.meta))
    rest = _SECTIONS.sub("", f"{text}\n") if parsed.meta else text
    notes = {each.arg_name.lstrip("\\*"): each.description or "" for each in parsed.params}
    return Docstring(rest.strip(), notes, parsed.returns.description if parsed.returns else None)
