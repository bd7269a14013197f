from pathlib import Path

import pytest

from ice.errors import ProgramError
from ice.sandbox import run_program


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("sqrt(2**8)", "16.0"),
        ("0.1 + 0.2", "0.3"),
        ("2**100", str(2**100)),
        ("2.0**53", "9007199254740992.0"),
        ("x = 3\nprint(x)\nx + 1", "3\n4"),
        ("print(1); 2  # Two", "1\n2"),
        ("x = 1", ""),
        ("float = 0.1 + 0.2\nfloat", "0.3"),
        ("import re\nre.findall('\\d', 'a1')", "['1']"),
        ("statistics.mean([1, 2])", "1.5"),
    ],
)
async def test_a_program_gives_its_output(code, output):
    assert await run_program(code) == output


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True: pass", "Timeout"),
        ("'a' * 10**10", "Memory"),
        ("'a' * 10_001", "print 10,000 bytes"),
        ("['a' * 10**7] * 10**4", "128 MB"),
        ("(" * 1000, "SyntaxError"),
        ("1 / 0", "ZeroDivision"),
        ("1 +", "failed"),
        ("import subprocess", "subprocess"),
    ],
)
async def test_faults_and_limits_are_errors(code, cause):
    with pytest.raises(ProgramError, match=cause):
        await run_program(code)


async def test_a_program_cannot_reach_files(tmp_path):
    with pytest.raises(ProgramError):
        await run_program(f"open({str(tmp_path / 'made')!r}, 'w').write('x')")
    assert not Path("made").exists()


def test_a_script_that_ends_with_a_program_exits_cleanly(ice):
    script = "import asyncio, ice.sandbox; asyncio.run(ice.sandbox.run_program('1 + 1'))"
    children = [ice.start("-c", script) for _ in range(12)]
    assert [child.wait() for child in children] == [0] * 12
