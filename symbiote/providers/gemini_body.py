"""History in Gemini's form."""

from symbiote.core.messages import AssistantMessage, ToolMessage
from symbiote.core.models import ModelRequest
from symbiote.core.text import well_formed
from symbiote.providers.chat_body import EMPTY, filled
from symbiote.providers.pictures import FROM_TOOLS, Picture, illustrate
from symbiote.providers.profile import Profile
from symbiote.providers.tool_schema import safe_name
from symbiote.providers.wire import Json, arguments, own_reasoning

NO_SIGNATURE = "skip_thought_signature_validator"  # Google's placeholder, for a call that the model did not make


def contents(request: ModelRequest, profile: Profile, origin: str) -> list[Json]:
    """The results of one round make one turn, with nothing else in it; other neighbours of one role are joined."""
    illustrated = illustrate(request, profile)
    turns: list[tuple[str, list[Json]]] = []
    waiting: list[Picture] = []

    def add(kind: str, parts: list[Json]) -> None:
        if turns and turns[-1][0] == kind:
            turns[-1][1].extend(parts)
        else:
            turns.append((kind, parts))

    for at, message in enumerate(request.messages):
        shown = illustrated.get(at)
        text, pictures = (shown.text, shown.pictures) if shown else (message.text, [])
        if isinstance(message, AssistantMessage):
            if not turns:
                add("user", [{"text": EMPTY}])  # a call has to follow a user's turn
            add("model", _said(message, origin))
        elif isinstance(message, ToolMessage):
            response = {"error" if message.failed else "output": well_formed(text)}
            result = {"id": message.call_id, "name": safe_name(message.name), "response": response}
            add("results", [{"functionResponse": result}])
            waiting += pictures
            following = request.messages[at + 1 : at + 2]
            if waiting and not (following and isinstance(following[0], ToolMessage)):
                add("user", [{"text": FROM_TOOLS}, *map(_inline, waiting)])
                waiting = []
        else:
            words = [{"text": well_formed(filled(text))}] if text.strip() or not pictures else []
            add("user", [*words, *map(_inline, pictures)])
    return [{"role": "model" if kind == "model" else "user", "parts": parts} for kind, parts in turns]


def _inline(picture: Picture) -> Json:
    return {"inlineData": {"mimeType": picture.mime, "data": picture.base64}}


def _said(message: AssistantMessage, origin: str) -> list[Json]:
    """Signatures are stored by the part that they came on: "text", or a call's position."""
    signatures = own_reasoning(message, origin) or {}
    parts: dict[str, Json] = {}
    if message.text.strip() or not message.calls:
        parts["text"] = {"text": well_formed(filled(message.text))}
    for at, call in enumerate(message.calls):
        parts[str(at)] = {"functionCall": {"id": call.id, "name": safe_name(call.name), "args": arguments(call)}}
    signatures = {"0": NO_SIGNATURE} | signatures  # of parallel calls, only the first carries one
    return [part | ({"thoughtSignature": signatures[at]} if at in signatures else {}) for at, part in parts.items()]
