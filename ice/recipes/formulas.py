"""Recognise a question that already is a formula with one meaning, which needs no model."""

import ast
import re

_MAX_CHARACTERS = 1000
_LEAD_IN = re.compile(r"^(?:what(?: is|['’]?s)|calculate|compute|evaluate)\b[\s:]*")
_SYMBOLS = str.maketrans({"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "π": "pi"})
# Not `sin` or `log`, whose degrees and bases differ between people and Python.
_NAMES = {"sqrt", "cbrt", "exp", "ln", "log2", "log10", "factorial", "gcd", "lcm", "abs", "pi"}
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.UAdd, ast.USub)
_SYNTAX = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Call, ast.Load, *_OPERATORS)
# A date or a range, as in 9/11 or 1939-45; a comma in a number; a product with no sign.
_AMBIGUOUS = re.compile(r"\d[-/]\d|\d,\d|(?<![\w.])[\d.]+\s*\(|\)\s*\(|#|\b0[xob]")


def as_formula(question: str) -> str | None:
    """Return the question as a Python expression, or None if it could be more than arithmetic."""
    text = _LEAD_IN.sub("", " ".join(question.lower().split())).rstrip("?=. ")
    if len(text) > _MAX_CHARACTERS or _AMBIGUOUS.search(text):
        return None
    text = re.sub(r"(?<=[\d)]) x (?=[\d(])", " * ", text.translate(_SYMBOLS))
    text = re.sub(r"(?<![\d.])(\d+)!", r"factorial(\1)", text)
    try:
        tree = ast.parse(text, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    computes = isinstance(tree.body, (ast.BinOp, ast.Call))
    return text if computes and all(map(_is_arithmetic, ast.walk(tree))) else None


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) in (int, float)
    if isinstance(node, ast.Name):
        return node.id in _NAMES
    return isinstance(node, _SYNTAX)
