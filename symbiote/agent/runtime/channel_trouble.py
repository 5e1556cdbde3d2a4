"""Tells the owner of a channel's trouble, in a chat that the trouble has left working."""

import logging
from collections.abc import Callable

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.home_chat import HomeChat
from symbiote.agent.session.store import opening
from symbiote.core.people import Chat

log = logging.getLogger(__name__)


def tell_of_trouble(agent: Agent, home: HomeChat, text: str, broken: Callable[[Chat], bool]) -> None:
    """The home chat, else the owner's latest other one."""

    def told(chat: HomeChat) -> bool:
        session = chat.session()
        if not (session and session.state.first) or broken(session.state.first.chat):
            return False
        chat.tell(text)
        return True

    if told(home):
        return
    for journal in sorted(agent.sessions.journals(), key=lambda each: each.modified(), reverse=True):
        first = opening(journal)
        if first and first.can_be_home and first.audience == "owner" and told(HomeChat(agent, first.session_id)):
            return
    log.warning("%s", text)
