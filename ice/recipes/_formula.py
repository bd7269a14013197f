"""Recognise a question that already is a formula, which needs no model to translate it."""

import ast
import re

from ice.sandbox import MATH_NAMES

_MAX_CHARACTERS = 1000
_LEAD_IN = re.compile(
    r"^(?:(?:please|what(?: is|['’]?s)|how much is|calculate|compute|evaluate|the value of)\b[\s:]*)*"
)
_SYMBOLS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "π": "pi"})
_NAMES = {*MATH_NAMES, "ln", "abs", "round", "min", "max"}
_SYNTAX = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Call, ast.operator, ast.unaryop, ast.Load)


def as_formula(question: str) -> str | None:
    """Return the question as a Python expression, or None if it is more than arithmetic."""
    if len(question) > _MAX_CHARACTERS:
        return None
    text = _LEAD_IN.sub("", " ".join(question.lower().split())).rstrip("?=. ").translate(_SYMBOLS)
    text = re.sub(r"(?<=[\d)])\s*x\s*(?=[\d(])", " * ", text)
    text = re.sub(r"(\d+)!", r"factorial(\1)", text)
    if not re.search(r"[a-z]", text):  # In a call, commas may separate arguments.
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    if re.search(r"\d%|\d\s*\(|\)\s*\(", re.sub(r"[a-z]\w*", "f", text)):
        return None  # A percentage or an implied product, which Python would misread.
    try:
        tree = ast.parse(text, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return text if all(map(_is_arithmetic, ast.walk(tree))) else None


def with_powers(code: str) -> str:
    """Read `^` in a one-line expression as people mean it, not as Python's exclusive or."""
    return code if "\n" in code or "'" in code or '"' in code else code.replace("^", "**")


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return isinstance(node.value, (int, float))
    if isinstance(node, ast.Name):
        return node.id in _NAMES
    return isinstance(node, _SYNTAX)
