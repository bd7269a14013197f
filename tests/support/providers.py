"""Stand-ins for the providers' servers. Each refuses what the real one is reported to refuse.

The shapes of replies follow the types in OpenAI's and Anthropic's SDKs and in Ollama's source.

The model behind them continues a word that the prompt repeats, as a small real one does. Offered
choices, it gives 0.8 to that word, and shares the rest among the others.
"""

import itertools
import json
import math
import random
import re
import zlib
from collections import Counter

from ice._models._fake_values import make_up

KEY = "sk-made-up-0123456789abcdefghij"


def favourite(prompt):
    """The commonest item of a list such as `Say it: red, red, red,`."""
    items = re.findall(r"([^,:\"\n]+),", prompt) or re.findall(r'"(\w+)"\n', prompt)
    return Counter(map(str.strip, items)).most_common(1)[0][0] if items else "Hello there"


def replies(system, prompt):
    """What the model may say, with probabilities."""
    best = favourite(prompt)
    if listed := re.search("exactly one of: (.*)", system):
        names = listed[1].split(", ")
        return {name: 0.8 if name == best else 0.2 / (len(names) - 1) for name in names}
    if "one of these" not in system:
        lead_in = prompt.rpartition("\n")[2] if prompt.endswith('"') else ""
        return {f'{lead_in}{best}" and so on' if lead_in else f"{best}, {best}, {best}": 1}
    lines = system.splitlines()[1:]
    pairs = [line.split(". ", 1) if "label" in system else (line, line) for line in lines]
    return {say: 0.8 if name == best else 0.2 / (len(pairs) - 1) for say, name in pairs}


def tokens(text):
    return re.findall(r"\s*(?:[^\W\d]{1,4}|\S)", text)


def refusal(message, param=None, status=400, **more):
    return status, {"error": {"message": message, "param": param, **more}}


def events(*data):
    lines = [item if isinstance(item, str) else json.dumps(item) for item in data]
    body = "".join(f"data: {line}\n\n" for line in lines).encode()
    return 200, body, {"Content-Type": "text/event-stream"}


