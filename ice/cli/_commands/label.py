"""`ice label`"""

from typing import Annotated

from typer import Argument, Option

from ice._values import is_whole
from ice.cli._flags import Json, RunReference, parse_result, with_settings
from ice.cli._labels import describe, report_contradictions
from ice.cli._output import print_json, say
from ice.errors import UsageError
from ice.store import Store
from ice.teaching import how_to_correct, label, label_fork, labels, row_inputs, unlabel


@with_settings("traces")
def command(
    run: RunReference,
    call: Annotated[
        int | None,
        Argument(metavar="CALL", help="A call's number, from `ice show RUN` [the whole run]."),
    ] = None,
    right: Annotated[bool, Option("--right", help="Its result was right.")] = False,
    wrong: Annotated[bool, Option("--wrong", help="Its result was wrong.")] = False,
    choose: Annotated[
        str | None, Option(metavar="CHOICE", help="What a classify should have chosen.")
    ] = None,
    result: Annotated[
        str | None,
        Option(metavar="JSON", help="What it should have returned; - reads standard input."),
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Remove its label.")] = False,
    json: Json = False,
) -> None:
    """Say what a call should have given. A fork, named alone, labels the call that it changed."""
    given = right + wrong + remove + (choose is not None) + (result is not None)
    if given > 1:
        raise UsageError("Give only one of --right, --wrong, --choose, --result and --remove.")
    number = 1 if call is None else call
    with Store() as store:
        before = labels(store)
        if remove:
            made = unlabel(store, run, number)
        elif call is None and not given:
            made = label_fork(store, run)
        elif result is not None:
            try:
                value = parse_result(result)
            except UsageError:
                cure = how_to_correct(store, run, number, None if result == "-" else result)
                raise UsageError(
                    f"--result is not JSON, where text has its own quotes.\n{cure}"
                ) from None
            made = label(store, run, number, result=value)
        elif given:
            made = label(store, run, number, right=right if choose is None else None, choose=choose)
        else:
            cure = how_to_correct(store, run, number)
            raise UsageError(f"Give one verdict: --right, --wrong, or the right result.\n{cure}")
    if json:
        print_json(made)
    else:
        print(f"{'Removed' if remove else 'Labelled'} {describe(made)}")
    if not remove:
        report_contradictions([*(each for each in before if each.key == made.key), made][-2:])
        if not is_whole(row_inputs(made)):
            say("Its inputs were not stored whole, so `ice tune` cannot learn from it.")
