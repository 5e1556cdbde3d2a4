"""neonize's client, with the steps of linking that it keeps to itself."""

import ctypes
from collections.abc import Callable

from neonize.aioze.client import NewAClient
from neonize.proto.waCompanionReg.WAWebProtobufsCompanionReg_pb2 import DeviceProps

from symbiote.channels.whatsapp.wire import LOGIN


class Client(NewAClient):  # type: ignore[misc]
    def __init__(self, name: str, on_link_step: Callable[[str], object]) -> None:
        # A bare name, since the child runs in its folder and neonize puts the name into a URL unescaped.
        super().__init__(LOGIN, props=DeviceProps(os=name, platformType=DeviceProps.CHROME))
        self._on_link_step = on_link_step

    def _NewAClient__onLoginStatus(self, _: int, step: int) -> None:
        """neonize has no event for a passkey request. It comes only to this private method, which ignores it."""
        self._on_link_step(ctypes.string_at(step).decode())
