"""The real WhatsApp child, with a folder in the place of neonize's Go library. It never connects."""

import asyncio
import ctypes
import hashlib
import json
import sys
import time
import uuid
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from neonize._binder import gocode
from neonize.aioze import events
from neonize.events import EVENT_TO_INT
from neonize.proto import Neonize_pb2 as proto
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message

from symbiote.channels.whatsapp.child import main


class Library:
    """Answers the foreign calls that NewAClient's real methods make."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __getattr__(self, name: str) -> Callable[..., Awaitable[bytes]]:
        async def call(*arguments: Any) -> bytes:
            if declared := getattr(gocode, name).argtypes:
                for kind, argument in zip(declared, arguments, strict=False):
                    kind.from_param(argument)
            answer = self._answer(name, *arguments[1:])
            return answer if isinstance(answer, bytes) else bytes(answer.SerializePartialToString())

        return call

    def _answer(self, name: str, *given: Any) -> Any:
        world = json.loads((self._folder / "world.json").read_bytes())
        match name:
            case "GetMe":
                return proto.Device.FromString(bytes.fromhex(world["device"]))
            case "GetPNFromLID" | "GetLIDFromPN":
                user = world["pairs"].get(proto.JID.FromString(given[0]).User, "")
                server = "lid" if name == "GetLIDFromPN" else "s.whatsapp.net"
                return proto.GetJIDFromStoreReturnFunction(Jid={"User": user, "Server": server})
            case "GetJoinedGroups":
                group = {"JID": {"User": world["group"], "Server": "g.us"}, "GroupName": {"Name": "Family"}}
                return proto.GetJoinedGroupsReturnFunction(Group=[group])
            case "PairPhone":
                return proto.PairPhoneReturnFunction(
                    Code="ABCD-" + proto.PairPhoneParams.FromString(given[0]).phone[-4:]
                )
            case "Upload":
                digest = hashlib.sha256(given[0]).digest()
                (self._folder / "media" / digest.hex()).write_bytes(given[0])
                upload = {"FileSHA256": digest, "FileEncSHA256": digest, "FileLength": given[1]}
                return proto.UploadReturnFunction(UploadResponse=upload)
            case "DownloadAny":
                digest = Message.FromString(given[0]).ListFields()[0][1].fileSHA256
                return proto.DownloadReturnFunction(Binary=(self._folder / "media" / digest.hex()).read_bytes())
            case "SendMessage":
                if code := world["refusals"].get(proto.JID.FromString(given[0]).User):
                    self._record("Refused", given[0], given[2])
                    return proto.SendMessageReturnFunction(Error=f"server returned error {code}")
                if (
                    world["most_sends"] is not None
                    and len(list(self._folder.glob("calls/*.SendMessage"))) >= world["most_sends"]
                ):
                    return proto.SendMessageReturnFunction(Error="websocket not connected")
                return proto.SendMessageReturnFunction(SendResponse={"ID": self._record(name, given[0], given[2])})
            case "MarkRead":
                self._record(name, given[2], given[0])
            case "SendChatPresence":
                self._record(name, given[0], bytes([given[2]]))
            case "SendPresence":
                self._record(name, b"", given[0])
            case _:
                raise NotImplementedError(name)
        return b""

    def _record(self, name: str, chat: bytes, payload: bytes) -> str:
        call = {"id": uuid.uuid4().hex.upper(), "chat": proto.JID.FromString(chat).User, "payload": payload.hex()}
        scratch = self._folder / call["id"]
        scratch.write_text(json.dumps(call), encoding="utf-8")
        scratch.replace(self._folder / "calls" / f"{time.time_ns():020}.{name}")
        return str(call["id"])


async def play(client: Any) -> None:
    """An event leaves the queue once neonize's dispatch has returned from it."""
    folder = Path(sys.argv[1])
    client._NewAClient__client = Library(folder)
    events.set_event_loop(asyncio.get_running_loop())

    async def dispatch(code: int, data: bytes) -> None:
        buffer = ctypes.create_string_buffer(data)
        await asyncio.to_thread(client.event.execute, 0, ctypes.addressof(buffer), len(data), code)

    if json.loads((folder / "world.json").read_bytes())["linked"]:
        await dispatch(EVENT_TO_INT[proto.Connected], b"")
    else:
        code = ctypes.create_string_buffer(b"2@stand-in,code")
        client._NewAClient__onQr(0, ctypes.addressof(code))
    while True:
        for file in sorted((folder / "queue").glob("*.event")):
            if (kind := file.stem.partition("-")[2]) == "step":
                step = ctypes.create_string_buffer(file.read_bytes())
                client._NewAClient__onLoginStatus(0, ctypes.addressof(step))
            else:
                await dispatch(int(kind), file.read_bytes())
            file.unlink()
        await asyncio.sleep(0.02)


if __name__ == "__main__":
    asyncio.run(main(play))
