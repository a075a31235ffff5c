import re
from collections import namedtuple

Token = namedtuple("Token", "kind text line")

TAG = re.compile(r"(\{\{.*?\}\}|\{%.*?%\})", re.DOTALL)


class TemplateError(Exception):
    def __init__(self, message, line):
        super().__init__(f"line {line}: {message}")
        self.line = line


def tokenize(source):
    line = 1
    for index, piece in enumerate(TAG.split(source)):
        if index % 2 == 0:
            yield Token("text", piece, line)
        else:
            yield Token("value" if piece[1] == "{" else "tag", " ".join(piece[2:-2].split()), line)
        line += piece.count("\n")
