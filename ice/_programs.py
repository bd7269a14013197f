"""Prepare a program for the sandbox: what it may use unasked, and how its numbers come out."""

import ast
import warnings
from typing import ClassVar

from ice._text import shorten
from ice.errors import ProgramError

# Helpers hold the built-ins as defaults, since a program may take their names for its own.
PRELUDE = """
import math, datetime, statistics
from decimal import Decimal as _Decimal
from math import sqrt, cbrt, isqrt, exp, log, log2, log10, floor, ceil, factorial, comb, perm
from math import gcd, lcm, prod, hypot, radians, degrees, pi, e, sin, cos, tan, asin, acos, atan
ln = log

def _tidy(value, float=float):
    if isinstance(value, float) and not value.is_integer():
        return float(f"{value:.15g}")  # Without binary rounding noise: 0.1 + 0.2 is 0.3.
    return value

def _show(value, print=print):
    if value is not None:
        print(_tidy(value))

def _is_number(value, type=type, kinds=(int, float, _Decimal)):
    return type(value) in kinds

def _exact(apply, a, b, divides, type=type, int=int, float=float, repr=repr, abs=abs):
    if type(a) is int and type(b) is int:
        whole = divides and b and a % b == 0 and abs(a // b) > 2**53
        return a // b if whole else apply(a, b)
    if not (_is_number(a) and _is_number(b)) or (divides and not b):
        return apply(a, b)
    value = apply(*[_Decimal(repr(n)) if type(n) is float else n for n in (a, b)])
    return value if _Decimal in (type(a), type(b)) else float(value)
"""


def prepared(code: str, exact: bool) -> str:
    """Print the last expression inside the limits. Copied out, a small value can be a huge one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code, "program")
        if exact:
            tree = _Decimals(code).visit(tree)
        if tree.body and isinstance(last := tree.body[-1], ast.Expr):
            last.value = ast.Call(ast.Name("_show"), [last.value], [])
        return ast.unparse(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ProgramError(f"The program failed: SyntaxError: {shorten(str(error), 300)}") from None


class _Decimals(ast.NodeTransformer):
    """Send the four operations through `_exact`, and what is shown through `_tidy`."""

    _SIGNS: ClassVar = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}

    def __init__(self, code: str) -> None:
        self._code = code

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if not (sign := self._SIGNS.get(type(node.op))):
            return ast.BinOp(self.visit(node.left), node.op, self.visit(node.right))
        apply = ast.parse(f"lambda a, b: a {sign} b", mode="eval").body
        operands = map(self._operand, (node.left, node.right))
        return ast.Call(ast.Name("_exact"), [apply, *operands, ast.Constant(sign == "/")], [])

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if not isinstance(node.target, ast.Name):  # It would be worked out twice.
            return node
        value = self.visit_BinOp(ast.BinOp(node.target, node.op, node.value))
        # Anything else may change in place.
        is_number = ast.Call(ast.Name("_is_number"), [node.target], [])
        return ast.If(is_number, [ast.Assign([node.target], value, lineno=0)], [node])

    def visit_Call(self, node: ast.Call) -> ast.Call:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id in ("print", "str"):
            node.args = [arg if isinstance(arg, ast.Starred) else _tidied(arg) for arg in node.args]
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.FormattedValue:
        self.generic_visit(node)
        node.value = node.value if node.format_spec else _tidied(node.value)
        return node

    def _operand(self, node: ast.expr) -> ast.expr:
        """Keep the digits of a number that has more than a float can hold."""
        if isinstance(node, ast.Constant) and type(node.value) is float:
            written = ast.get_source_segment(self._code, node) or ""
            if 15 < len(written.replace(".", "").strip("0")) <= 28:
                return ast.Call(ast.Name("_Decimal"), [ast.Constant(written)], [])
        visited: ast.expr = self.visit(node)
        return visited


def _tidied(node: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("_tidy"), [node], [])
