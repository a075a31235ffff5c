import re

from .titles import key

CODE = re.compile(r"`[^`]*`")
LINK = re.compile(r"(?<!\\)\[\[([^\[\]|#`]+)([#|][^\[\]`]*)?\]\]")


def retarget(text, titles):
    def replace(match):
        if match[1] is None or key(match[1]) not in titles:
            return match[0]
        return f"[[{titles[key(match[1])]}{match[2] or ''}]]"

    return re.sub(f"{CODE.pattern}|{LINK.pattern}", replace, text)


def targets(text):
    return {key(match[1]) for match in LINK.finditer(CODE.sub("`", text))}
