"""What a scheduled task tells the keeper to run."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Job:
    command: list[str]
    home: str
    output: str

    def pack(self) -> str:
        """One plain word. Task Scheduler expands %NAME% and $(Arg0) in arguments, and has no escape for them."""
        return urlsafe_b64encode(json.dumps(asdict(self)).encode()).decode()

    @classmethod
    def unpack(cls, word: str) -> "Job":
        return cls(**json.loads(urlsafe_b64decode(word)))
