"""How the owner is asked about a held call, and the plain words that answer."""

import json
import re
from collections.abc import Sequence

from symbiote.core.events import ApprovalAsked
from symbiote.core.inbound import Job
from symbiote.core.text import shorten

LONGEST_SHOWN, SOURCES_SHOWN = 6000, 3
SHOWN_WHOLE = ("mail_send",)  # Every word goes out in the owner's name, and the tool bounds their number.
YES = r"y|yes|yeah|yep|yup|ok|okay|sure|approved?|allow( it)?|go ahead|do it|please do|👍|✅"
NO = r"n|no|nope|nah|deny|denied|(please )?(don['’]?t|do not)( do (it|that))?|👎|❌"
POLITE = r"please|thanks|thank you"
PLAIN_WORD = re.compile(r"""[("'“‘]*[^\W_]+(?:['’-][^\W_]+)*[)"'”’,.;:!?…]*|[\u2013\u2014]""")
# Parentheses belong to the sentence, unless the word has some of its own.
PUNCTUATED = re.compile(r"(\(?)([^()]+?)([,.;:]?\)?[,.;:]?)|()(.+?)([,.;:]?)")


def yes_or_no(text: str) -> str:
    """`approve` or `deny` if the text is that and no more; else nothing. "Yes, but" and "ok?" are no answers."""
    plain = " ".join(re.sub("[,.!\ufe0f\U0001f3fb-\U0001f3ff]", " ", text.lower()).split())
    for command, words in ("approve", YES), ("deny", NO):
        if re.fullmatch(f"({words})( ({words}|{POLITE})){{0,3}}", plain):
            return command
    return ""


def question(asked: ApprovalAsked, sources: Sequence[str], where: str, job: Job | None = None) -> str:
    """The arguments are shown as JSON in which nothing is invisible and nothing can close the code block."""
    # A change of settings names every address that would get a key, and none may be cut off.
    described = asked.description if asked.tool == "settings" else shorten(asked.description, 300)
    what = as_text(described) or f"run {asked.tool}"
    if job:
        where = f" for the {as_text(job.label.replace('“', '').replace('”', ''))}"
    lines = [f"May I {what}{where}? I ask because {as_text(asked.reason)}."]
    if sources:
        named = ", ".join(as_text(shorten(each, 100)) for each in sources[:SOURCES_SHOWN])
        more = f" and {len(sources) - SOURCES_SHOWN} more" if len(sources) > SOURCES_SHOWN else ""
        lines[0] += f" I had read untrusted text from {named}{more}."
    shown = _visible(asked.arguments)
    longest = len(shown) if asked.tool in SHOWN_WHOLE else LONGEST_SHOWN
    lines.append(f"```json\n{shown[:longest]}\n```")
    if len(shown) > longest:
        lines.append(f"That is the start of {len(shown):,} characters; `symbiote approvals` shows all.")
    lines.append(f"Answer yes or no, or `/approve {asked.call_id}` or `/deny {asked.call_id}`.")
    if asked.widens:
        scope = "task" if job else "chat"
        lines[-1] += f" Add `{scope}` or `always` to the command to allow: {', '.join(map(as_text, asked.widens))}."
    return "\n".join(lines)


def as_text(words: str) -> str:
    """Marks as code what a chat service could take for a link, a mention or markup. A preview would fetch a link."""
    return " ".join(map(_marked, _visible(words).split(" ")))


def _marked(word: str) -> str:
    if PLAIN_WORD.fullmatch(word) or not (parts := PUNCTUATED.fullmatch(word)):
        return word
    before, code, after = (part for part in parts.groups() if part is not None)
    return f"{before}`{code}`{after}"


def _visible(text: str) -> str:
    return "".join(
        each if each.isprintable() and each != "`" else json.dumps(each)[1:-1].replace("`", "\\u0060") for each in text
    )
