class WikiError(Exception):
    pass


def key(title):
    return "/".join(" ".join(part.replace("_", " ").split()) for part in title.casefold().split("/"))


def check(title):
    if "" in key(title).split("/") or any(char in title for char in "[]|#`\n"):
        raise WikiError(f"bad title: {title!r}")
