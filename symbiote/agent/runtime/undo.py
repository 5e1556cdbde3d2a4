"""/undo: take back what a turn did to files."""

import re
from pathlib import Path

from symbiote.agent.session.session import Session
from symbiote.core.errors import Forbidden, Invalid
from symbiote.core.inbound import Inbound
from symbiote.security.checkpoints import Checkpoints, wording


async def undo_command(checkpoints: Checkpoints, root: Path, session: Session, message: Inbound, words: str) -> str:
    if not message.sender.is_owner:
        raise Forbidden("Only my owner can undo changes to files.")
    if not (given := re.fullmatch(r"([0-9]{1,15})?\.?", words)):
        raise Invalid("Send /undo for the last turn that changed files in this chat, or /undo NUMBER for a checkpoint.")
    number = int(given[1]) if given[1] else None
    result = await checkpoints.undo(f"{session.id} {message.id}", number, session.id, session.state.outcomes)
    return wording.report(result, root, named=session.private)
