"""Tell Python from prose, and finished input from unfinished, without asking a model.

A doubtful input is Python if it starts like Python: an error costs less than a typo sent away.
"""

import ast
import builtins
import codeop
import difflib
import keyword
import re
import textwrap
import unicodedata
import warnings
from collections.abc import Container
from itertools import pairwise
from typing import Literal

Reading = Literal["code", "prose", "unfinished"]

_COMMAND = re.compile(r"/([A-Za-z]+)(?:\s+(.*))?", re.DOTALL)
_QUESTION = re.compile(r"(?i)(what|who|whose|where|when|why|how|which)\s+[^=\s]")
_TARGET = r"\*?[^\W\d][\w.]*(?:\[[^\]]*\])*"
_STARTS_LIKE_CODE = re.compile(
    rf"""
      {_TARGET} (?:\s*,\s*{_TARGET})* (?:\s*:\s*\w[\w.\[\], |]*)? \s* [-+*/%|&^]*=
    | [^\W\d][\w.]* [(\[] | @\w | \#
    | (?:async\s+)? def\s | class\s+\w+\s*(?:[(:]|$) | print\s+["']
    | from\s+[\w.]+\s+im\w{{3,4}}\b | import\s+[\w.]+\s*(?:$|,|as\b) | await\s+[\w.]+\(
    | (?:async\s+)? for\s+[\w, ()]+\sin\s+(?:\S+$|[\w.]*[(\[{{"'])
    | (?:if|elif|while|with|assert|return|raise|except|lambda)\s.*(?:[=<>]|\w[(\[]|:$)
    | (?:if|elif|while)\s+(?:not\s+)?[\w.]+$
    """,
    re.VERBOSE,
)
# A quote inside a word is an apostrophe. A string that is left open runs to the end of its line.
_STRING_OR_COMMENT = re.compile(
    r"""(?<!\w)[rRbBfFuU]{0,2}(?:("{3}|'{3})(?s:.*?)(?:\1|\Z)|(["'])(?:\\.|.)*?(?:\2|$))|\#\s.*""",
    re.MULTILINE,
)
_WORDY = (ast.Name, ast.BoolOp, ast.Compare, ast.UnaryOp, ast.IfExp, ast.Tuple, ast.AnnAssign)


def read_command(text: str) -> tuple[str, str] | None:
    """Return the name and argument of a command that is the whole input, or its last line."""
    for candidate in (text.strip(), text.rpartition("\n")[2].strip()):
        if match := _COMMAND.fullmatch(candidate):
            return match[1].lower(), match[2] or ""
    return None


def read(text: str, bound: Container[str]) -> Reading:
    """Say what to do with the input so far. `bound` holds the names that the user has."""
    first = text.strip().partition("\n")[0]
    opening = _parse(first)
    if isinstance(opening, ast.Module):
        prose = _parses_by_chance(first, opening, bound)
    elif opening is None:
        prose = _asks(first, bound)
    else:
        prose = _reads_as_prose(text.strip(), bound)
    return "prose" if prose else "unfinished" if is_unfinished(text) else "code"


def is_unfinished(code: str) -> bool:
    """A bracket or a string is open, or a block or a comment has not met a blank line."""
    tree = _parse(textwrap.dedent(code))
    if not isinstance(tree, ast.Module):
        return tree is None
    last = code.rpartition("\n")[2].strip()
    in_block = bool(tree.body) and bool({"body", "cases"} & set(tree.body[-1]._fields))
    return bool(last) and (in_block or last.startswith("#"))


def _parse(code: str) -> ast.Module | SyntaxError | None:
    """Return the tree, or the error, or None if more lines could make it valid."""
    compiler = codeop.CommandCompiler()
    compiler.compiler.flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):
        try:
            return compiler(code, "<input>", "exec") and ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return SyntaxError()


def _known(name: str, bound: Container[str]) -> bool:
    return name in bound or hasattr(builtins, name)


