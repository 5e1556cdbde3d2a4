"""The stand-in's Bot API methods, each under its own name, with the limits that the documentation gives."""

import itertools
import re
import time
from functools import partial
from typing import Any

from symbiote.testing.telegram_html import ApiError, Json, bad_request, shown_text

BOT, OWNER, GUEST, STRANGER = 7000001, 7000002, 7000003, 7000004
GROUP, UNLISTED = -1007000005, -1007000006
NAMES = {OWNER: "owner", GUEST: "guest", STRANGER: "stranger"}
USERNAME = "test_bot"


def user(number: int) -> Json:
    return {"id": number, "is_bot": number not in NAMES, "first_name": NAMES.get(number, "Bot")}


def chat(number: int) -> Json:
    return {"id": number, "type": "private"} if number > 0 else {"id": number, "type": "supergroup", "title": "Family"}


class TelegramMethods:
    def __init__(self) -> None:
        self.privacy_mode = False
        self.webhook = ""
        self.chats = {*NAMES, GROUP, UNLISTED}
        self.blocked: set[int] = set()
        self.moved: dict[int, int] = {}
        """Groups that have become supergroups."""
        self.messages: dict[int, Json] = {}
        """Everybody's, by id. The bot's also hold the call's parameters, as `given`."""
        self.blobs: dict[str, tuple[bytes, int]] = {}
        """Each file's content and stated size."""
        self.menus: dict[int | None, list[Json]] = {}
        self._ids = itertools.count(100)
        self.methods: dict[str, Any] = {
            "getMe": lambda _: user(BOT) | {"username": USERNAME, "can_read_all_group_messages": not self.privacy_mode},
            "getWebhookInfo": lambda _: {"url": self.webhook, "pending_update_count": 0},
            "deleteWebhook": self._delete_webhook,
            "getChatMember": lambda given: self._chat(given) and {"status": "member", "user": user(BOT)},
            "getFile": self._get_file,
            "setMyCommands": self._set_commands,
            "sendMessage": lambda given: self._post(given, text=shown_text(given)),
            "sendMessageDraft": self._draft,
            "sendChatAction": lambda given: bool(self._chat(given)),
            "sendDocument": partial(self._upload, "document", 50),
            "sendVoice": partial(self._upload, "voice", 50),
            "sendPhoto": partial(self._upload, "photo", 10),
            "editMessageText": self._edit,
            "editMessageReplyMarkup": self._edit_buttons,
            "deleteMessage": lambda given: bool(self.messages.pop(self._message(given)["message_id"])),
            "setMessageReaction": self._react,
            "answerCallbackQuery": lambda given: bool(given["callback_query_id"]),
        }
        """Remove one to play an older server."""

    def posts(self, where: int) -> list[Json]:
        return [each for each in list(self.messages.values()) if "given" in each and each["chat"]["id"] == where]

    def texts(self, where: int) -> list[str]:
        return [each["text"] for each in self.posts(where) if "text" in each]

    def new_message(self, sender: int, where: int, **more: Any) -> Json:
        message: Json = {"message_id": next(self._ids), "date": int(time.time())}
        message |= {"from": user(sender), "chat": chat(where), **more}
        self.messages[message["message_id"]] = message
        return message

    def _chat(self, given: Json) -> int:
        number = int(given["chat_id"])
        if number in self.moved:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise ApiError(400, description, migrate_to_chat_id=self.moved[number])
        if number in self.blocked:
            raise ApiError(403, "Forbidden: bot was blocked by the user")
        if number not in self.chats:
            raise bad_request("chat not found")
        return number

    def _message(self, given: Json) -> Json:
        message = self.messages.get(int(given["message_id"]))
        if not message or message["chat"]["id"] != self._chat(given):
            raise bad_request("message not found")
        return message

    def _post(self, given: Json, **content: Any) -> Json:
        where, reply = self._chat(given), given.get("reply_parameters")
        if reply and not reply.get("allow_sending_without_reply"):
            self._message(given | reply)
        buttons = [button for row in given.get("reply_markup", {}).get("inline_keyboard", []) for button in row]
        if not all(1 <= len(each["callback_data"].encode()) <= 64 for each in buttons):
            raise bad_request("BUTTON_DATA_INVALID")
        message = self.new_message(BOT, where, **content)
        answer = dict(message)
        message["given"] = given
        return answer

    def _upload(self, field: str, megabytes: int, given: Json) -> Json:
        _, _, data = given[field]
        if not data:
            raise bad_request("file must be non-empty")
        if len(data) > megabytes * 2**20:
            raise ApiError(413, "Request Entity Too Large")
        return self._post(given | {"file": given[field]})

    def _draft(self, given: Json) -> bool:
        if self._chat(given) < 0 or not given["draft_id"]:
            raise bad_request("TEXTDRAFT_PEER_INVALID")
        return bool(shown_text(given))

    def _edit(self, given: Json) -> bool:
        message = self._message(given)
        if "given" not in message:
            raise bad_request("message can't be edited")
        if message["given"].get("text") == given["text"]:
            raise bad_request("message is not modified")
        message.update(text=shown_text(given), given=given)
        return True

    def _edit_buttons(self, given: Json) -> bool:
        message = self._message(given)
        if message["given"].get("reply_markup") == given.get("reply_markup"):
            raise bad_request("message is not modified")
        message["given"] = {name: value for name, value in message["given"].items() if name != "reply_markup"} | given
        return True

    def _react(self, given: Json) -> bool:
        if any(each["emoji"] not in tuple("👍👎❤🔥🎉👀👌🙏") for each in given["reaction"]):  # Some of its fixed list.
            raise bad_request("REACTION_INVALID")
        self._message(given)["reaction"] = given["reaction"]
        return True

    def _get_file(self, given: Json) -> Json:
        if given["file_id"] not in self.blobs:
            raise bad_request("invalid file_id")
        if self.blobs[given["file_id"]][1] > 20 * 2**20:
            raise bad_request("file is too big")
        return {"file_id": given["file_id"], "file_path": f"documents/{given['file_id']}"}

    def _set_commands(self, given: Json) -> bool:
        for each in given["commands"]:
            if not (re.fullmatch(r"[a-z0-9_]{1,32}", each["command"]) and 1 <= len(each["description"]) <= 256):
                raise bad_request("BOT_COMMAND_INVALID")
        self.menus[self._chat(given["scope"]) if "scope" in given else None] = given["commands"]
        return True

    def _delete_webhook(self, _: Json) -> bool:
        self.webhook = ""
        return True
