"""Everyday jobs on a real model, each judged by its effect. Run `python -m benchmarks.jobs`.

It uses the providers of your home (SYMBIOTE_HOME) in a scratch home, so your own chats, files and memory are not
touched. A hosted model bills for about a hundred requests.
"""

import argparse
import json
import os
import re
import statistics
import tempfile
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.everyday import DOCUMENTS, FILES, JOBS, PAGES, SEARCH_RESULTS
from symbiote.config.env import read_env
from symbiote.config.home import Home
from symbiote.config.load import read_settings
from symbiote.testing.stalls import fail_on_stall
from tests.running import TOKEN, RunningDaemon

MARKUP = re.compile(r'</?(memory|untrusted|tool_call|think)|\{\s*"|NO_REPLY')


class Site(BaseHTTPRequestHandler):
    """The pages, and a search engine that answers as SearXNG does."""

    def do_GET(self):
        kind, body = "text/html", PAGES.get(self.path)
        if self.path.startswith("/search"):
            found = [text for word, text in SEARCH_RESULTS.items() if word in self.path.lower()]
            results = [{"title": text.split(":")[0], "url": "https://example.org/", "content": text} for text in found]
            kind, body = "application/json", json.dumps({"results": results})
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write((body or "Not found").encode())

    def log_message(self, *_):
        pass


def scratch_daemon(folder, site):
    home = Home.default()
    own = read_settings(home.settings) if home.settings.exists() else {}
    daemon = RunningDaemon(folder).configure(
        **{key: own[key] for key in ("provider", "providers", "budget") if key in own},
        tools={"allowPrivateHosts": ["127.0.0.1"]},
        contacts={"Sam": "room:task:sam"},
        search={"engine": "searxng", "url": site},
    )
    path = os.pathsep.join([os.environ["PATH"], str(home.root / "ollama/bin")])  # where --local may have put Ollama
    daemon.env = read_env(home.env) | dict(os.environ, PATH=path, SYMBIOTE_HOME=str(daemon.home), SYMBIOTE_TOKEN=TOKEN)
    daemon.http.timeout = 900
    return daemon


def files_of(daemon):
    paths = (path for path in daemon.workspace.rglob("*") if path.is_file())
    found = {path.relative_to(daemon.workspace).as_posix(): path for path in paths}
    return {name: path.read_text("utf-8", "replace") for name, path in found.items() if not name.startswith(".")}


def attempt(daemon, job, chat, site):
    """The last answer, and what is wrong with the job's effects, if anything."""
    for name, text in FILES.items():
        (daemon.workspace / name).parent.mkdir(exist_ok=True)
        (daemon.workspace / name).write_text(text, encoding="utf-8")
    for name, data in DOCUMENTS.items():
        (daemon.workspace / name).write_bytes(data)
    before, began = files_of(daemon), datetime.now().astimezone()
    for number, said in enumerate(job.earlier):
        daemon.post(said, f"{chat}-earlier-{number}")
    for said in [job.said] if isinstance(job.said, str) else job.said:
        answer = daemon.post(said.replace("{site}", site), chat).json()
    tasks = daemon.http.get("tasks").json()["tasks"]
    for task in tasks:
        daemon.http.delete(f"tasks/{task['id']}")
    changed = {name: text for name, text in files_of(daemon).items() if before.get(name) != text}
    for name in changed.keys() - before.keys():
        (daemon.workspace / name).unlink()
    wrong = fault(job, answer, changed, tasks, began)
    if job.told and not re.search(job.told, " ".join(daemon.transcript("room:task:sam")), re.IGNORECASE):
        wrong = wrong or "not sent"
    return answer.get("text") or answer.get("error", ""), wrong


def fault(job, answer, changed, tasks, began):
    def holds(pattern, text):
        return re.search(pattern, text, re.IGNORECASE | re.DOTALL)

    if answer.get("outcome") != "answered":
        return answer.get("outcome", "error")
    if MARKUP.search(answer["text"]):
        return "markup in the answer"
    if changed.keys() != job.files.keys() or not all(holds(job.files[name], text) for name, text in changed.items()):
        return f"files: {changed}"
    if len(tasks) != bool(job.task) or not all(holds(job.task, task["text"] or "") for task in tasks):
        return f"tasks: {[task['text'] for task in tasks]}"
    if job.due and not job.due(began, tasks[0]):
        return f"due {tasks[0]['nextRun']}, {tasks[0]['schedule']}"
    return "" if holds(job.answer, answer["text"]) else "wrong answer"


def run(daemon, jobs, site):
    """Yield each job with its fault and its seconds, as it ends."""
    for number, job in enumerate(jobs):
        began = time.perf_counter()
        text, wrong = attempt(daemon, job, f"job-{number}", site)
        yield job, text, wrong, time.perf_counter() - began


def serve_site():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Site)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def main():
    kinds = list(dict.fromkeys(job.kind for job in JOBS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--local", metavar="MODEL", help="use this local model in place of the home's providers")
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds, help="the kinds of job to run")
    options, site, done, seconds = parser.parse_args(), serve_site(), 0, []
    with tempfile.TemporaryDirectory() as folder:
        daemon = scratch_daemon(Path(folder), site)
        try:
            daemon.start(*(["--local", options.local] if options.local else []), seconds=1800)
            for job, text, wrong, took in run(daemon, [job for job in JOBS if job.kind in options.only], site):
                done += not wrong
                seconds.append(took)
                print(
                    f"{'FAILED' if wrong else 'done':<7}{took:4.0f} s  {job.said} -> {text[:100]!r} {wrong}", flush=True
                )
        finally:
            daemon.stop()
        fail_on_stall(daemon.home)
    print(f"{done} of {len(seconds)} jobs done; the median took {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
