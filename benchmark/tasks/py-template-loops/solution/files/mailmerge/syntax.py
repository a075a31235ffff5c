import re
from collections import namedtuple

from .lexer import TemplateError, tokenize

Text = namedtuple("Text", "text")
Value = namedtuple("Value", "path")
If = namedtuple("If", "path body otherwise line")
For = namedtuple("For", "name path body otherwise line")

CLOSES = {"endif": If, "endfor": For}

NAME = r"[A-Za-z_]\w*"


def parse_path(text, line):
    if not re.fullmatch(rf"{NAME}(\.{NAME})*", text):
        raise TemplateError(f"bad name: {text}", line)
    return text.split(".")


def parse_block(text, line):
    if text.startswith("if "):
        return If(parse_path(text[3:], line), [], [], line)
    match = re.fullmatch(rf"for ({NAME}) in (.+)", text)
    if match is None or match[1] == "loop":
        raise TemplateError(f"bad loop: {text}", line)
    return For(match[1], parse_path(match[2], line), [], [], line)


def parse(source):
    root = current = []
    stack = []
    for kind, text, line in tokenize(source):
        if kind == "text":
            current.append(Text(text))
        elif kind == "value":
            current.append(Value(parse_path(text, line)))
        elif text.startswith(("if ", "for ")):
            block = parse_block(text, line)
            current.append(block)
            stack.append((block, current))
            current = block.body
        elif text == "else" and stack and current is stack[-1][0].body:
            current = stack[-1][0].otherwise
        elif text in CLOSES and stack and isinstance(stack[-1][0], CLOSES[text]):
            current = stack.pop()[1]
        else:
            raise TemplateError(f"unexpected tag: {text}", line)
    if stack:
        raise TemplateError("unclosed block", stack[-1][0].line)
    return root
