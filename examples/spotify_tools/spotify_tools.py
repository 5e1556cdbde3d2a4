"""Tools in one file: control what Spotify plays.

"plugins": {"spotify": {"clientId": "…", "clientSecret": "${SPOTIFY_SECRET}", "refreshToken": "${SPOTIFY_TOKEN}"}}
"""

import time
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import aiohttp
from pydantic import Field

from symbiote.config.load import Config
from symbiote.config.section import Section, validate
from symbiote.config.values import Url
from symbiote.core.tools import Tool, ToolError
from symbiote.tools.define import tool

Kind = Literal["track", "album", "artist", "playlist"]
Uri = Annotated[str, Field(pattern=r"^spotify:(track|album|artist|playlist):\w+$")]


class SpotifySettings(Section):
    client_id: str
    client_secret: str = Field(repr=False)
    refresh_token: str = Field(repr=False)
    api_url: Url = "https://api.spotify.com/v1"
    token_url: Url = "https://accounts.spotify.com/api/token"


class Spotify:
    def __init__(self, settings: SpotifySettings, config: Config) -> None:
        self._settings, self._redact = settings, config.redact
        self._token, self._expires = "", 0.0

    async def request(self, method: str, path: str, body: object = None, **query: str | int) -> Any:
        try:
            async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15)) as http:
                headers = {"Authorization": f"Bearer {await self._access(http)}"}
                url = f"{self._settings.api_url}/{path}"
                async with http.request(method, url, params=query, json=body, headers=headers) as response:
                    if response.status == 401:
                        self._expires = 0
                    if response.status == 404 and path.startswith("me/player"):
                        raise ToolError("No device is active. Open Spotify on one, and try again.")
                    if not response.ok:
                        raise ToolError(f"Spotify answered {response.status}: {(await response.text())[:200]}")
                    return await response.json() if method == "GET" and response.status == 200 else None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ToolError(f"Spotify cannot be reached ({type(error).__name__}).") from None

    async def _access(self, http: aiohttp.ClientSession) -> str:
        if time.time() >= self._expires:
            settings = self._settings
            form = {"grant_type": "refresh_token", "refresh_token": settings.refresh_token}
            headers = {"Authorization": aiohttp.encode_basic_auth(settings.client_id, settings.client_secret)}
            async with http.post(settings.token_url, data=form, headers=headers) as response:
                if not response.ok:
                    raise ToolError(f"Spotify refused to sign in ({response.status}). Check plugins.spotify.")
                grant = await response.json()
            self._token, self._expires = grant["access_token"], time.time() + grant["expires_in"] - 60
            self._redact.add(self._token)
        return self._token


def _title(item: Mapping[str, Any]) -> str:
    artists = ", ".join(artist["name"] for artist in item.get("artists", ()))
    return f"{item['name']}{f' by {artists}' * bool(artists)} ({item['uri']})"


def build(section: Mapping[str, Any], config: Config) -> list[Tool]:
    spotify = Spotify(validate(SpotifySettings, section, "plugins", "spotify"), config)

    # Anyone can name a song or a playlist, so the tools that show names are not marked as trusted.
    @tool(replay=True, effect="none")
    async def spotify_search(query: str, kind: Kind = "track") -> str:
        """Find music on Spotify, with the URIs that spotify_play takes."""
        found = await spotify.request("GET", "search", q=query, type=kind, limit=5)
        return "\n".join(_title(item) for item in found[f"{kind}s"]["items"] if item) or "Nothing was found."

    @tool(replay=True, effect="none")
    async def spotify_now_playing() -> str:
        """Tell what music Spotify is playing, and on which device."""
        player = await spotify.request("GET", "me/player")
        if not (player and player.get("item")):
            return "Nothing is playing."
        return (
            f"{'Playing' if player['is_playing'] else 'Paused'} on {player['device']['name']}: {_title(player['item'])}"
        )

    @tool(trusted=True)
    async def spotify_play(uri: Uri | None = None) -> str:
        """Play a track, album, artist or playlist on Spotify. With no URI, resume the music."""
        body = uri and ({"uris": [uri]} if uri.startswith("spotify:track:") else {"context_uri": uri})
        await spotify.request("PUT", "me/player/play", body)
        return "Playing."

    @tool(trusted=True)
    async def spotify_control(action: Literal["pause", "next", "previous"]) -> str:
        """Pause the music on Spotify, or skip to the next or previous track."""
        await spotify.request("PUT" if action == "pause" else "POST", f"me/player/{action}")
        return "Done."

    @tool(replay=True, trusted=True)
    async def spotify_volume(percent: Annotated[int, Field(ge=0, le=100)]) -> str:
        """Set the volume of the music on Spotify."""
        await spotify.request("PUT", "me/player/volume", volume_percent=percent)
        return "Done."

    return [spotify_search, spotify_now_playing, spotify_play, spotify_control, spotify_volume]
