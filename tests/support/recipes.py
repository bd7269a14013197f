import json
from pathlib import Path

from ice.recipe import recipe


def documents(**texts):
    lines = (json.dumps({"title": title, "text": text}) for title, text in texts.items())
    Path("docs.jsonl").write_text("\n".join(lines))
    return recipe.settings(search="docs:docs.jsonl")
