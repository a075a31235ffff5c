import unittest

from invoice import Line, line_total, read_lines, total

HEADER = "description,units,price\n"


class InvoiceTest(unittest.TestCase):
    def test_reads_rows_and_skips_blank_ones(self):
        self.assertEqual(read_lines(HEADER + "Nuts,2,30\n\n"), [Line("Nuts", 2, 30)])

    def test_reads_a_quoted_comma(self):
        self.assertEqual(read_lines(HEADER + '"Bolts, M6",4,25\n'), [Line("Bolts, M6", 4, 25)])

    def test_nine_units_get_no_discount(self):
        self.assertEqual(line_total(Line("Nuts", 9, 100)), 900)

    def test_ten_units_get_the_discount(self):
        self.assertEqual(line_total(Line("Nuts", 10, 100)), 950)

    def test_adds_tax(self):
        self.assertEqual(total([Line("Nuts", 1, 100), Line("Glue", 2, 50)]), 220)

    def test_half_a_cent_of_tax_rounds_up(self):
        self.assertEqual(total([Line("Washer", 1, 25)]), 28)
