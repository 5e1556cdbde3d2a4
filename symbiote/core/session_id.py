"""What a session's id may be."""

import re

from symbiote.core.errors import Invalid

SESSION_ID = r"[A-Za-z0-9_:@-][A-Za-z0-9_.:@-]{0,127}"


def check_session_id(value: str) -> str:
    if not re.fullmatch(SESSION_ID, value):
        raise Invalid("A session id is 1 to 128 letters, digits and -_.:@, and does not start with a dot.")
    return value
