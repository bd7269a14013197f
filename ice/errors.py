"""Expected failures. Each message says what happened, to what, and what to do next."""

__all__ = [
    "BudgetError",
    "IceError",
    "ModelError",
    "ProgramError",
    "SearchError",
    "StoreError",
    "UsageError",
    "is_fatal",
]


class IceError(Exception):
    """A failure that the command line shows as a message, with no traceback.

    `fatal` means that other questions would fail the same way, as with a bad key: a batch
    should stop, and a recipe should not try something else.
    """

    def __init__(self, message: str, *, fatal: bool = False) -> None:
        super().__init__(message)
        self.fatal = fatal


class UsageError(IceError, ValueError):
    """An argument or a setting is wrong."""


class ModelError(IceError):
    """A model could not be loaded, reached or understood."""


class BudgetError(IceError):
    """A limit on calls, tokens or cost has been reached. It is always fatal."""


class SearchError(IceError):
    """A search could not be made. Finding nothing is not an error."""


class ProgramError(IceError):
    """A program in the sandbox raised, or passed a limit."""


class StoreError(IceError):
    """The store could not be opened or written."""


def needs_extra(feature: str, extra: str) -> str:
    """Say how to install an extra. A bare name would send pip to an index, which lacks ours."""
    return (
        f'{feature} needs the {extra} extra. In a checkout, run `pip install ".[{extra}]"`; or'
        f' with the git URL, `pip install "ice-recipes[{extra}] @ git+URL"`.'
    )


def leaves(error: BaseException) -> list[BaseException]:
    """Return the failures within exception groups, however they nest, or else this one."""
    if isinstance(error, BaseExceptionGroup):
        return [leaf for each in error.exceptions for leaf in leaves(each)]
    return [error]


def is_fatal(error: BaseException) -> bool:
    """Say whether trying something else would be futile, as after a bad key or a spent budget."""
    return any(isinstance(leaf, IceError) and leaf.fatal for leaf in leaves(error))
