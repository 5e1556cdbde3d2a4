"""Rules for text that crosses a boundary."""


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves and replace lone ones, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def excerpt(text: str, limit: int, where: str) -> str:
    """The start and end of a long text, around a line that says where the whole is."""
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]}\n[… {len(text) - head - tail:,} characters left out. {where}]\n{text[len(text) - tail :]}"
