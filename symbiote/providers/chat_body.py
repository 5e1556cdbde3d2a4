"""The messages and tools of a request, in the frame that Chat Completions and Ollama share."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from symbiote.core.messages import Message, ToolMessage, UserMessage
from symbiote.core.models import ModelRequest, ToolSpec
from symbiote.providers.pictures import FROM_TOOLS, Picture, TextWithPictures, illustrate
from symbiote.providers.profile import Profile
from symbiote.providers.tool_schema import Tools
from symbiote.providers.wire import Json, Rendered, encode

EMPTY = "(empty)"
CACHE = {"cache_control": {"type": "ephemeral"}}
BRIDGE = encode({"role": "assistant", "content": "(I have the results.)"})
USER_TEXT = b'{"role":"user","content":"'


class ChatBody:
    def __init__(
        self, label: str, profile: Profile, render: Callable[[Message], Json], show: Callable[[TextWithPictures], Json]
    ) -> None:
        """`render` gives a message without its images, and `show` a user message with pictures."""
        self._render, self._show = render, show
        self._messages = Rendered(render)
        self._tools = Tools(label, profile, _function)

    def content(self, request: ModelRequest, profile: Profile, fields: Json, *, bridge: bool = False) -> bytes:
        """With `bridge`, no user message comes straight after a tool's result."""
        messages = self._messages(request.messages)
        if illustrated := illustrate(request, profile):
            self._add_pictures(request, illustrated, messages)
        if bridge:
            messages = _bridged(messages)
        if (UserMessage, UserMessage) in pairwise(map(type, request.messages)):
            messages = _alternating(messages)
        prompt = [{"type": "text", "text": request.system, **CACHE}] if profile.marks_cache else request.system
        system = [encode({"role": "system", "content": prompt})] if request.system else []
        tools = self._tools(request.tools)
        offer = b',"tools":[%b]' % b",".join(tools) if tools else b""
        return b'%b,"messages":[%b]%b}' % (encode(fields)[:-1], b",".join(system + messages), offer)

    def _add_pictures(
        self, request: ModelRequest, illustrated: dict[int, TextWithPictures], rendered: list[bytes]
    ) -> None:
        """A result cannot hold pictures, so they follow the last result of its round, as a user message."""
        messages = request.messages
        waiting: list[Picture] = []
        added: list[tuple[int, bytes]] = []
        for at, message in enumerate(messages):
            if shown := illustrated.get(at):
                if isinstance(message, UserMessage) and shown.pictures:
                    rendered[at] = encode(self._show(shown))
                else:
                    rendered[at] = encode(self._render(replace(message, text=shown.text)))
                    waiting += shown.pictures
            if waiting and not (at + 1 < len(messages) and isinstance(messages[at + 1], ToolMessage)):
                added.append((at + 1, encode(self._show(TextWithPictures(FROM_TOOLS, waiting)))))
                waiting = []
        for at, pictures in reversed(added):
            rendered.insert(at, pictures)


def _bridged(rendered: list[bytes]) -> list[bytes]:
    bridged: list[bytes] = []
    for message in rendered:
        if message.startswith(b'{"role":"user"') and bridged and bridged[-1].startswith(b'{"role":"tool"'):
            bridged.append(BRIDGE)
        bridged.append(message)
    return bridged


def _alternating(rendered: list[bytes]) -> list[bytes]:
    """Join a run of user texts into one message: the chat templates of some self-hosted models refuse a run."""
    joined: list[bytes] = []
    follows_text = False
    for message in rendered:
        is_text = message.startswith(USER_TEXT) and message.endswith(b'"}')
        if is_text and follows_text:
            joined[-1] = joined[-1][:-2] + rb"\n\n" + message[len(USER_TEXT) :]
        else:
            joined.append(message)
        follows_text = is_text
    return joined


def filled(text: str) -> str:
    """Some services refuse a blank message."""
    return text if text.strip() else EMPTY


def _function(tool: ToolSpec, parameters: Json) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}
