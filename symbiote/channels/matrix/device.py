"""The agent's one device: its token and its keys, kept in files so that people's clients go on knowing it."""

import json
from contextlib import suppress
from pathlib import Path

from symbiote.channels.matrix.api import Api, LoginRefused, SignedOut, path
from symbiote.channels.matrix.settings import PASSWORD_VARIABLE, MatrixSettings
from symbiote.config.files import replace_file
from symbiote.config.load import Config

KEYS = "keys.db"


class Device:
    def __init__(self, folder: Path, settings: MatrixSettings, config: Config) -> None:
        self.folder, self._settings, self._config = folder, settings, config
        self._login, self._keys = folder / "login.json", folder / KEYS

    async def sign_in(self, api: Api) -> str:
        """Gives `api` its token, and returns the device's id."""
        known, token = self._stored()
        if self._settings.access_token:
            device = await self._by_token(api, known)
        else:
            device = await self._by_password(api, known, token)
        self._config.redact.add(api.token)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        if device != known:
            for file in self.folder.glob(f"{KEYS}*"):
                file.unlink()
            self._keys.touch(mode=0o600)
        if (device, api.token) != (known, token):
            login = {"user": self._settings.user, "device": device, "token": api.token}
            replace_file(self._login, json.dumps(login).encode())
        return device

    def _stored(self) -> tuple[str, str]:
        """A device whose keys are lost is of no use: clients refuse new keys under an old id."""
        with suppress(FileNotFoundError, ValueError, KeyError):
            login = json.loads(self._login.read_bytes())
            self._config.redact.add(login["token"])
            if login["user"] == self._settings.user and self._keys.exists():
                return login["device"], login["token"]
        return "", ""

    async def _by_password(self, api: Api, device: str, token: str) -> str:
        if token:
            api.token = token
            try:
                await api.call("GET", path("account", "whoami"))
                return device
            except SignedOut as error:
                api.token, device = "", device if error.keeps_device else ""
        password = self._settings.password or self._config.env.get(PASSWORD_VARIABLE, "")
        if not password:
            raise LoginRefused(f"There is no password. Set {PASSWORD_VARIABLE}, or run `symbiote init --matrix`.")
        return await api.log_in(password, self._config.settings.name, device)

    async def _by_token(self, api: Api, known: str) -> str:
        user, api.token = self._settings.user, self._settings.access_token
        try:
            who = await api.call("GET", path("account", "whoami"))
        except SignedOut:
            raise LoginRefused("Matrix refused the access token. Set accessToken to a new one.") from None
        device: str = who.get("device_id", "")
        if who["user_id"] != user or not device:
            raise LoginRefused(f"The access token is not that of a device of {user}.")
        if device != known:
            published = await api.call("POST", path("keys", "query"), {"device_keys": {user: [device]}})
            if published["device_keys"].get(user):
                raise LoginRefused("Another client holds the keys of that access token. Make one for the agent alone.")
        return device
