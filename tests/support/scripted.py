from ice.models import Completion, Scores, Usage
from ice.models._fake import FakeModel


class ScriptedModel(FakeModel):
    """Completes from `replies`, in order, and prefers the choices in `likes`, in order.

    Either may instead be a function of the prompt.
    """

    def __init__(self):
        self.replies = []
        self.likes = []
        self.prompts = []

    async def complete(self, prompt, **options):
        self.prompts.append(prompt)
        text = self.replies(prompt) if callable(self.replies) else self.replies.pop(0)
        return Completion(text, False, Usage("scripted", 10, 2, 0.0))

    async def score(self, prompt, choices, **options):
        self.prompts.append(prompt)
        likes = self.likes(prompt) if callable(self.likes) else self.likes
        ranks = [[*likes, choice.strip()].index(choice.strip()) for choice in choices]
        return Scores([0.1**rank for rank in ranks], "fake", None, Usage("scripted", 10, 1, 0.0))
