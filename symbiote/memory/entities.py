"""Finds names, places, handles and addresses in a text by their shape, with no model."""

import re
import unicodedata

MOST_ENTITIES = 12
MOST_CHARACTERS = 4000
LONGEST_NAME = 80
_TOKEN = re.compile(
    r"https?://(?:www\.)?(?P<host>[\w.-]*\w)\S*"
    r"|(?P<handle>(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<!\w)[@#][^\W\d]\w+)"
    r"|(?P<word>[^\W\d_]\w*(?:[-'’]\w+)*)"
    r"|(?P<stop>[.!?:\n\"“(*•])"
    r"|\S"
)
_CLITIC = re.compile(r"['’](?:s|m|d|ll|re|ve)$|n['’]t$")
_NEVER = """i a an the my our your his her its their this that these those he she it we they you me us them there here
what when where who whom whose why how which is are was were am be do does did has have had can ca could will wo would
shall should may might must and but or so if as at by for from in of on to with about after before since until while
because although not no yes ok okay oh wow hi hey hello dear thanks thank please sorry also just then now today tomorrow
yesterday tonight everyone everything someone something nobody nothing anyone anything all both each every some any one
let mr mrs ms dr monday tuesday wednesday thursday friday saturday sunday january february march april june july august
september october november december"""
_OPENERS = """ask tell call meet met see saw visit send remind remember note add book buy check find get give go keep
look make put read say set show take try use write good great nice cool sure well yeah yep last next maybe still even
sometimes life work things people time love hope glad happy sounds looks"""
_VERBS = """is was has had and will can does did said says lives works likes loves hates wants needs owns went got came
told took gave left made met bought"""
NEVER, OPENERS, VERBS = (frozenset(words.split()) for words in (_NEVER, _OPENERS, _VERBS))


def key(name: str) -> str:
    """The same for spellings that differ in case or accents."""
    return "".join(each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each))


def entities(text: str) -> dict[str, str]:
    """Names as they were written, by key, in order of appearance."""
    names: list[str] = []
    run: list[str] = []
    opening, doubtful = True, False
    for token in _TOKEN.finditer(text[:MOST_CHARACTERS] + "\n"):
        written = token["word"] or ""
        word = _CLITIC.sub("", written)
        lower = word.lower()
        named = len(word) > 1 and word[0].isupper() and lower not in NEVER and not (opening and lower in OPENERS)
        if named:
            doubtful = opening and word == written and word[1:].islower()
            run.append(word)
        if run and (not named or word != written):
            # Any word has a capital at the start of a sentence. There, a name is told by the verb that follows it.
            if not doubtful or (not run[0].endswith("ing") and _is_verb(lower)):
                names.append(" ".join(run))
            run = []
        if address := token["host"] or token["handle"]:
            names.append(address)
        opening = bool(token["stop"]) or (opening and not written)
    return {key(name): name for name in names[:MOST_ENTITIES] if len(name) <= LONGEST_NAME}


def _is_verb(word: str) -> bool:
    return word in VERBS or (len(word) > 3 and word not in NEVER and word.endswith(("ed", "s")))
