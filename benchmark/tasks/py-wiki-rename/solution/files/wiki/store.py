from collections import defaultdict, namedtuple

from .links import retarget, targets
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

    def rename(self, old, new):
        if key(old) not in self._pages:
            raise WikiError(f"no page: {old}")
        check(new)
        moves = {
            name: "/".join([new] + page.title.split("/")[old.count("/") + 1 :])
            for name, page in self._pages.items()
            if (name + "/").startswith(key(old) + "/")
        }
        for title in moves.values():
            if key(title) in self._pages and key(title) not in moves:
                raise WikiError(f"title taken: {title}")
        pages = [Page(moves.get(name, page.title), page.revisions) for name, page in self._pages.items()]
        self._pages = {key(page.title): page for page in pages}
        self._sources.clear()
        for name, page in self._pages.items():
            text = retarget(page.revisions[-1], moves)
            if text != page.revisions[-1]:
                page.revisions.append(text)
            for target in targets(text):
                self._sources[target].add(name)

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
