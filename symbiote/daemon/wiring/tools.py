"""Builds the tools and what they use."""

from collections.abc import Sequence

from symbiote.agent.runtime.approvals import Approvals
from symbiote.config.load import Config
from symbiote.core.tools import Tool
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.mail.account import Account
from symbiote.mcp.client import Servers
from symbiote.security.address import AddressGuard
from symbiote.security.dialer import Dialer
from symbiote.security.file_taint import FileTaint
from symbiote.security.git.guard import GitGuard
from symbiote.security.mirror import Mirror
from symbiote.security.sandbox import Sandbox
from symbiote.security.workspace import Workspace
from symbiote.storage.interface import Storage
from symbiote.storage.stores import Stores
from symbiote.storage.system import System
from symbiote.tools.browser.service import Browser
from symbiote.tools.calendar.service import Calendars
from symbiote.tools.code.folders import CodeFolders
from symbiote.tools.fetch import Fetcher
from symbiote.tools.plugins import Plugins
from symbiote.tools.processes import Processes
from symbiote.tools.readable import Reader
from symbiote.tools.registry import Toolbox, builtin_tools
from symbiote.tools.search_engines import Engines
from symbiote.tools.skills.library import Skills


def add_tools(parts: ServiceRegistry, config: Config, tools: Sequence[Tool]) -> None:
    workspace = parts.add(Workspace(config.home, config.settings.tools.folders, config.path))
    parts.add(Fetcher(parts.add(Dialer(parts.add(AddressGuard(config.settings.tools)), config.proxies))))
    parts.add(Reader())
    parts.add(Calendars(config.settings, config.proxies))
    if config.settings.mail:
        parts.add(Account(config.settings.mail, config.redact))

    def held(session_id: str) -> bool:
        return any(each.session_id == session_id for each in parts.use(Approvals).pending())

    local = parts.use(Storage).local
    parts.add(Browser(config.settings.browser, parts.use(Dialer), local.kept("browser"), held))
    parts.use(Stores).append(parts.add(CodeFolders(local.kept("code"))))
    git = GitGuard(workspace, local.derived("git"))
    git.recover()
    sandbox = parts.add(Sandbox(workspace, config.settings.timezone))
    parts.add(Processes(sandbox, parts.add(FileTaint(parts.use(System), workspace)), git))
    parts.add(Engines(config.settings.search, config.settings.tools, config.env))
    parts.add(Skills(workspace, parts.use(FileTaint)))
    parts.add(Mirror(config, parts.use(Storage), parts.use(FileTaint)))
    servers = parts.add(Servers(config))
    plugins = parts.add(Plugins(config, {}))
    parts.use(Stores).extend(plugins.stores)
    parts.add(toolbox_of(config, [*plugins.tools, *tools], servers))


def toolbox_of(config: Config, more: Sequence[Tool], servers: Servers) -> Toolbox:
    set_up = {"calendar": bool(config.settings.calendars), "mail": bool(config.settings.mail)}
    built_in = [each for each in builtin_tools() if set_up.get(each.traits.needs, True)]
    idle = [each.name for each in builtin_tools() if each not in built_in]
    return Toolbox(config.settings.tools, [*built_in, *more], servers.usable(), idle)
