import inspect

import pytest

import ice
from tests.surface import GENERATED, public_modules


@pytest.mark.parametrize("path", GENERATED, ids=lambda path: path.name)
def test_the_surface_is_as_pinned(path):
    """If the change only adds, renew the file with `./run -m tests.surface`."""
    assert GENERATED[path]().splitlines() == path.read_text(encoding="utf-8").splitlines()


def test_no_submodule_hides_a_name_that_its_package_exports():
    exported = [getattr(module, name) for module in public_modules() for name in module.__all__]
    assert exported
    assert not any(map(inspect.ismodule, exported))


def test_the_top_level_holds_only_the_version():
    own = [name for name, value in vars(ice).items() if not inspect.ismodule(value)]
    assert [name for name in own if not name.startswith("__")] == []
    assert ice.__version__
