"""Whole recall on a generated corpus, beside rank-bm25 with scikit-learn. Memory is read from /proc, so Linux only."""

import argparse
import asyncio
import multiprocessing
import random
import tempfile
import time
from itertools import accumulate, islice
from pathlib import Path
from statistics import median

from symbiote.config.settings import MemorySettings
from symbiote.core.memory import Record
from symbiote.core.redact import Redactor
from symbiote.memory.store import MemoryStore
from symbiote.storage.files.storage import FileStorage

SMALL, LARGE = 100_000, 1_000_000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]


def texts():
    """Messages of 6 to 24 words, drawn from 50,000 by Zipf's law as it stands once stop words are gone."""
    chance = random.Random(1)
    words = ["".join(chance.choices(SYLLABLES, k=4)) for _ in range(50_000)]
    weights = list(accumulate(1 / (rank + 30) for rank in range(len(words))))
    while True:
        correction = "Actually " if chance.random() < 0.03 else ""
        yield correction + " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(6, 24)))


def queries():
    """Five words of a stored message, so that each passes the gate. As a question, recall is at its widest."""
    chance = random.Random(2)
    return [" ".join(chance.sample(text.split()[1:], 5)) for text in islice(texts(), 0, SMALL, SMALL // 200)]


async def fill(state, size):
    store, corpus = MemoryStore(FileStorage(state, Redactor()), MemorySettings()), enumerate(islice(texts(), size))
    fields = {"audience": "owner", "source": "import"}
    while batch := list(islice(corpus, 5000)):
        await store.add(
            [Record(id=str(n), text=text, at=1.6e9 + 60 * n, conversation=str(n // 30), **fields) for n, text in batch]
        )
    await store.close()


async def measure(state, asked):
    started, times, found = time.perf_counter(), [], 0
    store = MemoryStore(FileStorage(state, Redactor()), MemorySettings())
    await store.get(["0"])
    opened = time.perf_counter() - started
    for query in asked:
        started = time.perf_counter()
        hits = await store.recall(query, "owner", "now", 0, ())
        found += bool("\n".join(f"[{hit.record.source}, {hit.score:.2f}] {hit.record.text}" for hit in hits))
        times.append(time.perf_counter() - started)
    peak = int(Path("/proc/self/status").read_text(encoding="utf-8").split("VmHWM:")[1].split()[0]) / 1000
    await store.close()
    print(f"  opens in {opened:.2f} s; {found} of {len(asked)} queries recall something; peak {peak:.0f} MB resident")
    return median(times) * 1000


def baseline(asked):
    from rank_bm25 import BM25Okapi
    from sklearn.feature_extraction.text import TfidfVectorizer

    corpus, vectorizer, times = list(islice(texts(), SMALL)), TfidfVectorizer(), []
    bm25, matrix = BM25Okapi([text.split() for text in corpus]), vectorizer.fit_transform(corpus)
    for query in asked[::8]:
        started = time.perf_counter()
        first, second = bm25.get_scores(query.split()), (matrix @ vectorizer.transform([query]).T).toarray().ravel()
        (0.4 * first / first.max() + 0.6 * second / second.max()).argpartition(-10)
        times.append(time.perf_counter() - started)
    return median(times) * 1000


def run(step, *arguments):
    return asyncio.run(step(*arguments))


def apart(step, *arguments):
    """In a new process, so that nothing is cached and its memory is its own."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        result = pool.apply(run, (step, *arguments))
        pool.close()
        pool.join()
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", action="store_true", help="also a million records, which takes minutes")
    parser.add_argument("--keep", type=Path, help="a folder in which the stores are kept for the next run")
    options, asked, times = parser.parse_args(), queries(), {}
    with tempfile.TemporaryDirectory() as folder:
        for size in (SMALL, LARGE) if options.million else (SMALL,):
            print(f"{size:,} records", flush=True)
            if not (state := (options.keep or Path(folder)) / str(size)).exists():
                started = time.perf_counter()
                apart(fill, state, size)
                print(f"  generated and stored in {time.perf_counter() - started:.0f} s")
            times[size] = apart(measure, state, asked)
            print(f"  median recall {times[size]:.2f} ms, {times[size] / times[SMALL]:.1f} times that at {SMALL:,}")
            print(f"  as questions {apart(measure, state, [f'{each}?' for each in asked]):.2f} ms")
    theirs = baseline(asked)
    print(f"rank-bm25 with scikit-learn at {SMALL:,}: {theirs:.0f} ms, {theirs / times[SMALL]:.0f} times as long")
    raise SystemExit(theirs < 30 * times[SMALL] or times.get(LARGE, 0) > 10 * times[SMALL])


if __name__ == "__main__":
    main()
