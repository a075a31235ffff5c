import re
from collections import namedtuple

Rule = namedtuple("Rule", "unit interval times ordinal weekday")

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
ORDINALS = ["1st", "2nd", "3rd", "4th", "5th", "last"]
GRAMMAR = re.compile(
    r"every (?:(\d+) )?(day|week|month)s?"
    rf"(?: on the ({'|'.join(ORDINALS)}) ({'|'.join(WEEKDAYS)}))?"
    r"(?:, (\d+) times)?"
)


def parse(text):
    match = GRAMMAR.fullmatch(" ".join(text.lower().split()))
    if match is None:
        raise ValueError(f"bad rule: {text}")
    interval, unit, ordinal, weekday, times = match.groups()
    rule = Rule(unit, int(interval or 1), None if times is None else int(times), ordinal, weekday)
    if rule.interval == 0 or rule.times == 0 or (ordinal and unit != "month"):
        raise ValueError(f"bad rule: {text}")
    return rule


def describe(rule):
    text = f"every {rule.unit}" if rule.interval == 1 else f"every {rule.interval} {rule.unit}s"
    if rule.ordinal:
        text += f" on the {rule.ordinal} {rule.weekday}"
    return text if rule.times is None else f"{text}, {rule.times} times"
