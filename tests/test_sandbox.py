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
        ("'a' * 10**6", "Memory|limit"),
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
