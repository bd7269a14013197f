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

# Patterns stay strings: the long ones are slow to compile, and `re` does that on their first use.
# Names, by their last whole words, so that `max_tokens` and `keyword` are not secrets.
_ACCOUNT = "db|database|pg|postgres|mysql|mongo|redis|smtp|imap|ftp|ldap|ssh|proxy|admin|root|login"
_SURE = (
    r"(?:api|access|secret|private|auth|subscription)[_-]?key"
    r"|(?:api|access|auth|bearer|refresh)[_-]?token"
    rf"|(?:{_ACCOUNT})[_-]?(?:pass|pwd?|password)"
    r"|secret|password|passwd|passphrase|authorization|credentials?"
)
_SURE_NAME = rf"(?:^|[_-])(?:{_SURE})$"  # X-Api-Key
_LIKELY_NAME = r"(?:^|[_-])(?:token|cookie|auth)$"  # Only with a key's look: it may be a word.
_PAGING_NAME = r"(?:page|paging|pagination|next|continuation|cursor|sync)[_-]?token$"
_PWD_NAME = r"(?:^|[_-])pwd$|^pw$"  # A password, or a folder.
_PASS_NAME = r"^(?:user[_-]?)?pass_?$"  # A password, a verdict or a remark.
_LOGIN_NAME = r"(?i)user(?:_?name)?|login|e?mail|account|host(?:name)?|server|ssid"
_KEY_VARIABLE = r"""(?ix) (?:_KEY|_PASS|_PWD?|_PAT|PASSWORD|PASSWD) _? \d* $  # OPENAI_KEY2
    | (?:^|_) (?:PASSWORD|SECRET_KEY|API_KEY) _  # DB_PASSWORD_PROD"""
_ORDINARY_VARIABLE = r"""(?ix) (?:^|_) (?:SORT|CACHE|PARTITION|INPUT|OUTPUT) _KEY $  # SORT_KEY
    | _ (?:FILE|PATH|DIR|URL|NAME|HEADER|FIELD|PROMPT|MESSAGE|POLICY) $  # DB_PASSWORD_FILE"""

# Values that show `pwd` or `pass` to mean something else.
_FOLDER = r"[/~]|\.\.?(?:[/\\]|$)|[A-Za-z]:[/\\]|\\\\"  # /home/ann, or C:\Users
_VERDICT = (  # yes, or 3/5
    r"(?:true|false|yes|no|y|n|ok|pass(?:ed)?|fail(?:ed)?|partial(?:ly)?|skip(?:ped)?|(?:in)?correct"
    r"|unknown|unsure|maybe|none|null|n/a|first|second|third|draft|final|\d{1,3}(?:[./]\d+)?%?)"
)
_JUDGEMENT = rf"""(?isx) {_VERDICT} (?: (?:[,:;.][ ] | [ ][-–—(]) .* )?  # fail: too long
    | (?:not|mostly|partly|looks|needs) [ ] [a-z]+ \.?  # Mostly correct"""
_REMARK = r"[A-Z]\S* .* .*[.?]|(?:[A-Z][a-z]+ )+Pass"  # It is right. Or a name: Khyber Pass

