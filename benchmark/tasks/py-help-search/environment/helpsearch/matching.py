from collections import namedtuple

from .words import words

Search = namedtuple("Search", "wanted unwanted")


def parse(text):
    """All the words must occur, except that "-word" must not."""
    wanted, unwanted = set(), set()
    for part in text.split():
        (unwanted if part.startswith("-") else wanted).update(words(part))
    return Search(tuple(sorted(wanted)), tuple(sorted(unwanted)))


def ranked(index, search):
    """The matching keys: most occurrences first, then in order of key."""
    if not search.wanted:
        return []
    keys = index.containing(search.wanted[0])
    for word in search.wanted[1:]:
        keys &= index.containing(word)
    for word in search.unwanted:
        keys -= index.containing(word)
    return sorted(keys, key=lambda key: (-sum(index.counts[key][word] for word in search.wanted), key))
