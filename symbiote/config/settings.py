"""The keys of symbiote.json."""

from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator

from symbiote.config.agents import AgentSettings, IpcSettings
from symbiote.config.calendars import CalendarName, CalendarSettings
from symbiote.config.languages import SpokenLanguage
from symbiote.config.mail import MailSettings
from symbiote.config.mcp import McpServerSettings, read_servers
from symbiote.config.secrets import SecretName, SecretSettings
from symbiote.config.section import Section
from symbiote.config.storage import StorageSettings
from symbiote.config.values import Origin, SocketUrl, Url, Zone
from symbiote.core.session_id import SESSION_ID

VoiceName = Literal["nova", "alloy", "echo", "onyx", "shimmer", "fable"]


class Price(Section):
    input: float = Field(ge=0, description="US dollars per million input tokens.")
    output: float = Field(ge=0, description="US dollars per million output tokens.")


class ProviderSettings(Section):
    type: str = Field(description="The kind of service.")
    model: str | None = Field(default=None, description="The model's name. Most types have a default.")
    base_url: Url | None = Field(default=None, description="The service's address, if not the usual one.")
    api_key: str | None = Field(
        default=None, repr=False, description="By default, the type's usual environment variable."
    )
    context_window: int | None = Field(default=None, ge=1000, description="The model's window, in tokens.")
    price: Price | None = Field(default=None, description="Wins over any known price.")
    temperature: float | None = Field(default=None, ge=0, le=2, description="By default it follows the task.")
    reasoning: Literal["off", "low", "medium", "high"] | None = Field(
        default=None, description="How hard the model thinks before it answers. By default, as the service decides."
    )
    profile: Literal["small", "full"] | None = Field(
        default=None, description="How the model is prompted. By default, small if Ollama reports a small model."
    )
    stall_seconds: float | None = Field(
        default=None, gt=0, description="Silence within an answer after which the next provider is tried."
    )
    fallback: bool = Field(default=False, description="Try this entry after those that are not marked.")


class ToolSettings(Section):
    enabled: list[str] | None = Field(default=None, description="If given, the whole list of tools.")
    disabled: list[str] = Field(default=[], description="Tools that are neither shown nor callable.")
    offer: Literal["core", "all"] = Field(default="core", description="Which tools every request describes.")
    folders: list[str] = Field(
        default=[], description="Folders beside the workspace that file tools and commands may use."
    )
    ask: list[str] = Field(default=[], description="Tools that always need approval.")
    allow: list[str] = Field(default=[], description="Tools that never need it in the owner's private chats.")
    grants: dict[str, list[str]] = Field(
        default={}, description='The tools of each guest, by name; "*" is every guest.'
    )
    approval_minutes: float = Field(
        default=30, gt=0, description="After this long, an unanswered approval is a denial."
    )
    allow_private_hosts: list[str] = Field(
        default=[], description="Private hosts, addresses or ranges that may be fetched."
    )
    trusted_hosts: list[str] = Field(default=[], description="Hosts that may be sent anything without approval.")
    allowed_domains: list[str] | None = Field(
        default=None, description="If given, the only domains that may be visited."
    )
    blocked_domains: list[str] = Field(default=[], description="Domains that may not be visited.")
    secrets: dict[SecretName, SecretSettings] = Field(
        default={}, description="Variables from `.env` that commands can use but not see, by name."
    )


class SessionSettings(Section):
    max_iterations: int = Field(default=50, ge=1, description="Model requests between progress checks in a turn.")
    max_tokens: int = Field(default=200_000, ge=2000, description="The most of the model's window to use.")
    max_reply_tokens: int = Field(default=8192, ge=1, description="The longest reply.")
    max_concurrent: int = Field(default=32, ge=1, description="Sessions that run side by side.")
    max_subagents: int = Field(default=8, ge=0, description="Sub-agents that run at once, in all.")
    max_queued: int = Field(default=500, ge=1, description="Messages that may wait; the next is refused.")
    idle_minutes: float = Field(
        default=30, gt=0, description="After this long, a session leaves memory and is archived."
    )


class MemorySettings(Section):
    recall_tokens: int = Field(default=1010, ge=0, description="The most that recall attaches to a message; 0 is off.")
    reflect: bool = Field(default=True, description="Once a day, tidy what is known about you with one model request.")
    semantic: bool = Field(default=False, description="Also rank by meaning. Needs the extra `semantic`.")
    model: str = Field(
        default="Xenova/all-MiniLM-L6-v2", description="The ONNX embedding model: a hub name or a folder."
    )


class GuestSettings(Section):
    messages_per_minute: int = Field(default=30, ge=1, description="For each guest; the next is refused.")
    budget_share: float = Field(
        default=0.25, ge=0, le=1, description="The part of the daily cap that all guests may use."
    )


class VoiceSettings(Section):
    model: str = Field(default="small", description="The Whisper model: a name or a folder.")
    language: SpokenLanguage = Field(
        default=None, description="The language spoken, such as de or de-DE. By default it is detected."
    )
    reply: bool = Field(default=True, description="Answer a voice note with one. Its text goes to Microsoft.")
    voice: VoiceName = Field(default="nova", description="Who speaks.")
    speech_url: SocketUrl | None = Field(
        default=None, description="The WebSocket address of a proxy for the speech service."
    )