# Secrets within text. Each branch captures the secret and nothing else. An export is cleaned as
# JSON, so none may run past a quote that ends a string. Repeats are bounded, to keep time linear.
_NO_VARIABLE = r"(?![{<$%*])"  # Not {typed}, <yours>, $PGPASSWORD or ***.
_NO_PLACEHOLDER = rf"{_NO_VARIABLE}(?!(?i:password|pass|pwd|secret)(?![^\s@;\"']))"
_QUOTED = r"""(?x: ' (?![{$]) ([^'\n]{1,200}) ' | " (?![{$,:}\]]) ([^"\n\\]{1,200}) " )"""
_PWD_LABEL = r"(?-i:(?!(?<!;)PWD=/))pwd="  # Not the shell's PWD=/home/ann.
_PASS_LABEL = rf"pass=(?!{_VERDICT}(?![^\s;&,\"']))"  # Not pass=true.
_LABEL = rf"(?:password=|passwd=|{_PWD_LABEL}|{_PASS_LABEL})"
IN_ADDRESS = rf"""(?ix) [?&] (?:{_SURE}) = ([^\s&#"'<>\\]{{12,}})  # ?api_key=KEY
    | [?&] {_LABEL} {_NO_PLACEHOLDER} ([^\s&#"'<>\\]+)  # &password=tiger
    | :// [^\s/:@"]{{0,99}} : {_NO_PLACEHOLDER} ([^\s/@"\\] [^\s/,"\\]{{0,199}}) @  # ://ann:tiger@
"""
_BRACED = r"""(?x: (?! (?<!;) (?<!;[ ]) (?-i: p[a-z]+ = \{ [a-z_.]{1,40} (?:\(\)|!r)? \} (?!;) ) )
    (?:password|passwd|pwd) = \{  # The line above rules out code's pwd={folder}, with no `;` by it.
    (?! \{ | \d?\} | (?:[a-z]+[._]){0,4} (?:password|pass|pwd?|secret) \} )  # Not {0} or {db_pwd}.
    (?! [a-z_.]{1,40} [\[(] ['"] )  # Not {env["PWD"]}.
    ( (?: [^}\n"] | \}\} | "(?![,:}\]]) ){1,128}+ ) \} )"""
_SETTING = r"\b(?:host|server|dsn|data[ ]source|dbname|database|user|username|uid|user[ ]id)="
_PASSWORD = rf"(?=p){_LABEL}(?:{_QUOTED}|{_NO_PLACEHOLDER}([^\s;\"'\\]+))"
_ENDS_SOON = r"(?:(?<![^\s\"'])|(?=[^\s;]{1,300}+[ ;]))"  # Or a long word is read from each label.
IN_CONNECTION_STRING = rf"""(?ix) \b (?=p) {_BRACED}  # PWD={{a;b}}, as ODBC quotes it
    | ; {_PASSWORD}  # Encrypt=yes;Pwd=tiger
    | {_SETTING} [^\n,(]{{1,200}}? [ ;] {_PASSWORD}  # host=db password=tiger
    | \b (?=p) {_ENDS_SOON} {_PASSWORD} (?<![,)]) (?= [ ;]{{1,2}} {_SETTING})  # pwd=tiger host=db
"""
_ARGUMENT = rf"(?:{_QUOTED}|(?!-){_NO_VARIABLE}([^\s\"'`\\]+))"
_OPTIONS = r"\b[^\n|;&\"]{0,200}?[ ]"  # Those between a program's name and its password.
_FLAG = rf"--(?:(?:{_ACCOUNT}|user|http|auth)[_-])?(?:pass(?:word|wd|phrase)?|pwd)"
# Prose names a flag too. Any word that follows it is taken for the password, except for these.
_PROSE = r"""(?x: (?: options?|flags?|arguments?|parameters?|settings?|switch|values?|prompts?|asks?
    | is|was|are|has|do|does|can(?:not)?|may|must|should|will|would|means?|works?|set|given|required
    | needed|followed|and|or|but|nor|not|if|unless|when|which|that|so|then|as|at|by|for|from|in|on
    | to|with(?:out)?|instead|only|too|also|alone|again|here|the|an?|it|you|your|before|after|over
    | via|through|together|twice|Password|The  # What does --password do?
    | (?:[A-Z]+_)* (?:PASS[A-Z]*|PWD?|SECRET) | TEXT|STR(?:ING)?|VALUE|ARG|WORD|string  # In --help.
    ) (?:n't)? [.,:;?)]? (?![^\s`'"])
    | (?: [\[(] [A-Za-z]+ [\])] | [^\sA-Za-z\d'"]+ ) (?!\S) )"""  # [PASSWORD], or another script.
