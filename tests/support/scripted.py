import json

from ice._models import Completion, Scores, ToolCall, Usage
from ice._models._fake import FakeModel


class ScriptedModel(FakeModel):
    """Completes from `replies`, in order, and prefers the choices in `likes`, in order.

    Either may instead be a function of the prompt; for `chat`, that is the messages' text, a line
    each. A reply to `chat` may also be a list of `ToolCall`s, or data to send as JSON.
    """

    def __init__(self):
        self.replies = []
        self.likes = []
        self.prompts = []
        self.chats = []

    async def complete(self, prompt, **options):
        self.prompts.append(prompt)
        text = self.replies(prompt) if callable(self.replies) else self.replies.pop(0)
        return Completion(text, False, Usage("scripted", 10, 2, 0.0))

    async def score(self, prompt, choices, **options):
        self.prompts.append(prompt)
        likes = self.likes(prompt) if callable(self.likes) else self.likes
        ranks = [[*likes, choice.strip()].index(choice.strip()) for choice in choices]
        return Scores([0.1**rank for rank in ranks], "fake", None, Usage("scripted", 10, 1, 0.0))

    async def chat(self, request):
        self.chats.append(request)
        prompt = "\n".join(str(message.get("content") or "") for message in request.messages)
        reply = (await self.complete(prompt)).text
        usage = Usage("scripted", 10, 2, 0.0)
        if isinstance(reply, list) and reply and isinstance(reply[0], ToolCall):
            return Completion("", False, usage, reply)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        if request.on_text:
            for start in range(0, len(text), 4):
                request.on_text(text[start : start + 4])
        return Completion(text, False, usage)
