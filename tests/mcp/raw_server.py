"""An MCP server of the older protocol, without the SDK, so that it can misbehave."""

import base64
import io
import json
import os
import signal
import subprocess
import sys
import time

OBJECT = {"type": "object"}
NAMES = ["environment", "picture", "grow", "die", "hang", "fail", "dotted.name", "unwanted", "long" * 30]
TOOLS = [{"name": name, "inputSchema": OBJECT} for name in NAMES]
TOOLS += [{"name": f"filler{n}", "description": f"Count widget{n}. " * 20, "inputSchema": OBJECT} for n in range(200)]
TOOLS += [
    {"name": "bare"},
    {"name": "odd", "inputSchema": {"$schema": "x", "properties": {"a": True, "b": {"type": "array"}}}},
    {"name": "far", "inputSchema": OBJECT | {"properties": {"a": {"$ref": "other.json"}}}},
    {"name": "mistyped", "inputSchema": OBJECT | {"properties": {"a": {"type": "text"}}}},
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def run(name):
    if name == "die":
        os._exit(3)
    if name == "grow":
        TOOLS.append({"name": "grown", "inputSchema": OBJECT})
        send(method="notifications/tools/list_changed")
    if name == "picture":
        import PIL.Image

        PIL.Image.new("RGB", (8, 8), "red").save(out := io.BytesIO(), "PNG", icc_profile=b"profile")
        bad_checksum = out.getvalue().replace(b"ICC Profile", b"ICC profile")
        datas = base64.b64encode(bad_checksum).decode(), "AAAA"
        return {"content": [{"type": "image", "mimeType": "image/png", "data": data} for data in datas]}
    text = json.dumps(dict(os.environ)) if name == "environment" else f"ran {name}"
    return {"content": [{"type": "text", "text": text}], "isError": name == "fail"}


if pids := os.environ.get("PIDS_PATH"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    with open(pids, "w") as file:
        file.write(f"{os.getppid()} {os.getpid()} {child.pid}")
print("A banner that is not JSON", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method, params = request.get("method"), request.get("params") or {}
    if "id" not in request or params.get("name") == "hang":
        continue
    if method == "initialize":
        about = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "raw", "version": "1"}}
        send(id=request["id"], result={"protocolVersion": "2025-06-18", **about})
    elif method == "tools/list":
        at = int(params.get("cursor") or 0)
        more = {"nextCursor": str(at + 50)} if at + 50 < len(TOOLS) else {}
        send(id=request["id"], result={"tools": TOOLS[at : at + 50], **more})
    elif method == "tools/call":
        send(id=request["id"], result=run(params["name"]))
    else:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
if pids:
    time.sleep(60)