_PROGRAMS = ("mysql", "mariadb", "sshpass", "redis-cli", "sqlcmd", "curl")
_KEY_FLAG = (
    r"--(?:[a-z]{1,20}[_-]){0,2}(?:(?:api|access|secret)[_-]key|secret|token)(?<!page.token)"
)
_FLAG_ENDS = (dash + word for dash in "-_" for word in ("pass", "pwd", "token", "key", "secret"))
COMMANDS = (*_PROGRAMS, *_FLAG_ENDS)  # IN_COMMAND needs one of these.
IN_COMMAND = rf"""(?x) (?: \b (?:mysql|mariadb) [a-z]{{0,9}} {_OPTIONS} -p  # mysql -u ann -ptiger
        (?! \d+:\d | (?:rint0?|erm|ath|rune)\b )  # Not Docker's -p80:80, nor find's -print.
    | \b sshpass [ ] -p [ ]? | \b redis-cli {_OPTIONS} -a [ ] | \b sqlcmd {_OPTIONS} -P [ ]?
    | \b curl {_OPTIONS} (?:-u[ ]?|--user[ ]) ['"]? [\w.@-]{{1,99}} :  # curl -u ann:tiger
    | {_KEY_FLAG} [= ]  # --token KEY, if it has a key's look:
        (?= ['"]? [\w.-]{{12}} ) (?= \S{{0,40}} \d )
    | {_FLAG} (?! [ ]{_PROSE} | .\d(?!\S) ) [= ]  # --password tiger, but not --pass 1
    | {_FLAG} (?: [ \t]{{1,4}} | [ ]\\\n[ \t]{{0,20}} ) (?= [A-Za-z]\S{{0,40}}\d )  # Spaced out.
    ) {_ARGUMENT}"""
IN_VARIABLE = rf"""(?x) (?:PASSWORD|_PWD|DB_PASS|SSHPASS) =  # PGPASSWORD=tiger psql
    (?! \[ | (?i:yes|no|true|false)(?!\S) ) {_NO_PLACEHOLDER} {_ARGUMENT}"""
IN_SOURCE = rf"""(?ix) (?: {_SURE} | token | \bpass | pwd(?!\W{{2,6}}/) ) ["']? (?::[ ]?str)?
        [ ]? [=:] [ ]? ["'] ([^\s"'{{}}]{{12,}}) ["']  # api_key: str = "KEY"
    | [?&] (?:key|\w{{0,20}}token) = ([^\s&#"'<>{{}}]{{12,}})  # ?key=KEY
    | Bearer [ ] ([\w.~+/=-]{{12,}})
    | pass(?:word|wd|phrase) (?: ["']:[ ]? | (?::[ ]?str)? [ ]?=[ ]? ) ["']  # password="a tiger"
        (?! [\s,)*<$%\[] | [^\n"']{{1,200}} [ ]pass(?:word|phrase)\b )  # Not "They lost a password"
        ([^\n"'{{}}]{{4,200}}) ["']"""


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
    is_likely = re.search(_LIKELY_NAME, words) and not re.search(_PAGING_NAME, words)
    return "likely" if is_likely else None


def is_secret(name: str, value: str, beside: Iterable[object] = ()) -> bool:
    """Say whether a field's text is a secret, given the names of the fields `beside` it."""
    level = sensitivity(name)
    if level not in ("pwd", "pass"):
        return level == "sure" or (level == "likely" and looks_like_key(value))
    if len(value) < 4 or re.fullmatch(_VERDICT, value, re.IGNORECASE):
        return False
    if level == "pwd":
        return not re.match(_FOLDER, value)
    if re.fullmatch(_JUDGEMENT, value):
        return False
    is_remark = " " in value and (len(value) > MAX_PASSPHRASE or re.fullmatch(_REMARK, value))
    return not is_remark or any(re.fullmatch(_LOGIN_NAME, str(other)) for other in beside)


@functools.lru_cache(maxsize=4096)
def is_key_variable(name: str) -> bool:
    by_ending = re.search(_KEY_VARIABLE, name) and not re.search(_ORDINARY_VARIABLE, name)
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
