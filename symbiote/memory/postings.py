"""Which records hold a term: tantivy for the committed ones, a dictionary for the newest."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path

from symbiote.memory.entry import Row


class Postings:
    """A term is filed under `term ^ audience`, so that a search cannot reach another audience's records."""

    def __init__(self, folder: Path) -> None:
        import tantivy

        builder = tantivy.SchemaBuilder()
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        builder.add_text_field("marks", tokenizer_name="whitespace", index_option="basic")
        builder.add_integer_field("key", indexed=True, fast=True)
        self._schema = builder.build()
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._open()
        self.waiting: dict[int, Row] = {}
        self._tail: defaultdict[int, list[int]] = defaultdict(list)
        self._in_tail = 0

    def _open(self) -> None:
        """Again after each commit: a reload would keep every page that a search or a merge has ever mapped."""
        import tantivy

        self._index = tantivy.Index(self._schema, str(self._folder))
        self._index.config_reader("manual")
        self._searcher = self._index.searcher()

    @property
    def size(self) -> int:
        return self._searcher.num_docs + len(self.waiting)

    def commit(self, dropped: Collection[int] = (), dropped_from: int | None = None) -> None:
        from tantivy import Document, FieldType, Query

        if not self.waiting and not dropped and dropped_from is None:
            return
        writer = self._index.writer(30_000_000, 1)
        try:
            if dropped_from is not None:
                later = Query.range_query(self._schema, "key", FieldType.Integer, dropped_from, 1 << 62)
                writer.delete_documents_by_query(later)
            for row in self.waiting.values():
                document = Document()
                document.add_integer("key", row.key)
                for name, terms in ("terms", row.terms), ("marks", row.marks):
                    filed = array("q", [term ^ row.audience for term in array("q", terms)])
                    document.add_text(name, filed.tobytes().hex(" ", 8))
                writer.add_document(document)
            if dropped:
                writer.delete_documents_by_query(Query.term_set_query(self._schema, "key", list(dropped)))
            writer.commit()
        finally:
            writer.wait_merging_threads()
        self._open()
        self.waiting.clear()
        self._tail.clear()
        self._in_tail = 0

    def best(self, weights: Mapping[int, float], audiences: Sequence[int], k: int, marked: int = 0) -> list[int]:
        """The keys of up to `k` committed and `k` newer records with the weightiest terms, and the mark if given."""
        filed = {term ^ audience: weight for term, weight in weights.items() for audience in audiences}
        marks = [marked ^ audience for audience in audiences] if marked else []
        committed = self._best_committed(filed, k, marks) if self._searcher.num_docs else []
        return committed + self._best_waiting(filed, k, marks)

    def _best_committed(self, weights: Mapping[int, float], k: int, marks: Collection[int]) -> list[int]:
        from tantivy import Occur, Query

        searcher, size, clauses = self._searcher, self._searcher.num_docs, []
        for term, weight in weights.items():
            text = _text(term)
            if n := min(size, searcher.doc_freq("terms", text)):
                # tantivy's own IDF counts every audience's records: divide it out.
                boost = weight / math.log(1 + (size - n + 0.5) / (n + 0.5))
                match = Query.term_query(self._schema, "terms", text, "freq")
                clauses.append((Occur.Should, Query.boost_query(match, boost)))
        if not clauses:
            return []
        query = Query.boolean_query(clauses)
        if marks:
            each = [(Occur.Should, Query.term_query(self._schema, "marks", _text(mark), "basic")) for mark in marks]
            query = query.and_must_match(Query.const_score_query(Query.boolean_query(each), 0))
        found = [address for _, address in searcher.search(query, k, count=False).hits]
        return [int(key) for key in searcher.fast_field_values("key", found) if key is not None]

    def _best_waiting(self, weights: Mapping[int, float], k: int, marks: Collection[int]) -> list[int]:
        if self._in_tail < len(self.waiting):
            for row in islice(self.waiting.values(), self._in_tail, None):
                for term in set(array("q", row.terms + row.marks)):
                    self._tail[term ^ row.audience].append(row.key)
            self._in_tail = len(self.waiting)
        eligible = set[int]().union(*(self._tail.get(mark, ()) for mark in marks)) if marks else None
        scores: dict[int, float] = {}
        rest = sum(weights.values())
        for term, weight in sorted(weights.items(), key=itemgetter(1), reverse=True):
            holders = self._tail.get(term, ())
            for key in holders if eligible is None else eligible.intersection(holders):
                scores[key] = scores.get(key, 0) + weight
            rest -= weight
            if len(scores) >= k and rest < weight:  # The common terms that are left cannot lift another to the best.
                eligible = set(scores)
        if len(scores) <= k:
            return list(scores)
        return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)[:k]  # Of equals, the newer.


def _text(term: int) -> str:
    return array("q", [term]).tobytes().hex()
