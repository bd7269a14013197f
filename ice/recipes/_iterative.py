"""Choose an action, run it, keep the finding, and choose again until the findings are enough."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fvalues import F

from ice.errors import SearchError, UsageError
from ice.recipe import recipe
from ice.recipes._actions import ACTIONS, Action, attempt, on_offer
from ice.recipes._answer import UNKNOWN, checked, within
from ice.recipes._findings import Finding, answer_from_findings, same_question, sources_of
from ice.recipes._linking import link_passages
from ice.recipes._route import in_turn
from ice.recipes._search import search
from ice.trace import notice

FINISH = "finish"
WHOLE = "the whole question"

WORKED = {
    "In which country was the author of Pippi Longstocking born?": [
        Finding("Who wrote Pippi Longstocking?", "Astrid Lindgren", "search"),
        Finding("In which country was Astrid Lindgren born?", "Sweden", "search"),
    ],
    "What is the square root of the height in metres of the Shard?": [
        Finding("How many metres high is the Shard?", "310", "search"),
        Finding("What is sqrt(310)?", "17.6", "computation"),
    ],
    "Who painted The Night Watch?": [Finding(WHOLE, "Rembrandt", "search")],
    "A van holds 9 crates. How many crates do 4 vans hold?": [Finding(WHOLE, "36", "computation")],
    "Which opened first, the Prado or the Louvre?": [
        Finding("When did the Prado open?", "1819", "search"),
        Finding("When did the Louvre open?", "1793", "search"),
    ],
    "Owls hunt at night. Would an owl hunt well at noon?": [Finding(WHOLE, "no", "reasoning")],
    "The film Roma was directed by a man who was born in which city?": [
        Finding("Who directed the film Roma?", "Alfonso Cuarón", "search"),
        Finding("In which city was Alfonso Cuarón born?", "Mexico City", "search"),
    ],
}


def render_progress(question: str, findings: Sequence[Finding]) -> str:
    steps = F("").join(
        F(f"Action: {each.action}\nAsk: {each.question}\nFound: {each.answer}\n")
        for each in findings
    )
    return F(f"Question: {question}\n{steps}Action:")


def planning_prompt(question: str, findings: Sequence[Finding], actions: Sequence[Action]) -> str:
    """Describe the actions, show each as a first step, then show whole plans that use them."""
    menu = "\n".join(f"{action.name}: {action.description}" for action in actions)
    firsts = in_turn([replace(action, examples=action.examples[:4]) for action in actions])
    examples = [f"Question: {text}\nAction: {action.name}\nAsk: {WHOLE}" for text, action in firsts]
    for text, steps in WORKED.items():
        if {step.action for step in steps} <= {action.name for action in actions}:
            examples.append(f"{render_progress(text, steps)} {FINISH}")
    shown, progress = "\n\n".join(examples), render_progress(question, findings)
    return F(
        f"Work towards each answer, one simple step at a time.\n{menu}\n{FINISH}: the findings are enough\n\n{shown}\n\n{progress}"
    )


async def choose_step(
    question: str, findings: Sequence[Finding], actions: Sequence[Action]
) -> tuple[str, str] | None:
    """Return the next action's name and what to ask it, or None to finish."""
    prompt = planning_prompt(question, findings, actions)
    names = [action.name for action in actions] + ([FINISH] if findings else [])
    probabilities, _ = await recipe.agent().classify(
        prompt=prompt, choices=[f" {name}" for name in names]
    )
    if (name := probabilities.best[1:]) == FINISH:
        return None
    ask = await recipe.agent().complete(
        prompt=F(f"{prompt} {name}\nAsk:"), stop="\n", max_tokens=64
    )
    return name, question if not ask or same_question(ask, WHOLE) else ask


async def iterative(
    question: str,
    actions: Sequence[Action] = ACTIONS,
    max_steps: int = 5,
    document: Path | None = None,
    debate: bool = False,
) -> str:
    """Answer a question that takes several searches, computations or other steps."""
    question, actions = checked(question), await on_offer(actions, document, debate)
    recipes = {action.name: action.recipe for action in actions}
    if FINISH in recipes:
        raise UsageError(f"{FINISH!r} is the choice that ends the steps. Rename that action.")

    findings: list[Finding] = []
    for _ in range(within("max_steps", max_steps, 1, 100)):
        if not (step := await choose_step(question, findings, actions)):
            break
        name, ask = step
        if any(done.action == name and same_question(done.question, ask) for done in findings):
            break
        findings.append(Finding(ask, await attempt(name, recipes[name], ask), name))
        notice(f"Step {len(findings)}, {name}: {ask} → {findings[-1].answer}")

    found = [finding for finding in findings if finding.answer != UNKNOWN]
    # If the trail ends in a search, its passages may say more than the phrases read from them.
    searching = recipes[(found or findings)[-1].action] is search
    try:
        passages = await link_passages(question, sources_of(found)) if searching else []
    except SearchError as error:
        if error.fatal or not found:
            raise
        notice(f"No further passages: {error}")
        passages = []
    return await answer_from_findings(question, found, passages)


recipe.main(iterative)
