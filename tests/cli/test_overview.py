import pytest

from ice.cli import main
from ice.cli._app import build_app


def test_help_lists_every_command_with_its_summary(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    shown = " ".join(capsys.readouterr().out.split())
    assert "Ask: ask " in shown
    for command in build_app().registered_commands:
        assert f" {command.name} {command.callback.__doc__.splitlines()[0]}" in shown
