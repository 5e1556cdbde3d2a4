"""Slack's Web API through slack-sdk, with failures sorted into passing and lasting."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any, Self

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from symbiote.channels.slack.manifest import SCOPES
from symbiote.channels.slack.places import Json, Place
from symbiote.channels.slack.settings import APP_CURE, BOT_CURE, CONVERSATION, SCOPE_CURE, TIMESTAMP, USER
from symbiote.config.proxy import Proxies
from symbiote.core.channels import Undeliverable
from symbiote.core.errors import SymbioteError

logging.getLogger("slack_sdk").setLevel(logging.WARNING)  # Below that, it logs what people write.

SECONDS, FILE_SECONDS, LONGEST_PAUSE = 30, 240, 5
PAGE = 200
OPEN_SOCKET = "apps.connections.open"
FILE_HOSTS = ("https://files.slack.com", "https://files.slack-gov.com")
BAD_TOKEN = {"invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"}
PASSING = {"internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org"}
LIMITED = {"ratelimited", "rate_limited"}
INVITE = "Check the id, and invite the app there with /invite."


class Refused(Undeliverable):
    def __init__(self, code: str, cure: str = "") -> None:
        super().__init__(f"Slack refused: {code}. {cure}".strip())
        self.code = code


class Api:
    def __init__(self, url: str, bot_token: str, app_token: str, proxies: Proxies) -> None:
        self.session = aiohttp.ClientSession(connector=proxies.connector())
        # The SDK's own retry would post twice when a connection drops after the request.
        self.client = AsyncWebClient(bot_token, url, session=self.session, retry_handlers=[])
        self.client.proxy = None  # The connector chooses.
        self.app_token = app_token
        self.me = self.scope_problem = ""
        self._paused: dict[str, float] = {}
        self._direct: dict[str, str] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.session.close()

    def borrowed_session(self) -> aiohttp.ClientSession:
        """One that takes the same proxies, and that its user may close."""
        return aiohttp.ClientSession(connector=self.session.connector, connector_owner=False)

    async def sign_in(self) -> None:
        response = await self.call("auth.test")
        self.me = response["user_id"]
        granted = response.headers.get("x-oauth-scopes", "").replace(",", " ").split()
        if granted and (lacking := [scope for scope in SCOPES if scope not in granted]):
            self.scope_problem = f"The app lacks the scope {', '.join(lacking)}. {SCOPE_CURE}"

    async def socket_url(self) -> str:
        return str((await self.call(OPEN_SOCKET, token=self.app_token))["url"])

    async def call(self, method: str, **arguments: Any) -> AsyncSlackResponse:
        """A short rate limit is waited out. During a long one, the method fails without a request."""
        given = {name: value for name, value in arguments.items() if value != ""}
        # Only the methods that write take JSON.
        body: Json = {"json" if method.startswith(("chat.", "files.complete")) else "params": given}
        for _ in range(3):
            if (pause := self._paused.get(method, 0) - time.monotonic()) > LONGEST_PAUSE:
                break
            await asyncio.sleep(max(pause, 0))
            if self.session.closed:  # The SDK would open one of its own, which takes no proxy.
                raise SymbioteError("Slack is not connected.")
            try:
                with _reaching():
                    async with asyncio.timeout(SECONDS):
                        return await self.client.api_call(method, **body)
            except SlackApiError as error:
                self._paused[method] = time.monotonic() + _pause_or_raise(method, error.response)
        raise SymbioteError(f"Slack asks for a pause of {math.ceil(self._paused[method] - time.monotonic())} s.")

    async def place(self, chat_id: str) -> Place:
        """The place for a chat id, which may be a user's id."""
        if USER.fullmatch(chat_id):
            if chat_id not in self._direct:
                self._direct[chat_id] = (await self.call("conversations.open", users=chat_id))["channel"]["id"]
            return Place(self._direct[chat_id])
        place = Place.parse(chat_id)
        if not CONVERSATION.fullmatch(place.channel) or (place.thread and not TIMESTAMP.fullmatch(place.thread)):
            raise Undeliverable(f'"{chat_id}" is not the id of a Slack channel, thread or user.')
        return place

    async def pages(self, place: Place, **arguments: Any) -> AsyncIterator[list[Json]]:
        """A conversation's messages, newest first, or a thread's, oldest first."""
        method, cursor = "conversations.replies" if place.thread else "conversations.history", ""
        while True:
            page = await self.call(
                method, channel=place.channel, ts=place.thread, limit=PAGE, cursor=cursor, **arguments
            )
            yield page["messages"]
            if not (cursor := page.get("response_metadata", {"next_cursor": ""}).get("next_cursor", "")):
                return

    async def message(self, place: Place, ts: str) -> Json | None:
        """None if it has been deleted or is out of reach."""
        where = {"channel": place.channel, "ts": place.thread or ts, "oldest": ts, "latest": ts}
        try:
            page = await self.call("conversations.replies", **where, inclusive=True)
        except Refused:
            return None
        return next((each for each in page["messages"] if each["ts"] == ts), None)

    async def download(self, url: str) -> bytes:
        """The token goes only to Slack's own hosts. aiohttp drops it on a redirect to another."""
        if str(URL(url).origin()) not in (*FILE_HOSTS, str(URL(self.client.base_url).origin())):
            raise Undeliverable("The file is not kept by Slack.")
        with _reaching():
            async with self.session.get(url, headers={"Authorization": f"Bearer {self.client.token}"}) as response:
                response.raise_for_status()
                if response.history and response.content_type == "text/html":  # the sign-in page
                    raise Refused("missing_scope", f"The app needs files:read. {SCOPE_CURE}")
                return await response.read()

    async def upload(self, name: str, data: bytes) -> str:
        """Returns the file's id. Nobody sees it until the upload is completed."""
        if not data:
            raise Undeliverable("Slack takes no empty file.")
        slot = await self.call("files.getUploadURLExternal", filename=name, length=len(data))
        with _reaching():
            async with asyncio.timeout(FILE_SECONDS), self.session.post(slot["upload_url"], data=data) as response:
                response.raise_for_status()
        return str(slot["file_id"])


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientResponseError as error:
        raise SymbioteError(f"Slack is unavailable ({error.status}).") from None
    except (aiohttp.ClientError, OSError) as error:
        raise SymbioteError(f"Cannot reach Slack: {str(error) or 'no answer in time'}.") from None


def _pause_or_raise(method: str, response: object) -> int:
    """The seconds to wait, if the failure is a rate limit."""
    if not isinstance(response, AsyncSlackResponse):
        raise SymbioteError("Slack's answer cannot be read.") from None
    data = response.data if isinstance(response.data, dict) else {}
    code = data.get("error", "")
    if response.status_code == 429 or code in LIMITED:
        wait = response.headers.get("Retry-After", "")
        return int(wait) if wait.isdecimal() else 30
    if not code or code in PASSING or response.status_code >= 500:
        raise SymbioteError(f"Slack is unavailable ({code or response.status_code}).") from None
    if method == OPEN_SOCKET:
        raise SymbioteError(f"Slack refused the app-level token ({code}). {APP_CURE}") from None
    if code in BAD_TOKEN or method == "auth.test":
        raise SymbioteError(f"Slack refused the bot token ({code}). {BOT_CURE}") from None
    if code == "missing_scope":
        raise Refused(code, f"The app needs {data.get('needed', 'another scope')}. {SCOPE_CURE}") from None
    raise Refused(code, INVITE if code in ("not_in_channel", "channel_not_found") else "") from None