class Compatible:
    """A server with OpenAI's protocol, and no opinions."""

    model = "openai:some-model"
    variables = ("OPENAI_BASE_URL", "OPENAI_API_KEY")
    path = "/v1"
    owner = "someone"
    method = "top_logprobs"
    limit_names = ("max_tokens", "max_completion_tokens")

    def attach(self, server, monkeypatch):
        server.respond = self
        monkeypatch.setenv("ICE_MODEL", self.model)
        monkeypatch.setenv(self.variables[0], server.url + self.path)
        monkeypatch.setenv(self.variables[1], KEY)
        return self

    def __call__(self, request):
        if KEY not in request.headers.get("authorization", "") + request.headers.get(
            "x-api-key", ""
        ):
            return refusal("Incorrect API key provided.", status=401, code="invalid_api_key")
        if request.method == "GET":
            if request.path == "/api/tags":
                return 404, b"Not Found"
            return 200, {"data": [{"id": "some-model", "owned_by": self.owner}]}
        body = request.json
        if body["model"] == "missing":
            return refusal("The model `missing` does not exist.", status=404)
        route = getattr(self, request.path.removeprefix("/v1").strip("/").replace("/", "_"), None)
        return self.refuse(body) or route(body) if route else (404, b"Not Found")

    def refuse(self, body):
        return None

    def refuse_turns(self, messages):
        """As Qwen's and Gemma's chat templates do."""
        roles = " ".join(message["role"] for message in messages)
        if not re.fullmatch(r"(system )?user( assistant(( tool)+( user)?| user))*", roles):
            return refusal(f"Jinja Exception: the roles cannot be {roles}.", status=500)
        return None

    def with_reasoning(self, message, deltas):
        """Add to a turn that calls a tool."""

    def thinking(self, body):
        return ""

    def gives_logprobs(self, body):
        return body.get("logprobs")

    def say(self, system, prompt, body, schema, limit):
        """Return the reply's tokens, each with its alternatives, and whether it was cut."""
        generator = random.Random(body.get("seed"))
        options = {json.dumps(make_up(schema, generator)): 1} if schema else replies(system, prompt)
        # Ten seeds in a row cover the distribution evenly, so that no test rests on luck.
        point, sums = (body.get("seed", 0) % 10 + 0.5) / 10, itertools.accumulate(options.values())
        text = next(text for text, total in zip(options, sums, strict=True) if total >= point)
        written = [(token, {token: 1}) for token in tokens(self.thinking(body))]
        for index, token in enumerate(path := tokens(text)):
            odds = Counter()
            for option, probability in options.items():
                if (other := [*tokens(option), ""])[:index] == path[:index]:
                    odds[other[index]] += probability
            written.append((token, {key: p / odds.total() for key, p in odds.most_common()}))
        return written[:limit], len(written) > limit

    def chat_completions(self, body):
        messages = body["messages"]
        limit = next((body[name] for name in self.limit_names if name in body), 10**6)
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        if schema and schema.get("type") != "object":
            return refusal("The schema must be an object.", "response_format")
        if refused := self.refuse_turns(messages):
            return refused
        written, cut = self.say(
            messages[0]["content"], messages[-1]["content"], body, schema, limit
        )
        message = {"role": "assistant", "content": "".join(token for token, _ in written)}
        deltas = [{"content": token} for token, _ in written]
        if body.get("tools") and messages[-1]["role"] != "tool":
            function = {"name": body["tools"][0]["function"]["name"], "arguments": '{"n": 3}'}
            message = {"content": None, "tool_calls": [{"id": "call_1", "function": function}]}
            deltas = [
                {
                    "tool_calls": [
                        {"index": 0, "id": "call_1", "function": function | {"arguments": '{"n"'}}
                    ]
                },
                {"tool_calls": [{"index": 0, "function": {"arguments": ": 3}"}}]},
            ]
            self.with_reasoning(message, deltas)
        ending = {"finish_reason": "length" if cut else "stop"}
        totals = {
            "model": body["model"],
            "usage": {"prompt_tokens": 100, "completion_tokens": len(written)},
        }
        if body.get("stream"):
            chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
            return events(*chunks, {"choices": [ending]}, {"choices": [], **totals}, "[DONE]")
        logprobs = None
        if self.gives_logprobs(body):
            logprobs = {"content": [position(*each, body["top_logprobs"]) for each in written]}
        return 200, {"choices": [{"message": message, "logprobs": logprobs, **ending}], **totals}

    def embeddings(self, body):
        data = [
            {"index": n, "embedding": [len(text), 3, 4]} for n, text in enumerate(body["input"])
        ]
        return 200, {"data": data[::-1], "usage": {"prompt_tokens": 7}}


def calls_in(body):
    return [call for message in body.get("messages", ()) for call in message.get("tool_calls", ())]


def position(token, odds, count):
    top = [{"token": key, "logprob": math.log(p), "bytes": None} for key, p in odds.items()]
    return {"token": token, "logprob": math.log(odds[token]), "top_logprobs": top[:count]}


class OpenAI(Compatible):
    model = "openai:gpt-6-luna"

    def refuse(self, body):
        thinks = body.get("reasoning_effort") != "none"
        for name in ("max_tokens", "stop", "n", *(("logprobs", "temperature") if thinks else ())):
            if name in body:
                said = f"Unsupported parameter: '{name}' is not supported with this model."
                return refusal(said, name, code="unsupported_parameter")
        if body.get("top_logprobs", 0) > 5:
            return refusal("Invalid value: must be less than or equal to 5.", "top_logprobs")
        if body.get("max_completion_tokens") == 1:
            return refusal("Could not finish the message because max_tokens was reached.")
        return None


class Azure(OpenAI):
    """OpenAI under a name that tells nothing, so every limit must be learnt."""

    model = "openai:my-deployment"


