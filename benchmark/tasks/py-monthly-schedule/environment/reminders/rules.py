import re
from collections import namedtuple

Rule = namedtuple("Rule", "unit interval times")

GRAMMAR = re.compile(r"every (?:(\d+) )?(day|week)s?(?:, (\d+) times)?")


def parse(text):
    match = GRAMMAR.fullmatch(" ".join(text.lower().split()))
    if match is None:
        raise ValueError(f"bad rule: {text}")
    interval, unit, times = match.groups()
    rule = Rule(unit, int(interval or 1), None if times is None else int(times))
    if rule.interval == 0 or rule.times == 0:
        raise ValueError(f"bad rule: {text}")
    return rule


def describe(rule):
    text = f"every {rule.unit}" if rule.interval == 1 else f"every {rule.interval} {rule.unit}s"
    return text if rule.times is None else f"{text}, {rule.times} times"