class SearchSettings(Section):
    engine: Literal["duckduckgo", "searxng", "brave"] = Field(default="duckduckgo", description="Who answers a search.")
    url: Url | None = Field(default=None, description="The engine's address, if not the usual one. SearXNG needs it.")
    api_key: str | None = Field(default=None, repr=False, description="Brave's key. By default, BRAVE_API_KEY.")
    arxiv_url: Url = Field(default="https://export.arxiv.org/api/query", description="The address of arXiv's API.")

    @model_validator(mode="after")
    def _addressed(self) -> Self:
        if self.engine == "searxng" and not self.url:
            raise ValueError('SearXNG needs "url", the address of your instance')
        return self


class BrowserSettings(Section):
    executable: str | None = Field(default=None, description="Chrome or Chromium. By default it is looked for.")
    headless: bool = Field(default=True, description="Run without a window.")
    sandbox: bool = Field(default=True, description="Use Chromium's own sandbox. Root never has it.")
    idle_minutes: float = Field(default=5, gt=0, description="After this long unused, a chat's tabs close.")
    timeout_seconds: float = Field(default=30, ge=1, description="The longest that one browser call may take.")
    navigations_per_minute: int = Field(default=60, ge=1, description="Page loads and clicks, for each person.")
    max_download_mb: int = Field(default=100, ge=1, description="The largest download.")
    blocked_sites: list[str] = Field(
        default=[
            *("paypal.com", "venmo.com", "cash.app", "wise.com", "revolut.com", "coinbase.com", "binance.com"),
            *("checkout.stripe.com", "dashboard.stripe.com", "pay.google.com", "americanexpress.com", "chase.com"),
            *("bankofamerica.com", "wellsfargo.com", "citi.com", "capitalone.com", "hsbc.com", "barclays.co.uk"),
        ],
        description="Domains that the browser may not reach. By default, some banks and payment sites.",
    )


class BudgetSettings(Section):
    daily_usd: float = Field(default=10, ge=0, description="The most that model requests may cost in a day.")


class CronSettings(Section):
    heartbeat: str | None = Field(
        default=None, description="A cron line for heartbeats, in place of the default interval."
    )


class Settings(Section):
    name: str = Field(default="Symbiote", min_length=1, description="What the agent is called.")
    timezone: Zone | None = Field(default=None, description="The owner's time zone. By default, the machine's.")
    provider: ProviderSettings | None = Field(default=None, description="One provider, in place of `providers`.")
    providers: list[ProviderSettings] = Field(default=[], description="The providers, tried in order.")
    channels: dict[str, dict[str, Any]] = Field(default={}, description="Each chat service's settings, by its name.")
    voice: VoiceSettings = Field(default_factory=VoiceSettings)
    tools: ToolSettings = Field(default_factory=ToolSettings)
    mcp_servers: Annotated[dict[str, McpServerSettings], BeforeValidator(read_servers)] = Field(
        default={}, description="Each MCP server, by its name."
    )
    plugins: dict[str, dict[str, Any]] = Field(default={}, description="Each tool plugin's settings, by its name.")
    mail: MailSettings | None = Field(default=None, description="Your mailbox. Needs the extra `mail`.")
    calendars: dict[CalendarName, CalendarSettings] = Field(default={}, description="Each calendar, by its name.")
    search: SearchSettings = Field(default_factory=SearchSettings)
    browser: BrowserSettings = Field(default_factory=BrowserSettings)
    sessions: SessionSettings = Field(default_factory=SessionSettings)
    memory: MemorySettings = Field(default_factory=MemorySettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)
    guests: GuestSettings = Field(default_factory=GuestSettings)
    contacts: dict[str, Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]*:\S")]] = Field(
        default={}, description='Your own names for people and groups, each with its "CHANNEL:ID".'
    )
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    agents: dict[str, AgentSettings] = Field(default={}, description="More agents to host, by name.")
    cron: CronSettings = Field(default_factory=CronSettings)
    ipc: IpcSettings = Field(default_factory=IpcSettings)
    home_session: str | None = Field(
        default=None,
        pattern=f"^{SESSION_ID}$",
        description="Where warnings and approvals go. By default, the private chat that the owner last used in person.",
    )
    web_host: str = Field(default="127.0.0.1", min_length=1, description="The address to listen on.")
    web_port: int = Field(default=3000, ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    public_url: Url | None = Field(default=None, description="The address that a proxy or a VPN gives the daemon.")
    web_origins: list[Origin] = Field(
        default=[], description="Sites whose pages may call the API, with short-lived guest tokens."
    )

    @model_validator(mode="after")
    def _one_chain(self) -> Self:
        if self.provider and self.providers:
            raise ValueError('both "provider" and "providers" are set. Move the first into the list')
        return self

    @property
    def chain(self) -> list[ProviderSettings]:
        return [self.provider] if self.provider else sorted(self.providers, key=lambda entry: entry.fallback)

    @property
    def zone(self) -> ZoneInfo:
        if self.timezone:
            return ZoneInfo(self.timezone)
        import tzlocal

        return tzlocal.get_localzone()