class AlwaysReasoning(OpenAI):
    model = "openai:gpt-6-astra"
    method = "sampled"

    def refuse(self, body):
        if body.get("reasoning_effort") == "none":
            return refusal("Unsupported value: 'none'.", "reasoning_effort")
        if "tools" in body:
            said = "Function tools with reasoning_effort are not supported in /v1/chat/completions."
            return refusal(said, "reasoning_effort")
        return super().refuse(body)

    def chat_completions(self, body):
        if body["max_completion_tokens"] > 600:
            return super().chat_completions(body)
        usage = {"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 9}}
        choice = {"message": {"content": ""}, "finish_reason": "length"}
        if body.get("stream"):
            return events({"choices": [choice], "usage": usage})
        return 200, {"choices": [choice], "usage": usage}


class NeverReasoning(Compatible):
    def refuse(self, body):
        if "reasoning_effort" in body:
            return refusal("Unrecognized request argument supplied: reasoning_effort")
        return None


class ThinksAloud(Compatible):
    def thinking(self, body):
        return "<think>" + "Is it blue, or red? " * 5 + "</think>"


class Gemini(Compatible):
    method = "sampled"
    signature = {"google": {"thought_signature": "EjQKMgEM"}}  # noqa: RUF012

    def refuse(self, body):
        if "logprobs" in body:
            return 400, [refusal('Invalid JSON payload received. Unknown name "logprobs"')[1]]
        if any(call.get("extra_content") != self.signature for call in calls_in(body)):
            return 400, [refusal("Function call is missing a thought_signature.")[1]]
        return None

    def with_reasoning(self, message, deltas):
        message["tool_calls"][0]["extra_content"] = self.signature
        deltas[:] = [{"tool_calls": message["tool_calls"]}]  # Whole, and with no index.


class DeepSeek(Compatible):
    def refuse(self, body):
        turns = [message for message in body["messages"] if message.get("tool_calls")]
        if any(turn.get("reasoning_content") != "I should count." for turn in turns):
            return refusal("The `reasoning_content` must be passed back to the API.")
        return None

    def with_reasoning(self, message, deltas):
        message["reasoning_content"] = "I should count."
        deltas[:0] = [{"reasoning_content": "I should"}, {"reasoning_content": " count."}]


class Ollama(ThinksAloud):
    """Behind a proxy that passes on only OpenAI's routes."""

    model = "ollama:qwen3:4b"
    variables = ("OLLAMA_BASE_URL", "OLLAMA_API_KEY")
    path = ""
    limit_names = ("max_tokens",)

    def thinking(self, body):
        return "" if body.get("reasoning_effort") == "none" else super().thinking(body)


class OllamaCloud(Ollama):
    method = "sampled"

    def gives_logprobs(self, body):
        return False


class OpenRouter(Compatible):
    model = "openrouter:maker/some-model"
    variables = ("OPENROUTER_BASE_URL", "OPENROUTER_API_KEY")
    thought = {"type": "reasoning.text", "index": 0, "text": "Count them.", "signature": "c2ln"}  # noqa: RUF012

    def gives_logprobs(self, body):
        return body.get("logprobs") and body.get("provider", {}).get("require_parameters")

    def refuse(self, body):
        turns = [message for message in body["messages"] if message.get("tool_calls")]
        if any(turn.get("reasoning_details") != [self.thought] for turn in turns):
            return refusal("Provider returned error", metadata={"raw": "Invalid signature."})
        return None

    def with_reasoning(self, message, deltas):
        message["reasoning_details"] = [self.thought]
        pieces = [{"text": "Count"}, {"text": " them."}, {"signature": "c2ln"}]
        start = {"type": "reasoning.text", "index": 0}
        deltas[:0] = [{"reasoning_details": [start | piece]} for piece in pieces]


class Vllm(Compatible):
    """Reached as `openai:`, so it has to be recognised."""

    owner = "vllm"
    method = "exact"

    def __init__(self):
        self._texts = {0: "<bos>"}

    def refuse(self, body):
        if max(body.get("top_logprobs", 0), body.get("prompt_logprobs", 0)) > 20:
            return refusal("Requested logprobs, which is greater than max allowed: 20")
        return None

    def tokenize(self, body):
        text = body["prompt"] if "prompt" in body else body["messages"][-1]["content"]
        start = [0] * body.get("add_special_tokens", True)
        return 200, {"tokens": [*start, *map(self._id, tokens(text))]}

    def completions(self, body):
        prompt = body["prompt"]
        if isinstance(prompt, str):
            ending = '" and so on' if prompt.endswith('"') else f", {favourite(prompt)}, and so on"
            path, limit = tokens(f" {favourite(prompt)}{ending}"), body["max_tokens"]
            cut = "length" if len(path) > limit else "stop"
            usage = {"prompt_tokens": 100, "completion_tokens": len(path[:limit])}
            return 200, {
                "choices": [{"text": "".join(path[:limit]), "finish_reason": cut}],
                "usage": usage,
            }
        scored = [None, *(self._after(prompt[:n], prompt[n]) for n in range(1, len(prompt)))]
        return 200, {"choices": [{"text": "", "prompt_logprobs": scored}]}

    def _after(self, context, actual):
        text = "".join(self._texts[token] for token in context)
        path, done = tokens(f" {favourite(text)},"), tokens(text.rpartition(",")[2])
        likely = path[len(done)] if path[: len(done)] == done else ","
        odds = {actual: 0.001, self._id(likely): 0.9}
        return {
            n: {"logprob": math.log(p), "decoded_token": self._texts[n]} for n, p in odds.items()
        }

    def _id(self, text):
        self._texts[number := zlib.crc32(text.encode())] = text
        return number


class NamedVllm(Vllm):
    model = "vllm:some-model"
    variables = ("VLLM_BASE_URL", "VLLM_API_KEY")
    path = ""


class Anthropic(Compatible):
    model = "anthropic:claude-haiku-5-5"
    variables = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")
    path = ""
    method = "sampled"
    thought = {"type": "thinking", "thinking": "Count them.", "signature": "c2ln"}  # noqa: RUF012

    def __init__(self):
        self._seeds = iter(range(10**9))  # It takes no seed, but a test must not flake.

    def refuse(self, body):
        known = {"model", "messages", "max_tokens", "system", "stop_sequences", "stream", "tools"}
        if extra := body.keys() - known - {"output_config", "thinking"}:
            return refusal(f"{min(extra)}: Extra inputs are not permitted")
        roles = [message["role"] for message in body["messages"]]
        if "max_tokens" not in body or roles[-1] != "user" or {*roles} - {"user", "assistant"}:
            return refusal("The conversation must end with a user message.")
        if not all(map(str.strip, body.get("stop_sequences", ()))):
            return refusal("Each stop sequence must contain non-whitespace.")
        turns = [message["content"] for message in body["messages"]]
        if any(turn[-1]["type"] == "tool_use" and turn[0] != self.thought for turn in turns):
            return refusal("Expected a signed block at the start of the assistant's turn.")
        return None

    def messages(self, body):
        last = body["messages"][-1]["content"][-1]
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        prompt, seed = last.get("text") or last["content"], {"seed": next(self._seeds)}
        written, cut = self.say(body.get("system", ""), prompt, seed, schema, body["max_tokens"])
        block = {"type": "text", "text": "".join(token for token, _ in written)}
        opening = block | {"text": ""}
        deltas = [{"type": "text_delta", "text": token} for token, _ in written]
        if body.get("tools") and last["type"] != "tool_result":
            block = {
                "type": "tool_use",
                "id": "call_1",
                "name": body["tools"][0]["name"],
                "input": {"n": 3},
            }
            opening = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in ('{"n"', ": 3}")]
        ending = {"stop_reason": "max_tokens" if cut else "end_turn"}
        message = {
            "model": body["model"],
            "usage": {"input_tokens": 100, "output_tokens": len(written)},
        }
        blocks = [(block, opening, deltas)]
        if block["type"] == "tool_use" or body.get("thinking", {}).get("type") != "disabled":
            pieces = [
                {"type": f"{name}_delta", name: self.thought[name]}
                for name in ("thinking", "signature")
            ]
            blocks.insert(0, (self.thought, {"type": "thinking", "thinking": ""}, pieces))
        if not body.get("stream"):
            return 200, {"content": [block for block, *_ in blocks], **message, **ending}
        sent = [{"type": "message_start", "message": message}]
        for index, (_, opening, deltas) in enumerate(blocks):
            sent.append({"type": "content_block_start", "index": index, "content_block": opening})
            sent += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        usage = {"output_tokens": len(written)}
        return events(*sent, {"type": "message_delta", "delta": ending, "usage": usage})


STAND_INS = [
    OpenAI,
    Azure,
    AlwaysReasoning,
    NeverReasoning,
    ThinksAloud,
    Gemini,
    DeepSeek,
    Ollama,
    OllamaCloud,
    OpenRouter,
    Vllm,
    Anthropic,
]
