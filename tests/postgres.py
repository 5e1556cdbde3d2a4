"""A real PostgreSQL on loopback, in a folder of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.running import eventually, unused_port


def programs():
    """The folder of the server's programs, which Debian keeps off PATH. None if it is not installed."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).parent if found else None


class Postgres:
    """Runs for the length of a `with` block. The keywords are settings of the server."""

    def __init__(self, **settings):
        self.port = unused_port()
        self.settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))  # the user postgres cannot enter pytest's folders
        self.options = {"cwd": self.folder}
        if os.name == "posix" and os.geteuid() == 0:  # the server refuses to run as root
            shutil.chown(self.folder, "postgres")
            self.options["user"] = "postgres"
        initdb = [programs() / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-locale", "--no-sync"], check=True, stdout=subprocess.DEVNULL, **self.options)
        return self.start()

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        query(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        log = self.folder / "log"
        with log.open("ab") as output:
            command = [programs() / "postgres", "-D", "data", *settings]
            self.process = subprocess.Popen(command, stdout=output, stderr=output, **self.options)

        def answers():
            assert self.process.poll() is None, log.read_text(errors="replace")
            with suppress(psycopg.OperationalError):
                return query(self.url(), "SELECT 1")

        eventually(answers, 60)
        return self

    def stop(self):
        """Shuts down in good order, ending every connection."""
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)
        return self

    def kill(self):
        """As kill -9 of all its processes: the next start recovers from the write-ahead log."""
        self.process.send_signal(signal.SIGSTOP)  # so that it starts no more of them, and collects none
        os.waitpid(self.process.pid, os.WUNTRACED)
        for pid in self.children():
            os.kill(pid, signal.SIGKILL)
        # A new server does not start while one of them has the shared memory.
        eventually(lambda: all(state.startswith("Z") for state in self.children().values()))
        self.process.kill()
        self.process.wait()
        return self

    def children(self):
        """The state of each process that the server has started, by its id."""
        rows = map(str.split, subprocess.check_output(["ps", "-Ao", "pid=,ppid=,stat="], text=True).splitlines())
        return {int(pid): state for pid, parent, state in rows if int(parent) == self.process.pid}


def query(url, statement, parameters=None):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def tables_with(url, text):
    """The tables, in any schema, that have this text in a row, as text or as bytes."""
    tables = "SELECT format('%I.%I', schemaname, relname) FROM pg_stat_user_tables"
    found = []
    for (table,) in query(url, tables):
        rows = str(query(url, f"SELECT * FROM {table}")).lower()
        if text.lower() in rows:
            found.append(table)
    return found
