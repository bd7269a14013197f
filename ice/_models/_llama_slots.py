"""Give each request a slot of the embedded model that has already read as much of it as can be.

The engine compares a prompt with what the slot really holds, so what is noted here is only a
guide: a wrong note costs time, and never changes an answer.
"""

import asyncio
import collections
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from ice import settings
from ice._models._exact import Tokens, shared_length
from ice._models._llama_prefixes import Prefixes
from ice._models._llama_tokens import Send
from ice.errors import ModelError

SLOTS = 8
SHARED_TOKENS = 12288
"""What all the slots together can hold."""

# On a CPU, tokens that are read in a batch with other requests' tokens are compared with all that
# those requests hold. Past this many, that costs more than writing together saves.
_READ_ALONE = 96
_WORTH_RESTORING = 16
_WORTH_SAVING = 48
# A process saves its first few prompts in case a later one starts the same. After that it saves
# only what it has seen twice, or an evaluation would write every passage that it reads.
_SAVED_ON_TRUST = 8
_REMEMBERED_PROMPTS = 64


@dataclass(eq=False)
class Slot:
    id: int
    tokens: Tokens = ()
    size: int = 0
    """The most tokens that it holds, or may come to while it is busy."""
    alone: bool = False


class Slots:
    def __init__(self, send: Send, prefixes: Prefixes | None, *, on_cpu: bool) -> None:
        self._send, self._prefixes, self._on_cpu = send, prefixes, on_cpu
        self._all = [Slot(number) for number in range(SLOTS)]
        self._idle = list(self._all)  # The least recently used comes first.
        self._queue, self._saving = asyncio.Lock(), asyncio.Lock()
        self._freed = asyncio.Event()
        self._recent: collections.deque[Tokens] = collections.deque(maxlen=_REMEMBERED_PROMPTS)
        self._saved = 0
        self.crowded = False
        """Whether the latest request found another in hand."""

    @contextlib.asynccontextmanager
    async def hold(self, tokens: Tokens, size: int) -> AsyncIterator[Slot]:
        """Hold a slot for a prompt of `tokens` that may grow to `size`."""
        repeated = max((shared_length(tokens, seen) for seen in self._recent), default=0)
        self._recent.append(tokens)
        alone = self._on_cpu and len(tokens) - repeated > _READ_ALONE
        async with self._queue:
            waited = False
            while not self._admits(size, alone):
                waited = True
                self._freed.clear()
                await self._freed.wait()
            slot = self._nearest(tokens)
            self.crowded = waited or len(self._idle) < SLOTS
            self._idle.remove(slot)
            slot.size, slot.alone = size, alone
        try:
            await self._make_room()
            if self._prefixes:
                await self._catch_up(self._prefixes, slot, tokens, repeated)
            yield slot
        finally:
            self._idle.append(slot)
            self._freed.set()

    def _admits(self, size: int, alone: bool) -> bool:
        busy = [slot for slot in self._all if slot not in self._idle]
        if busy and (alone or busy[0].alone):
            return False
        return len(busy) < SLOTS and size + sum(slot.size for slot in busy) <= SHARED_TOKENS

    def _nearest(self, tokens: Tokens) -> Slot:
        slot = max(self._idle, key=lambda slot: shared_length(slot.tokens, tokens))
        shared = shared_length(slot.tokens, tokens)
        # A template's header in common is no reason to give up another step's examples.
        return slot if shared >= min(_WORTH_SAVING, len(slot.tokens) / 2) else self._idle[0]

    async def _make_room(self) -> None:
        while sum(slot.size for slot in self._all) > SHARED_TOKENS:
            if not (oldest := next((slot for slot in self._idle if slot.size), None)):
                return
            oldest.tokens, oldest.size = (), 0
            await self._send(f"/slots/{oldest.id}?action=erase", {})

    async def _catch_up(
        self, prefixes: Prefixes, slot: Slot, tokens: Tokens, repeated: int
    ) -> None:
        """Start from the nearest prefix on disk, and save this one if it may come again."""
        if self._worth_saving(prefixes, tokens, repeated):
            # One at a time, so that rows that start together wait for one reading of their prefix.
            async with self._saving:
                await self._restore(prefixes, slot, tokens)
                if start := self._worth_saving(prefixes, tokens, repeated):
                    await self._save(prefixes, slot, start)
        else:
            await self._restore(prefixes, slot, tokens)

    def _worth_saving(self, prefixes: Prefixes, tokens: Tokens, repeated: int) -> Tokens:
        now = settings.current()
        if not (now.trace or now.cache):  # The user wants nothing kept.
            return ()
        _, on_disk = prefixes.nearest(tokens)
        if repeated - on_disk >= _WORTH_SAVING:
            return tokens[: min(repeated, len(tokens) - 1)]
        trusted = self._saved < _SAVED_ON_TRUST and repeated < _WORTH_SAVING
        return tokens[:-1] if trusted and len(tokens) - on_disk >= _WORTH_SAVING else ()

    async def _restore(self, prefixes: Prefixes, slot: Slot, tokens: Tokens) -> None:
        held = shared_length(slot.tokens, tokens)
        prefix, shared = prefixes.nearest(tokens)
        if prefix and shared - held >= _WORTH_RESTORING and prefixes.use(prefix):
            slot.tokens, slot.size = (), max(slot.size, len(prefix.tokens))
            await self._make_room()
            with contextlib.suppress(ModelError):  # It may have just been deleted, or not fit.
                request = {"filename": prefix.state.name}
                await self._send(f"/slots/{slot.id}?action=restore", request)
                slot.tokens = prefix.tokens

    async def _save(self, prefixes: Prefixes, slot: Slot, tokens: Tokens) -> None:
        self._saved += 1
        if slot.tokens != tokens:
            await self._send("/completion", {"prompt": tokens, "n_predict": 1, "id_slot": slot.id})
            slot.tokens = tokens
        if state := prefixes.new_state():
            try:
                reply = await self._send(f"/slots/{slot.id}?action=save", {"filename": state.name})
            except ModelError:
                reply = {}
            if reply.get("n_written") and reply["n_saved"] >= len(tokens):
                prefixes.keep(state, tokens)
            else:
                state.unlink(missing_ok=True)
