"""Totals an invoice. All amounts are in cents."""

import sys
from typing import NamedTuple

BULK_UNITS = 10
BULK_DISCOUNT_PERCENT = 5
TAX_PERCENT = 10


class Line(NamedTuple):
    description: str
    units: int
    price: int


def read_lines(text):
    lines = []
    for row in text.splitlines()[1:]:
        if row.strip():
            description, units, price = row.split(",")
            lines.append(Line(description, int(units), int(price)))
    return lines


def percent_of(cents, percent):
    return round(cents * percent / 100)


def line_total(line):
    cents = line.units * line.price
    if line.units > BULK_UNITS:
        cents -= percent_of(cents, BULK_DISCOUNT_PERCENT)
    return cents


def total(lines):
    net = sum(line_total(line) for line in lines)
    return net + percent_of(net, TAX_PERCENT)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: python3 invoice.py FILE")
    with open(sys.argv[1], encoding="utf-8") as file:
        print("%d.%02d" % divmod(total(read_lines(file.read())), 100))
