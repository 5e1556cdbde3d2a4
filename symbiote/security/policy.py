"""The one decision that every tool call passes: allow, ask the owner, or deny."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from symbiote.config.settings import ToolSettings
from symbiote.core.taint import plain_link
from symbiote.core.tools import BoundCall, Reach, ToolContext, ToolError
from symbiote.security.checkpoints import Checkpoints
from symbiote.security.git_files import steers_git
from symbiote.security.hosts import host_of, in_domains, matches, whole_site
from symbiote.security.permits import COMMANDS_TO, HOST, LOGIN_AT, SECRET, Concern, Standing, command_permit, subjects
from symbiote.security.sandbox import Sandbox
from symbiote.security.workspace import Workspace
from symbiote.storage.system import Permit, System

AFTER = "after the agent read untrusted text"
THIS_TURN = "(a yes holds for the rest of this turn)"
READS_NOTHING = ("write", "tool_search")


@dataclass(frozen=True)
class Verdict:
    call: BoundCall
    reach: Reach
    concerns: list[Concern]
    """Why the owner must be asked, if at all."""
    context: ToolContext
    """With what the call may do once no concern is left."""
    private: bool
    """It reads the owner's private data."""
    follows: bool
    """It spends one of the turn's links."""
    grants: frozenset[str]
    """The permits that hold for the rest of the turn once it runs."""


