from .engine import render, variables
from .lexer import TemplateError

__all__ = ["TemplateError", "render", "variables"]
