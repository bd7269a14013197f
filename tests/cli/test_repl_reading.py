import pytest
from hypothesis import given, strategies as st

from ice.cli._repl._reading import read, read_command

BOUND = {"x", "items", "math", "f"}

PROSE = """\
Where am I?
what is love
what is 2 + 2
what is x
What is sqrt(2^8)?
yes or no
not now
hi, there
Note: this
hello!
thanks.
well...
If so
For example
Import duties are high
explain x
x?
I'm here
it's Bob's turn
Translate "bonjour"
tell me about x
list three colours
sum 3 and 4
costs $5
so sad :(
if it rains should I go
for how long did Rome last
for people in Spain is it late
import duties in the UK are high
class sizes in Finland
with whom did he go
form a sentence
return the book tomorrow
(just wondering) how are you
f(x) = x^2, find the derivative please
x = 3, so what is x squared?
Node.js vs Deno
Summarise [1, 2, 3] for me
Is C# any good
今天天气怎么样
Summarise:\\nThe cat sat on the mat.
Fix this code\\nx = 1"""

CODE = """\
Import os
If x > 3:
len items
2 * math.pi
hello
x is None
y is None
x in items
itme in items
x, y
not x
int, str
n: int
y = 3.
"Where am I?"
print("why?")  # really?
x = 1  # a comment with words.
await f(1)
import os
print(1))
prnt("hi")
print "hi"
print x
x = = 3
x = 5 y
y = "abc
print("why?
x +* 2
1 +
math.
f(a b)
[1, 2 3]
{"a": b c}
improt os
form os import path
from os improt path
import numpy as
awiat f(1)
def g(a) return a
def g(a)
for i in range(3)
for i in range(3) print(i)
for item in items
if x > 3
if x = 3:
while True
class Dog
def g():\\n    return 1\\n
# a note\\n
x = 1\\nthis is wrong"""

UNFINISHED = """\
f(1,
y = [
y = '''Is it?
y = '''\\nWhat is it?
def g():
def g():\\n    return 1
@tool
@tool\\nasync def g():
if x: pass
try:\\n    pass\\n
# Is this a comment?
x = 1\\n# more
x = 1 + \\"""


@pytest.mark.parametrize(
    ("expected", "inputs"), [("prose", PROSE), ("code", CODE), ("unfinished", UNFINISHED)]
)
def test_readings(expected, inputs):
    texts = [line.replace("\\n", "\n") for line in inputs.splitlines()]
    assert {text: read(text, BOUND) for text in texts} == dict.fromkeys(texts, expected)


def test_commands():
    assert read_command("/ask Why?\nReally?") == ("ask", "Why?\nReally?")
    assert read_command("f(1,\n/break") == ("break", "")
    assert read_command("/usr/bin is what?") is read_command("x = (4\n/ 2)") is None


@given(st.text() | st.text("ab1 \n\t'\"([{)]}#:=.,?\\"))
def test_any_text_has_a_reading(text):
    assert read(text, BOUND) in ("prose", "code", "unfinished")