@dataclass
class Policy:
    settings: ToolSettings
    workspace: Workspace
    sandbox: Sandbox
    system: System

    async def judge(self, call: BoundCall, context: ToolContext, turn: Standing) -> Verdict:
        """Raises ToolError to deny. A tool that this person may not use never gets here: the toolbox lacks it."""
        declared = call.tool.reach(call.arguments, context)
        reach, name = declared or Reach(private=True), call.tool.name
        self._deny(reach, context)
        permits = self._permits(context, turn) | turn.granted
        logins = [*map(whole_site, turn.named), *subjects(permits, LOGIN_AT)]
        followed = self._followed(reach, turn, permits) if context.tainted else ""

        concerns = [*self._always(call, reach, context), *self._connections(reach, context)]
        concerns += self._secret_uses(reach, context).values()
        if context.tainted:
            concerns += [*self._sending(reach, turn, logins), *self._signalling(reach, context, turn, followed)]
            concerns += [*self._changing(reach, context), *await self._destroying(reach, context)]
            if not declared and call.tool.traits.effect == "outside":
                concerns.append(Concern(f"it may act outside, {AFTER}", f"tool {name}"))
        never_held = context.audience == "owner" and name in self.settings.allow and not reach.in_owners_name
        if never_held:
            concerns, granted = [], replace(context, may_use_labelled=True)
        else:
            granted = self._granted(reach, context, permits, logins)
        if reach.command and context.sender.is_owner and self.settings.secrets:
            secrets = tuple(self.settings.secrets) if never_held else self._secrets(reach, context, permits)
            granted = replace(granted, secrets=secrets)
        if reach.command and await self.sandbox.problem():
            reason = "there is no sandbox here, so the command can read whatever you can"
            concerns.append(Concern(reason, command_permit(reach.command, "unsandboxed command"), taint=False))
        concerns = [each for each in concerns if not each.covered_by(permits)]

        grants = {each.permit for each in concerns if each.lasts == "turn"}
        if reach.page and not context.tainted:  # A clean request does the owner's will, as if they had named the site.
            grants.add(LOGIN_AT + whole_site(reach.page))
        elif reach.site:
            grants.add(LOGIN_AT + reach.site)
        # Code can make use of any answer, even of whether an edit found its text.
        probes = context.from_code and call.tool.traits.trusted and name not in READS_NOTHING
        return Verdict(call, reach, concerns, granted, reach.private or probes, bool(followed), frozenset(grants))

    def _deny(self, reach: Reach, context: ToolContext) -> None:
        for host in filter(None, (reach.url and host_of(reach.url), reach.site, *reach.hosts)):
            allowed = self.settings.allowed_domains
            if in_domains(host, self.settings.blocked_domains) or not (allowed is None or in_domains(host, allowed)):
                raise ToolError(f"The owner's settings do not allow {host}.")
        if not context.sender.is_owner:
            paths = [path for path in (reach.reads, reach.writes) if path]
            if any(map(self.workspace.is_private, paths)) or (reach.writes and self.workspace.steers(reach.writes)):
                raise ToolError("That file is the owner's alone.")
            if any(self.workspace.in_other_group(path, context.chat) for path in paths):
                raise ToolError("That file is a group's alone.")

    def _always(self, call: BoundCall, reach: Reach, context: ToolContext) -> Iterator[Concern]:
        name = call.tool.name
        if name in self.settings.ask:
            yield Concern(f"tools.ask names {name}", f"tool {name}", taint=False)
        if call.tool.traits.ask or reach.in_owners_name:
            yield Concern(f"{name} always asks", taint=False)
        if context.chat.shared and context.sender.is_owner and not reach.public:
            reason = "it uses your private data or acts for you, in a shared chat"
            yield Concern(reason, f"{name} in groups", taint=False)
        if reach.writes and steers_git(self.workspace.resolve(reach.writes)):
            yield Concern("git takes hooks or settings from that file, which can run programs as you", taint=False)

    def _connections(self, reach: Reach, context: ToolContext) -> Iterator[Concern]:
        """A labelled file may be a planted program, so a command that uses one is held even in a clean turn."""
        if not _exposed(reach, context):
            return
        why = "with files that an outsider may have written" if reach.uses_labelled else AFTER
        prefix, taint = command_permit(reach.command, "command"), not reach.uses_labelled
        if not reach.hosts:
            yield Concern(f"the command has network and names no host, {why}", prefix, taint=taint)
        for host in reach.hosts:
            if reach.uses_labelled or not matches(host, self.settings.trusted_hosts):
                reason = f"the command has network to {host}, {why}"
                yield Concern(reason, COMMANDS_TO + host, taint=taint, wider=(prefix,))

    def _secret_uses(self, reach: Reach, context: ToolContext) -> dict[str, Concern]:
        """By name. Programs such as git use a secret unnamed, so reaching one of its hosts counts as using it."""
        if not (context.sender.is_owner and _exposed(reach, context)):
            return {}
        uses, taint = {}, not reach.uses_labelled
        for name, secret in self.settings.secrets.items():
            reason = f"the command can act as you with {name} at {', '.join(secret.hosts)}"
            narrow = command_permit(reach.command, f"{SECRET}{name} for")
            if not reach.hosts:
                uses[name] = Concern(reason, narrow, taint=taint, wider=(SECRET + name,))
            elif any(matches(host, secret.hosts) for host in reach.hosts):
                uses[name] = Concern(reason, SECRET + name, taint=taint, wider=(narrow,))
        return uses

    def _secrets(self, reach: Reach, context: ToolContext, permits: set[str]) -> tuple[str, ...]:
        """Those that the command may use once no concern is left."""
        if not _exposed(reach, context):
            return tuple(self.settings.secrets)
        asked = self._secret_uses(reach, context)
        return tuple(name for name in self.settings.secrets if name in asked or SECRET + name in permits)

    def _sending(self, reach: Reach, turn: Standing, logins: list[str]) -> Iterator[Concern]:
        trusted = self.settings.trusted_hosts
        if reach.url and plain_link(reach.url) not in turn.links and not matches(host := host_of(reach.url), trusted):
            yield Concern(f"the agent composed this address {AFTER}, so it could carry your data", HOST + host)
        if reach.site and not matches(reach.site, trusted):
            yield Concern(f"it puts data into {reach.site}, {AFTER}", f"input to {reach.site}", lasts="chat")
        if reach.login and not matches(reach.page, logins):
            reason = f"the browser may be logged in at {reach.page}, which you did not name {THIS_TURN}"
            yield Concern(reason, LOGIN_AT + reach.page, lasts="turn")
        if reach.sends:
            yield Concern(f"it acts in another chat, {AFTER}", f"chat {reach.sends}")
        if reach.server:
            whole = f"server {reach.server}"
            yield Concern(f"it goes to the MCP {whole}, {AFTER}", f"tool {reach.server_tool}", wider=(whole,))

    def _signalling(self, reach: Reach, context: ToolContext, turn: Standing, followed: str) -> Iterator[Concern]:
        """Data can leave without a composed address: by the choice of links, or in a query that code has built."""
        if context.from_code and context.read_private and (followed or reach.searches):
            yield Concern(f"code would send it out after private data was read, and {AFTER}")
        elif followed and turn.links_left <= 0:
            reason = f"this turn has followed many links {AFTER}, and their choice could spell out your data"
            yield Concern(reason, HOST + followed)

    def _changing(self, reach: Reach, context: ToolContext) -> Iterator[Concern]:
        space, path = self.workspace, reach.writes
        if steered := reach.steers or (path and space.steers(path) and "persona files or skills"):
            yield Concern(f"it changes {steered}, {AFTER}", f"changes to {steered}")
        if path and space.in_other_group(path, context.chat):
            yield Concern(f"a group can read that file, and it is written {AFTER}", "writing in groups' folders")
        for folder in space.folders:
            if reach.writes_folders or (path and space.folder_of(path) == folder):
                yield Concern(f"it writes in one of your folders, {AFTER} {THIS_TURN}", f"folder {folder}", "turn")

    async def _destroying(self, reach: Reach, context: ToolContext) -> list[Concern]:
        if reach.writes and not await context.use(Checkpoints).can_keep(self.workspace.resolve(reach.writes)):
            return [Concern(f"it changes a file that is too large for undo, {AFTER}")]
        if reach.writes_folders and not self.workspace.folders:  # With folders, each of them asks.
            return [Concern(f"it may change files that are too large for undo, {AFTER}", "commands on large files")]
        return []

    def _followed(self, reach: Reach, turn: Standing, permits: set[str]) -> str:
        """The host that learns which link or button the model chose, unless it may be sent anything."""
        if reach.url:
            host = host_of(reach.url) if plain_link(reach.url) in turn.links else ""
        else:
            host = reach.page if reach.clicks and f"input to {reach.page}" not in permits else ""
        return "" if not host or HOST + host in permits or matches(host, self.settings.trusted_hosts) else host

    def _granted(self, reach: Reach, context: ToolContext, permits: set[str], logins: list[str]) -> ToolContext:
        if _exposed(reach, context):
            permitted = (*subjects(permits, COMMANDS_TO), *subjects(permits, HOST), *self.settings.trusted_hosts)
            context = replace(
                context,
                hosts=(*reach.hosts, *permitted) if reach.hosts else None,
                may_use_labelled=any(self._connections(reach, context)),
            )
        if not context.tainted:
            return context
        return replace(
            context,
            may_write_folders=reach.writes_folders
            or (bool(self.workspace.folders) and all(f"folder {each}" in permits for each in self.workspace.folders)),
            logins=(*logins, reach.page) if reach.login else tuple(logins),
        )

    def _permits(self, context: ToolContext, turn: Standing) -> set[str]:
        """A permit for always serves the owner alone; one for a chat serves that chat."""
        scopes = {context.session_id, turn.job_session or context.session_id}
        if context.sender.is_owner:
            scopes.add("")
        return {permit.what for permit in self.system.rows(Permit).values() if permit.session_id in scopes}


def _exposed(reach: Reach, context: ToolContext) -> bool:
    """Whether it is a command with network that an outsider may steer, by words or by a planted file."""
    return reach.network and (context.tainted or reach.uses_labelled)
