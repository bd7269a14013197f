"""What counts as a secret: by its name, by its look, and by where it stands in a text."""

import functools
import re
from collections.abc import Iterable
from typing import Literal

from ice._values._marks import MASK

MIN_KEY = 12
"""Shorter values are not looked for in text: some servers take `ollama` for a key."""
MIN_PASSWORD = 8
"""The same for a password that has both letters and digits, and so is no word."""
MAX_PASSPHRASE = 100

# The long patterns are slow to compile, so `re` is left to do that on their first use.
# Whole words at the end of a name, so that `max_tokens` and `keyword` are not secrets.
_ACCOUNT = "db|database|pg|postgres|mysql|mongo|redis|smtp|imap|ftp|ldap|ssh|proxy|admin|root|login"
_SURE = (
    r"(?:api|access|secret|private|auth|subscription)[_-]?key"
    r"|(?:api|access|auth|bearer|refresh)[_-]?token"
    rf"|(?:{_ACCOUNT})[_-]?(?:pass|pwd?|password)"
    r"|secret|password|passwd|passphrase|authorization|credentials?"
)
_SURE_NAME = rf"(?:^|[_-])(?:{_SURE})$"
# A token may be a word from a model, so these count only when the value looks like a key.
_LIKELY_NAME = r"(?:^|[_-])(?:token|cookie|auth)$"
_PAGING = r"(?:page|paging|pagination|next|continuation|cursor|sync)[_-]?token$"
# These are short for a password, unless the value shows that they mean a folder, a verdict
# or one of several passes.
_PWD_NAME = r"(?:^|[_-])pwd$|^pw$"
_PASS_NAME = r"^(?:user[_-]?)?pass_?$"
_FOLDER = r"[/~]|\.\.?(?:[/\\]|$)|[A-Za-z]:[/\\]|\\\\"
_VERDICT = (
    r"(?:true|false|yes|no|y|n|ok|pass(?:ed)?|fail(?:ed)?|partial(?:ly)?|skip(?:ped)?|(?:in)?correct"
    r"|unknown|unsure|maybe|none|null|n/a|first|second|third|draft|final|\d{1,3}(?:[./]\d+)?%?)"
)
# A verdict as a judge gives it, perhaps with a hedge or a reason.
_JUDGEMENT = (
    rf"(?i){_VERDICT}(?:(?:[,:;.] | [-–—(]).*)?|(?:not|mostly|partly|looks|needs) [a-z]+\.?"
)
_SENTENCE = r"[A-Z]\S* .* .*[.?]"
_LOGIN_NAME = r"(?i)user(?:_?name)?|login|e?mail|account|host(?:name)?|server|ssid"
_VARIABLE = (
    r"(?i)(?:_KEY|_PASS|_PWD?|_PAT|PASSWORD|PASSWD)_?\d*$|(?:^|_)(?:PASSWORD|SECRET_KEY|API_KEY)_"
)
_ORDINARY_VARIABLE = (
    r"(?i)(?:^|_)(?:SORT|CACHE|PARTITION|INPUT|OUTPUT)_KEY$"
    r"|_(?:FILE|PATH|DIR|URL|NAME|HEADER|FIELD|PROMPT|MESSAGE|POLICY)$"
)

