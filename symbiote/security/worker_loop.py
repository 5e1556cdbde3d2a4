"""A worker's side of `workers`: for each line of JSON and file that come in, a length and JSON go out."""

import json
import sys
from collections.abc import Callable
from typing import Any

from symbiote.core.errors import Invalid


def serve(answer: Callable[[dict[str, Any], bytes], object]) -> None:
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        try:
            result = answer(request, sys.stdin.buffer.read(request["size"]))
        except Invalid as error:
            result = {"error": str(error)}
        body = json.dumps(result).encode()
        sys.stdout.buffer.write(b"%d\n%s" % (len(body), body))
        sys.stdout.buffer.flush()
