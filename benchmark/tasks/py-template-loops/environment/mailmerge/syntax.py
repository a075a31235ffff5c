import re
from collections import namedtuple

from .lexer import TemplateError, tokenize

Text = namedtuple("Text", "text")
Value = namedtuple("Value", "path")
If = namedtuple("If", "path body otherwise line")

NAME = r"[A-Za-z_]\w*"


def parse_path(text, line):
    if not re.fullmatch(rf"{NAME}(\.{NAME})*", text):
        raise TemplateError(f"bad name: {text}", line)
    return text.split(".")


def parse(source):
    root = current = []
    stack = []
    for kind, text, line in tokenize(source):
        if kind == "text":
            current.append(Text(text))
        elif kind == "value":
            current.append(Value(parse_path(text, line)))
        elif text.startswith("if "):
            block = If(parse_path(text[3:], line), [], [], line)
            current.append(block)
            stack.append((block, current))
            current = block.body
        elif text == "else" and stack and current is stack[-1][0].body:
            current = stack[-1][0].otherwise
        elif text == "endif" and stack:
            current = stack.pop()[1]
        else:
            raise TemplateError(f"unexpected tag: {text}", line)
    if stack:
        raise TemplateError("unclosed block", stack[-1][0].line)
    return root
