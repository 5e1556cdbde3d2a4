"""A room's new events, oldest first. A sync holds only the last few, so the rest are fetched."""

from urllib.parse import urlencode

import nio

from symbiote.channels.matrix.api import Json, path
from symbiote.channels.matrix.client import Client
from symbiote.core.channels import Undeliverable

PAGE = 100
MOST_BEFORE_JOINING = 1000


async def new_events(client: Client, room: str, timeline: nio.Timeline, since: str) -> list[Json]:
    """Without `since` the room is new to us, and what was said before we were invited is left out."""
    events: list[Json] = [each.source for each in timeline.events]
    start = timeline.prev_batch if timeline.limited or not since else None
    while start and (since or (len(events) < MOST_BEFORE_JOINING and not _entries(events, client.user))):
        query = {"dir": "b", "from": start, "limit": PAGE} | ({"to": since} if since else {})
        try:
            page = await client.api.call("GET", f"{path('rooms', room, 'messages')}?{urlencode(query)}")
        except Undeliverable:  # We have been put out of it since.
            break
        events[:0] = [client.opened(room, each) for each in reversed(page["chunk"])]
        start = page.get("end") if page.get("end") != start else None
    if since:
        return events
    ours = [at for at, each in enumerate(events) if _is_membership(each, client.user)]
    entries = _entries(events, client.user) or ours[:1]
    return events[entries[-1] :] if entries else []


def _entries(events: list[Json], user: str) -> list[int]:
    """Where the user was invited, or joined uninvited."""
    inside = ("invite", "join")
    return [
        at
        for at, each in enumerate(events)
        if _is_membership(each, user)
        and each["content"].get("membership") in inside
        and each.get("unsigned", {}).get("prev_content", {}).get("membership") not in inside
    ]


def _is_membership(event: Json, user: str) -> bool:
    return (event.get("type"), event.get("state_key")) == ("m.room.member", user)
