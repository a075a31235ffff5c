import unittest

import helpdesk
from helpdesk import Ticket, dump, label, load


class TicketStatusTest(unittest.TestCase):
    def test_status(self):
        ticket = Ticket(1)
        ticket.start()
        self.assertIs(ticket.status, helpdesk.Status.ACTIVE)
        self.assertEqual(dump(ticket)["status"], "active")

    def test_an_old_record(self):
        self.assertEqual(label(load({"number": 1, "is_closed": True})), "closed")