_PLACEHOLDER = r"(?![{<$%*]|(?i:password|pass|pwd|secret)(?![^\s@;\"']))"
_LABEL = rf"(?:password=|passwd=|(?-i:(?!(?<!;)PWD=/))pwd=|pass=(?!{_VERDICT}(?![^\s;&,\"'])))"
IN_ADDRESS = (
    rf"(?i)[?&](?:{_SURE})=([^\s&#\"'<>\\]{{12,}})"
    rf"|[?&]{_LABEL}{_PLACEHOLDER}([^\s&#\"'<>\\]+)"
    rf"|://[^\s/:@\"]{{0,99}}:{_PLACEHOLDER}([^\s/@\"\\][^\s/,\"\\]{{0,199}})@"
)
# An export is cleaned as JSON, so no match may run past the quote that ends a string.
_QUOTED = r"'(?![{$])([^'\n]{1,200})'|\"(?![{$,:}\]])([^\"\n\\]{1,200})\""
# ODBC's braces, unless they are a template's: `{}`, `{0}`, `{db_password}`, `{env["PWD"]}`,
# or any name in a text that is no connection string, such as `f"pwd={folder}"`.
_BRACED = (
    r"(?!(?<!;)(?<!; )(?-i:p[a-z]+=\{[a-z_.]{1,40}(?:\(\)|!r)?\}(?!;)))(?:password|passwd|pwd)="
    r"\{(?!\{|\d?\}|(?:[a-z]+[._]){0,4}(?:password|pass|pwd?|secret)\}|[a-z_.]{1,40}[\[(]['\"])"
    r"((?:[^}\n\"]|\}\}|\"(?![,:}\]])){1,128}+)\}"
)
_PART = r"\b(?:host|server|dsn|data source|dbname|database|user|username|uid|user id)="
_PASSWORD = rf"{_LABEL}(?:{_QUOTED}|{_PLACEHOLDER}([^\s;\"'\\]+))"
IN_CONNECTION_STRING = (
    rf"(?i)\b(?=p){_BRACED}|;{_PASSWORD}|{_PART}[^\n,(]{{1,200}}?[ ;](?=p){_PASSWORD}"
    # This can fail after the value, so text with no spaces must not be read again from each label.
    r"|\b(?=p)(?:(?<![^\s\"'])|(?=[^\s;]{1,300}+[ ;]))"
    rf"{_PASSWORD}(?<![,)])(?=[ ;]{{1,2}}{_PART})"
)
_ARGUMENT = rf"(?:{_QUOTED}|(?![-{{<$%*])([^\s\"'`\\]+))"
_OPTIONS = r"\b[^\n|;&\"]{0,200}? "
_FLAG = rf"--(?:(?:{_ACCOUNT}|user|http|auth)-)?(?:pass(?:word|wd|phrase)?|pwd)"
# Prose names a flag too, and then what follows it is a word of the sentence.
_BEFORE_FLAG = (
    *("the", "a", "an", "does", "did", "is", "was", "are", "can", "will", "should", "if", "when"),
    *("why", "how", "about", "option", "flag"),
)
_AFTER_FLAG = (
    r"(?:options?|flags?|arguments?|parameters?|switch|values?|prompt|is|was|are|has|does|can(?:not)?"
    r"|may|must|should|will|would|and|or|but|nor|not|if|unless|when|which|that|so|then|as|at|by|for"
    r"|from|in|on|to|with(?:out)?|instead|only|too|also|alone|again|here|the|an?|it|you|your|set"
    r"|before|after|over|via|through|together|twice|[a-z]{4,}ly|[a-z]+ed (?:by|with|in|to|on)"
    r"|given|required|needed|[a-z]+s (?:the|an?|for|to|it|you|your)|Password|The"
    r"|(?:[A-Z]+_)*(?:PASS[A-Z]*|PWD?|SECRET)|TEXT|STR(?:ING)?|VALUE|ARG|WORD|string)"
    r"(?:n't)?[.,:;?)]?(?![^\s`'\"])"
)
_SUBJECT = "|".join(rf"(?<=(?<![\w-])(?i:{word}) )" for word in _BEFORE_FLAG)
_PROSE = (
    rf"(?:{_SUBJECT}){_FLAG} [a-z]+[.,:;?)]?(?!\S)"
    rf"|(?:(?<![^\n])|(?<=[.:*-] )){_FLAG} [A-Za-z]+ [a-z]+\b"
    # Also a question's last word, a usage's [PASSWORD], a table's bar, and another script.
    rf"|{_FLAG} (?:{_AFTER_FLAG}|(?:[a-z]+\?|[\[(][A-Za-z]+[\])]|[^\sA-Za-z\d'\"]+)(?!\S))"
)
COMMANDS = (
    *("mysql", "mariadb", "sshpass", "redis-cli", "sqlcmd", "curl"),
    *("-pass", "-pwd", "-token", "-key"),
)
IN_COMMAND = (
    # Not a port of Docker's, nor a test of `find`.
    rf"(?:\b(?:mysql|mariadb)[a-z]{{0,9}}{_OPTIONS}-p(?!\d+:\d|(?:rint0?|erm|ath|rune)\b)"
    rf"|\bsshpass -p ?|\bredis-cli{_OPTIONS}-a |\bsqlcmd{_OPTIONS}-P ?"
    rf"|\bcurl{_OPTIONS}(?:-u ?|--user )['\"]?[\w.@-]{{1,99}}:"
    r"|--(?:api-key|(?:api-|access-|auth-)?token)[= ](?=['\"]?[\w.-]{12})(?=\S{0,40}\d)"
    rf"|(?=--)(?={_FLAG})(?!{_PROSE}){_FLAG}(?!.\d(?!\S))[= ]){_ARGUMENT}"
)
IN_VARIABLE = (
    r"(?:PASSWORD|_PWD|DB_PASS|SSHPASS)=(?!\[|(?i:yes|no|true|false)(?!\S))"
    rf"{_PLACEHOLDER}{_ARGUMENT}"
)
ASSIGNED = (
    rf"(?i)(?:{_SURE}|token|\bpass|pwd(?!\W{{2,6}}/))"
    r"[\"']?(?:: ?str)? ?[=:] ?[\"']([^\s\"'{}]{12,})[\"']"
    r"|[?&](?:key|\w{0,20}token)=([^\s&#\"'<>{}]{12,})|Bearer ([\w.~+/=-]{12,})"
    # A password may be short, or have spaces. After a quote and a colon, it may be a prompt's end.
    r"|(?:password|passwd|passphrase)(?:[\"']: ?|(?:: ?str)? ?= ?)[\"'](?![\s,)*<$%\[])"
    r"(?![^\n\"']{1,200} (?:password|passphrase)\b)([^\n\"'{}]{4,200})[\"']"
)


