"""Give a run all of an evaluation's scores."""

from collections.abc import Mapping, Sequence

from ice import settings
from ice._async import in_daemon_thread
from ice._values import Plain
from ice.evals._answers import is_declined
from ice.evals._attempt import describe
from ice.evals._scorers import Mark, Scorer
from ice.store import Call, Marks, Run, Store, Writer

SCORER_FAILED = "The scorer failed"


async def mark_run(
    scorers: Sequence[Scorer],
    run: Run,
    row: Mapping[str, Plain],
    error: str | None = None,
    calls: Sequence[Call] = (),
) -> Marks:
    """Score a run, which ended with `error` if it failed. A scorer that fails gives zero."""
    marks = Marks(error=error, declined=is_declined(run.result))
    for scorer in scorers:
        try:
            # A step may have been right, although a later one failed.
            fair = error is None or scorer.needs_calls
            mark = await scorer.mark(run, row, calls) if fair else Mark(0.0)
        except Exception as raised:
            failure = f"{SCORER_FAILED}: {describe(raised)}"
            mark, marks.error = Mark(0.0), marks.error or failure
        marks.scores[scorer.name] = mark.score
        if mark.judged:
            marks.judged[scorer.name] = mark.judged
    if scorers:
        main = scorers[0]
        marks.expected = main.expected(row, run.args)
        if error is None and main.scoring.field and not main.needs_calls:
            marks.declined |= is_declined(main.value(run))
    return marks


async def calls_for(scorers: Sequence[Scorer], run: Run) -> list[Call]:
    """Return the calls of a run that is being stored, if any of the scorers needs them."""
    if not any(scorer.needs_calls for scorer in scorers):
        return []
    folder = settings.current().traces
    await Writer.of(folder).write(lambda _: None)  # It follows the calls.

    def read() -> list[Call]:
        with Store(folder) as store:
            return list(store.calls(run.id))

    return await in_daemon_thread(read)
