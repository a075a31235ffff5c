from collections import defaultdict, namedtuple

from .links import targets
from .titles import WikiError, check, key

Page = namedtuple("Page", "title revisions")


class Wiki:
    def __init__(self):
        self._pages = {}
        self._sources = defaultdict(set)

    def save(self, title, text):
        check(title)
        page = self._pages.setdefault(key(title), Page(title, []))
        for target in targets(page.revisions[-1]) if page.revisions else ():
            self._sources[target].discard(key(title))
        page.revisions.append(text)
        for target in targets(text):
            self._sources[target].add(key(title))

    def titles(self):
        return sorted(page.title for page in self._pages.values())

    def history(self, title):
        if key(title) not in self._pages:
            raise WikiError(f"no page: {title}")
        return list(self._pages[key(title)].revisions)

    def text(self, title):
        return self.history(title)[-1]

    def backlinks(self, title):
        return sorted(self._pages[source].title for source in self._sources[key(title)])