def _asks(line: str, bound: Container[str]) -> bool:
    match = _QUESTION.match(line)
    return match is not None and match[1] not in bound


def _parses_by_chance(line: str, tree: ast.Module, bound: Container[str]) -> bool:
    """`what is love`, `yes or no` and `Note: this` are Python, but for their unbound names."""
    if _asks(line, bound):
        return True
    if len(tree.body) != 1:
        return False
    [statement] = tree.body
    if isinstance(statement, ast.AnnAssign) and statement.value is None:
        root = statement.annotation
    elif isinstance(statement, ast.Expr):
        root = statement.value
    else:
        return False
    parts = [node for node in ast.walk(root) if isinstance(node, ast.expr)]
    names = [node.id for node in parts if isinstance(node, ast.Name)]
    if not all(isinstance(node, _WORDY) for node in parts) or re.search(r"[-+~=<>]", line):
        return False
    if any(name in bound for name in names) or all(_known(name, bound) for name in names):
        return False
    # A lone word is a mistyped name, unless its script puts no spaces between words.
    return not line.isidentifier() or unicodedata.category(line[0]) == "Lo"


def _reads_as_prose(text: str, bound: Container[str]) -> bool:
    """Judge text that is not valid Python."""
    first = text.partition("\n")[0]
    if _asks(first, bound) or _outline(first).endswith("?"):
        return True
    head = re.match(r"\w*", first)[0]  # type: ignore[index]
    if _STARTS_LIKE_CODE.match(first) or (head in bound and first.startswith(f"{head}.")):
        return head != "from" and _longest_run(_outline(first), bound) >= 3
    if first.endswith("?"):
        return True
    if _misspells_keyword(first):
        return False
    outline = _outline(text)
    words = re.findall(r"[^\W\d]\w*", outline)
    others = {word for word in words if word not in bound and not keyword.iskeyword(word)}
    if words and (others <= {"print"} or _lacks_brackets(words, bound)):
        return False
    return bool(
        re.search(r"""[^\w\s()\[\]{}.,:;=+\-*/%<>&|^~@"\\]|[.?]$|\w\s+\"""", outline)
        or re.search(r"[^\W\d]\w*[\s,]+\w|\d\s+[^\W\d]", outline)
    )


def _lacks_brackets(words: list[str], bound: Container[str]) -> bool:
    """As in `len items`."""
    return len(words) == 2 and _known(words[0], bound) and words[1] in bound


def _outline(text: str) -> str:
    """Leave out comments, and what is inside strings, braces, square brackets and calls."""
    kept, depth = [], 0
    text = _STRING_OR_COMMENT.sub(lambda match: "" if match[0][0] == "#" else '""', text)
    for before, character in pairwise(" " + text):
        if character in "[{" or (character == "(" and (depth or before.isalnum())):
            kept.append("" if depth else "()")
            depth += 1
        elif depth:
            depth -= character in ")]}"
        else:
            kept.append(character)
    return "".join(kept).strip()


def _longest_run(outline: str, bound: Container[str]) -> int:
    """Count the most plain words that stand in a row, as they never do in Python."""
    longest = run = 0
    for word in outline.split():
        word = word.rstrip(".!")
        if not keyword.iskeyword(word):
            run = run + 1 if word.isalpha() and word not in bound else 0
        longest = max(longest, run)
    return longest


def _misspells_keyword(line: str) -> bool:
    """As in `improt os` or `If x > 3:`: with the keyword put right, it is plainly Python."""
    head, _, rest = line.partition(" ")
    head = head.lower()
    openers = ("import", "from", "await", "def", "class", "async", "for", "while", "with", "if")
    return any(
        abs(len(head) - len(opener)) <= 1
        and set(head) <= set(opener)
        and _STARTS_LIKE_CODE.match(f"{opener} {rest}")
        and not isinstance(_parse(f"{opener} {rest}"), SyntaxError)
        for opener in difflib.get_close_matches(head, openers, cutoff=0.6)
    )
