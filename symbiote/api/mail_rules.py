"""Mail rules. All of it is the owner's."""

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.api.routing import Routes
from symbiote.api.wire import OK, Ok, use
from symbiote.config.section import Section
from symbiote.core.mail_rules import MailRuleView, Terms
from symbiote.mail.rules import MailWatch

routes = Routes()


class MailRuleBody(Section):
    prompt: str = Field(description="Given to the agent, with the email as untrusted text.")
    name: str | None = None
    sender: str | None = Field(default=None, description="Part of the sender's name or address.")
    to: str | None = Field(default=None, description="Part of a recipient's name or address.")
    subject: str | None = Field(default=None, description="Part of the subject.")
    words: str | None = Field(default=None, description="Words that the email must all contain.")
    folder: str | None = Field(default=None, description="By default, INBOX.")
    quiet_hours: bool | None = Field(default=None, description="Unless false, runs wait until quiet hours end.")


class MailRuleList(TypedDict):
    rules: list[MailRuleView]


@routes.get("/api/v1/mail/rules")
async def rules(request: web.Request) -> MailRuleList:
    """List the mail rules, with their state, runs and permits."""
    return {"rules": use(request, MailWatch).all()}


@routes.post("/api/v1/mail/rules")
async def create(request: web.Request, body: MailRuleBody) -> MailRuleView:
    """Make a rule for mail that comes from now on. The same rule sent twice makes one."""
    return await use(request, MailWatch).create(Terms(**body.model_dump(by_alias=False, exclude_none=True)))


@routes.post("/api/v1/mail/rules/check")
async def check(request: web.Request) -> MailRuleList:
    """Look for new mail now."""
    await use(request, MailWatch).check()
    return {"rules": use(request, MailWatch).all()}


@routes.delete("/api/v1/mail/rules/{id}")
async def delete(request: web.Request) -> Ok:
    """Delete a mail rule, with its runs and permits."""
    await use(request, MailWatch).delete(request.match_info["id"])
    return OK
