"""The tools, what they may reach, and the agents that have them."""

from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.daemon.agents import load_agent
from symbiote.daemon.connections import Connections
from symbiote.daemon.following.change import Apply, Change
from symbiote.daemon.wiring.agent import agent_registry
from symbiote.daemon.wiring.registry import Given
from symbiote.daemon.wiring.secrets import secrets_of
from symbiote.daemon.wiring.tools import toolbox_of
from symbiote.mcp.client import Servers
from symbiote.security.address import AddressGuard
from symbiote.security.file_taint import FileTaint
from symbiote.security.policy import Policy
from symbiote.security.sandbox import Sandbox
from symbiote.security.secrets import Secrets
from symbiote.security.workspace import Workspace
from symbiote.storage.stores import Stores
from symbiote.tools.browser.service import Browser
from symbiote.tools.plugins import Plugins
from symbiote.tools.processes import Processes
from symbiote.tools.registry import Toolbox
from symbiote.tools.search_engines import Engines


def folders(change: Change) -> Apply:
    use, new = change.parts.use, change.new
    workspace, wanted = use(Workspace), change.stage(Workspace(new.home, new.settings.tools.folders, new.path))

    def apply() -> None:
        if not all(any(wanted.reaches(root, each) for root in wanted.roots) for each in workspace.roots):
            use(Connections).aside(use(Processes).stop_background())  # They have the folder that was taken away.
        if workspace.roots != wanted.roots:
            workspace.roots, workspace.folders = wanted.roots, wanted.folders
            use(FileTaint).watch_anew()
        use(Sandbox).follow(new.settings.timezone)

    return apply


def rules(change: Change) -> Apply:
    use, settings, secrets = change.parts.use, change.new.settings, secrets_of(change.new)

    def apply() -> None:
        use(Policy).settings = settings.tools
        use(AddressGuard).follow(settings.tools)
        use(Engines).follow(settings.search, settings.tools, change.new.env)
        allowed = {(each.name, host) for each in secrets for host in each.hosts}
        if any((each.name, host) not in allowed for each in use(Secrets).all for host in each.hosts):
            use(Connections).aside(use(Processes).stop_background())  # They could go on using it.
        use(Secrets).all = secrets

    return apply


def browser(change: Change) -> Apply:
    """An open browser was started with the old settings, and may hold connections that the new ones forbid."""
    use = change.parts.use

    def apply() -> None:
        use(Browser).follow(change.new.settings.browser)
        use(Connections).aside(use(Browser).close_after_calls())

    return apply


def plugins(change: Change) -> Apply:
    old, stores = change.parts.use(Plugins), change.parts.use(Stores)
    same = change.old.env == change.new.env
    sections = change.old.settings.plugins.items()
    kept = {name: old[name] for name, each in sections if name in old and change.new.settings.plugins.get(name) == each}
    new = change.stage(Plugins(change.new, kept if same else {}))

    def apply() -> None:
        stores[:] = [*(each for each in stores if each not in old.stores), *new.stores]
        change.parts.renew(Plugins, new)

    return apply


def toolbox(change: Change) -> Apply:
    use, before, new = change.parts.use, change.old.settings, change.new
    tools = toolbox_of(new, [*change.coming(Plugins).tools, *use(Given).tools], change.coming(Servers))
    # With other folders, an agent's file must be checked again: the model may be able to write it.
    loaded = before.agents if before.tools.folders == new.settings.tools.folders else {}
    named = [
        use(AgentRegistry).definitions[name]
        if loaded.get(name) == entry
        else load_agent(name, entry, new, change.coming(Workspace))
        for name, entry in new.settings.agents.items()
    ]
    agents = agent_registry(change.parts, new, tools, named)

    def apply() -> None:
        use(Toolbox).adopt(tools)
        use(AgentRegistry).adopt(agents)

    return apply
