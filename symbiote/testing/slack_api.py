"""The Web API of the Slack stand-in: one workspace, and the refusals that Slack's reference lists."""

import mimetypes
import re
import time
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

BOT, OWNER, GUEST, STRANGER = "U0BOT", "U0OWNER", "U0GUEST", "U0STRANGER"
GROUP, GROUP_DM, UNLISTED, UNJOINED = "C0GROUP", "C0GROUPDM", "C0UNLISTED", "C0UNJOINED"
DMS = {user: f"D{user[1:]}" for user in (OWNER, GUEST, STRANGER)}
PAGE = 15
"""Slack may give fewer messages than were asked for."""


class Refusal(Exception):
    """Its argument is Slack's error code."""


@dataclass
class Workspace:
    """Each `api_` method answers the Web API method of that name."""

    url: str = ""
    history: dict[str, list[Json]] = field(
        default_factory=lambda: {each: [] for each in (GROUP, GROUP_DM, UNLISTED, UNJOINED, *DMS.values())}
    )
    files: dict[str, Json] = field(default_factory=dict)
    blobs: dict[str, bytes] = field(default_factory=dict)
    _clock: int = 0

    def timestamp(self) -> str:
        self._clock = max(self._clock + 1, time.time_ns() // 1000)
        return f"{self._clock // 10**6}.{self._clock % 10**6:06}"

    def add(self, channel: str, user: str, text: str, thread: str = "", **more: Any) -> Json:
        message = {"type": "message", "user": user, "text": text, "ts": self.timestamp(), **more}
        if user == BOT:
            message["bot_id"] = "B0BOT"
        if thread:
            root = self._find(channel, thread, "thread_not_found")
            root |= {"thread_ts": thread, "latest_reply": message["ts"]}
            message |= {"thread_ts": thread, "parent_user_id": root["user"]}
        self.history[channel].append(message)
        return message

    def new_file(self, user: str, name: str, mime: str, size: int) -> Json:
        key = f"F{self.timestamp().replace('.', '')}"
        self.files[key] = {"id": key, "user": user, "name": name, "mimetype": mime, "size": size}
        self.files[key]["url_private_download"] = f"{self.url}/files/{key}"
        return self.files[key]

    def api_auth_test(self, _: Json) -> Json:
        return {"user_id": BOT, "bot_id": "B0BOT", "team_id": "T0TEAM"}

    def api_apps_connections_open(self, _: Json) -> Json:
        return {"url": self.url.replace("http", "ws", 1) + "/link"}

    def api_users_info(self, given: Json) -> Json:
        return {"user": {"id": given["user"], "profile": {"display_name": "", "real_name": given["user"][2:].title()}}}

    def api_conversations_open(self, given: Json) -> Json:
        _require(given["users"] in DMS, "user_not_found")
        return {"channel": {"id": DMS[given["users"]]}}

    def api_conversations_info(self, given: Json) -> Json:
        _require((key := given["channel"]) in self.history, "channel_not_found")
        about = {"name": key[2:].lower(), "is_member": key != UNJOINED, "is_mpim": key == GROUP_DM}
        return {"channel": {"id": key, **({"is_im": True} if key in DMS.values() else about)}}

    def api_conversations_history(self, given: Json) -> Json:
        messages = self._joined(given["channel"])
        return _page([each for each in reversed(messages) if each.get("thread_ts", each["ts"]) == each["ts"]], given)

    def api_conversations_replies(self, given: Json) -> Json:
        first = self._find(given["channel"], given["ts"], "thread_not_found")
        replies = [each for each in self.history[given["channel"]] if each.get("thread_ts") == first["ts"]]
        return _page(replies or [first], given)

    def api_chat_postMessage(self, given: Json) -> Json:
        self._joined(given["channel"])
        _check_content(given)
        more = {name: given[name] for name in ("blocks", "metadata") if name in given}
        return {"ts": self.add(given["channel"], BOT, given.get("text", ""), given.get("thread_ts", ""), **more)["ts"]}

    def api_chat_update(self, given: Json) -> Json:
        message = self._find(given["channel"], given["ts"])
        _require(message["user"] == BOT, "cant_update_message")
        _check_content(given)
        message |= {"text": given.get("text", message["text"]), "blocks": given.get("blocks", [])}
        return {"ts": message["ts"]}

    def api_chat_delete(self, given: Json) -> Json:
        message = self._find(given["channel"], given["ts"])
        _require(message["user"] == BOT, "cant_delete_message")
        self.history[given["channel"]].remove(message)
        return {}

    def api_reactions_add(self, given: Json) -> Json:
        reactions = self._find(given["channel"], given["timestamp"]).setdefault("reactions", [])
        _require(re.fullmatch(r"[a-z0-9_+-]+", given["name"]), "invalid_name")
        _require({"name": given["name"]} not in reactions, "already_reacted")
        reactions.append({"name": given["name"]})
        return {}

    def api_reactions_remove(self, given: Json) -> Json:
        reactions = self._find(given["channel"], given["timestamp"]).get("reactions", [])
        _require({"name": given["name"]} in reactions, "no_reaction")
        reactions.remove({"name": given["name"]})
        return {}

    def api_files_getUploadURLExternal(self, given: Json) -> Json:
        _require(int(given["length"]), "missing_argument")
        mime = mimetypes.guess_type(given["filename"])[0] or "application/octet-stream"
        file = self.new_file(BOT, given["filename"], mime, int(given["length"]))
        return {"file_id": file["id"], "upload_url": f"{self.url}/upload/{file['id']}"}

    def api_files_completeUploadExternal(self, given: Json) -> Json:
        self._joined(channel := given["channel_id"])
        key = given["files"][0]["id"]
        _require(key in self.blobs and "shares" not in self.files[key], "file_not_found")
        message = self.add(channel, BOT, "", given.get("thread_ts", ""), files=[self.files[key]])
        self.files[key]["shares"] = {"private": {channel: [{"ts": message["ts"]}]}}
        return {"files": [{"id": key}]}

    def api_files_info(self, given: Json) -> Json:
        _require(given["file"] in self.blobs, "file_not_found")
        return {"file": self.files[given["file"]]}

    def api_files_delete(self, given: Json) -> Json:
        _require(self.blobs.pop(given["file"], None), "file_not_found")
        return {}

    def _joined(self, channel: str) -> list[Json]:
        _require(channel in self.history, "channel_not_found")
        _require(channel != UNJOINED, "not_in_channel")
        return self.history[channel]

    def _find(self, channel: str, ts: str, error: str = "message_not_found") -> Json:
        found = [each for each in self._joined(channel) if each["ts"] == ts]
        _require(found, error)
        return found[0]


def _require(condition: object, error: str) -> None:
    if not condition:
        raise Refusal(error)


def _check_content(given: Json) -> None:
    _require(given.get("text") or given.get("blocks"), "no_text")
    _require(len(given.get("text", "")) <= 4000, "msg_too_long")
    for block in given.get("blocks", []):
        _require(block["type"] != "section" or 0 < len(block["text"]["text"]) <= 3000, "invalid_blocks")
        names = [each["action_id"] for each in block.get("elements", [])]
        _require(len(names) == len(set(names)), "invalid_blocks")


def _page(messages: list[Json], given: Json) -> Json:
    bounds = oldest, latest = given.get("oldest", "0"), given.get("latest", "9")
    messages = [each for each in messages if oldest <= each["ts"] <= latest]
    if given.get("inclusive") != "1":
        messages = [each for each in messages if each["ts"] not in bounds]
    if given.get("include_all_metadata") != "1":
        messages = [{name: value for name, value in each.items() if name != "metadata"} for each in messages]
    start = int(given.get("cursor", 0))
    end = start + min(int(given.get("limit", 100)), PAGE)
    more = {"response_metadata": {"next_cursor": str(end)}} if end < len(messages) else {}
    return {"messages": messages[start:end], "has_more": bool(more), **more}
