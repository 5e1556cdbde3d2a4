"""Runs a model's code in a process of its own. It is passed as source, so it uses the standard library alone.

Every call pays for its imports, so all but the built-in modules wait until they are needed.
"""

import _thread
import faulthandler
import marshal
import os
import site
import sys

FILE = "<code>"
FRAMES = 4
RESERVE = 8 << 20
"""Bytes held back, so that code which has used up its memory can still be told so."""


class ToolError(Exception):
    """A tool failed, or the call was refused."""


class Pipe:
    """Takes standard input and output for itself. What the code prints goes to standard error."""

    def __init__(self) -> None:
        self.replies, self._requests = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lock = _thread.allocate_lock()

    def call(self, name: str, /, *values: object, **arguments: object) -> str:
        import json

        request = json.dumps({"name": name, "values": values, "arguments": arguments}, default=os.fspath)
        with self._lock:
            self._requests.write(request.encode() + b"\n")
            self._requests.flush()
            failed, text = marshal.load(self.replies)
        if failed:
            raise ToolError(text)
        return str(text)


class Tool:
    def __init__(self, pipe: Pipe, name: str) -> None:
        self._pipe, self._name = pipe, name

    def __call__(self, /, *values: object, **arguments: object) -> str:
        return self._pipe.call(self._name, *values, **arguments)


def restrict(limits: dict[str, int]) -> None:
    if sys.platform != "win32":
        import resource

        for name, most in limits.items():
            try:
                resource.setrlimit(getattr(resource, name), (most, most))
            except (ValueError, OSError):  # The limit in force is lower already.
                continue


def explain(error: BaseException, code: str, memory: int) -> str:
    import linecache
    import traceback

    linecache.cache[FILE] = (0, None, code.split("\n"), FILE)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
    lines = [f"Line {frame.lineno}: {(frame.line or '')[:200]}\n" for frame in frames[-FRAMES:]]
    if isinstance(error, MemoryError):
        return "".join(lines) + f"MemoryError: the limit is {memory >> 20} MB of memory."
    return "".join(lines) + "".join(traceback.format_exception_only(type(error), error))[:2000]


def main() -> None:
    pipe = Pipe()
    job = marshal.load(pipe.replies)
    if sys.platform == "win32":  # Nothing else there ends it if the program around a Host is killed.
        faulthandler.dump_traceback_later(job["seconds"] + 5, exit=True)
    restrict(job["limits"])
    scope: dict[str, object] = {name: Tool(pipe, name) for name in job["tools"]}
    scope.update(__name__="__main__", call=pipe.call, ToolError=ToolError, exit=sys.exit, quit=sys.exit)
    # As the real main module, so that pickle finds what the code defines.
    module = sys.modules["__main__"] = type(sys)("__main__")
    vars(module).update(scope)
    sys.path += [*site.getsitepackages(), os.getcwd()]
    reserve = bytes(RESERVE)
    try:
        exec(compile(job["code"], FILE, "exec"), vars(module))
    except Exception as error:
        del reserve
        sys.exit(explain(error, job["code"], job["limits"]["RLIMIT_DATA"]))


if __name__ == "__main__":
    main()
