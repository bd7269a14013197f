"""Show labels."""

from ice.cli._output import preview, say
from ice.teaching import Label, contradictions


def describe(label: Label) -> str:
    gave, expected = preview(label.result, 40), preview(label.expected, 40)
    verdict = (
        f"{gave} → {expected}" if label.verdict == "corrected" else f"{gave} is {label.verdict}"
    )
    return f"{preview(label.step, 40)}, call {label.call} of {preview(label.run[:8], 8)}: {verdict}"


def report_contradictions(labels: list[Label]) -> None:
    for earlier, later in contradictions(labels):
        say(
            "Two labels on the same inputs contradict each other. The later wins.\n"
            f"  earlier: {describe(earlier)}\n  later:   {describe(later)}"
        )
