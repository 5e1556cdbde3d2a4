"""Keeps, for each running turn, what the policy judges its calls by."""

from collections.abc import Set
from weakref import WeakKeyDictionary

from symbiote.agent.session.session import Session
from symbiote.agent.session.state import State
from symbiote.agent.session.turn import Turn
from symbiote.core.taint import links_in
from symbiote.security.hosts import hosts_in
from symbiote.security.permits import FEW_LINKS, MANY_LINKS, SOME_LINKS, LinkBudget, Standing, TurnGrants
from symbiote.security.policy import Verdict


class Standings:
    def __init__(self) -> None:
        self._grants: WeakKeyDictionary[Session, tuple[int, TurnGrants]] = WeakKeyDictionary()
        self._budgets: dict[str, LinkBudget] = {}
        """By chat, that of its latest request. It outlasts the session's stay in memory, as sub-agents may."""

    def of(self, session: Session, turn: Turn, links: Set[str]) -> Standing:
        state, grants = session.state, self._of_turn(session, turn)
        budget = grants.links
        budget.last = min(budget.last, budget.followed + _budget(state, turn))
        words = _own_words(turn) if state.tainted else ""
        return Standing(
            links=links,
            # The addresses that a person gave are extra, however many they are.
            links_left=budget.last + words.count("://") - budget.followed,
            named=frozenset(hosts_in(" ".join(links_in(words)))),
            granted=frozenset(grants.permits),
            job_session=turn.opener.lineage[0] if turn.opener.run and turn.opener.lineage else "",
        )

    def grant(self, session: Session, turn: Turn, verdict: Verdict) -> None:
        """For a call that is free or approved. An approved link begins a new budget."""
        grants = self._of_turn(session, turn)
        grants.permits |= verdict.grants
        if verdict.follows and verdict.concerns:
            grants.links.last = grants.links.followed + _budget(session.state, turn)
        if verdict.follows:
            grants.links.followed += 1

    def _of_turn(self, session: Session, turn: Turn) -> TurnGrants:
        if session not in self._grants or self._grants[session][0] != turn.began:
            self._grants[session] = turn.began, TurnGrants(self._link_budget(session, turn))
        return self._grants[session][1]

    def _link_budget(self, session: Session, turn: Turn) -> LinkBudget:
        lineage = session.state.first.lineage if session.state.first else ()
        chat = lineage[0] if lineage else session.id
        if chat not in self._budgets or not (lineage or turn.opener.source == "child"):
            self._budgets[chat] = LinkBudget(turn.followed)
        return self._budgets[chat]


def _budget(state: State, turn: Turn) -> int:
    """A sub-agent that a tainted turn started may have been handed private data in its task."""
    if turn.read_private:
        return FEW_LINKS
    return SOME_LINKS if state.private_in_view or (state.is_child and state.foreign) else MANY_LINKS


def _own_words(turn: Turn) -> str:
    """A guest in a private chat speaks for their own browser profiles, as the owner does for theirs."""
    if turn.opener.sender.is_owner or turn.opener.chat.shared:
        return turn.owner_words
    return "\n".join(each.text for each in turn.messages if not each.untrusted)