@functools.lru_cache(maxsize=4096)
def sensitivity(name: str) -> Literal["sure", "likely", "pwd", "pass"] | None:
    """Say whether a field of this name holds a secret."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-40:]).lower()
    if re.search(_SURE_NAME, words):
        return "sure"
    if re.search(_PWD_NAME, words):
        return "pwd"
    if re.search(_PASS_NAME, words):
        return "pass"
    return "likely" if re.search(_LIKELY_NAME, words) and not re.search(_PAGING, words) else None


def is_secret(name: str, value: str, beside: Iterable[object] = ()) -> bool:
    """Say whether a field's text is a secret, given the names of the fields `beside` it."""
    level = sensitivity(name)
    if level not in ("pwd", "pass"):
        return level == "sure" or (level == "likely" and looks_like_key(value))
    if len(value) < 4 or re.fullmatch(_VERDICT, value, re.IGNORECASE):
        return False
    if level == "pwd":
        return not re.match(_FOLDER, value)
    if re.fullmatch(_JUDGEMENT, value, re.DOTALL):
        return False
    is_remark = " " in value and (len(value) > MAX_PASSPHRASE or re.fullmatch(_SENTENCE, value))
    return not is_remark or any(re.fullmatch(_LOGIN_NAME, str(other)) for other in beside)


@functools.lru_cache(maxsize=4096)
def is_key_variable(name: str) -> bool:
    by_ending = re.search(_VARIABLE, name) and not re.search(_ORDINARY_VARIABLE, name)
    return bool(by_ending or sensitivity(name))


def is_findable(name: str, value: str) -> bool:
    """Say whether a variable's value can be told from the words of a text."""
    if name.upper() in ("PWD", "PASS") and not is_secret(name, value):
        return False
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    is_password = "PASS" in name.upper() or "PW" in name.upper()
    return len(value) >= (MIN_PASSWORD if is_mixed and is_password else MIN_KEY)


def may_be_key(value: str) -> bool:
    """Say whether a value is long enough to be a key, and is neither a word nor a phrase."""
    is_word = value.isalpha() and _is_words(value)
    return len(value) >= MIN_KEY and value.split() == [value] and not is_word and MASK not in value


def looks_like_key(value: str) -> bool:
    """Like `may_be_key`, but joined words, such as `state-of-the-art`, do not count."""
    return may_be_key(value) and (any(map(str.isdigit, value)) or not _is_words(value))


def key_in_header(name: str, value: str) -> str | None:
    """Return the key in a pair of strings that is a header, and not two choices or labels."""
    scheme, _, key = value.rpartition(" ")
    if sensitivity(name) in ("sure", "likely") and may_be_key(key):
        return key if scheme in ("Bearer", "Basic", "Token") or not _is_words(value) else None
    return None


def _is_words(text: str) -> bool:
    return all(
        len(part) <= 4 or (part.isalpha() and part in (part.lower(), part.upper(), part.title()))
        for part in re.split(r"[\W_]+", text)
    )
