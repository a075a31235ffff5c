import re

from .titles import key

CODE = re.compile(r"`[^`]*`")
LINK = re.compile(r"(?<!\\)\[\[([^\[\]|#`]+)([#|][^\[\]`]*)?\]\]")


def targets(text):
    return {key(match[1]) for match in LINK.finditer(CODE.sub("`", text))}
