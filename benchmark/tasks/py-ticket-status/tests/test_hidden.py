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

    FLAGS = ("is_started", "is_waiting", "is_closed", "is_spam")

    @staticmethod
    def outcomes(started, waiting, closed, spam):
        """The flags after each action, or False if it is refused."""
        return {
            "start": not (started or closed or spam) and (True, waiting, closed, spam),
            "ask_customer": not (closed or spam) and (started, True, closed, spam),
            "customer_replied": (started, False, closed and spam, spam),
            "close": not closed and (started, waiting, True, spam),
            "reopen": closed and not spam and (started, waiting, False, spam),
            "mark_spam": (started, waiting, closed, True),
            "not_spam": spam and (started, waiting, closed, False),
        }

    def walk(self, ticket, flags, between, random):
        for _ in range(25):
            ticket = between(ticket)
            started, waiting, closed, spam = flags
            word = "spam" if spam else "closed" if closed else "waiting" if waiting else "active" if started else "new"
            self.assertEqual((label(ticket), ticket.status.value, dump(ticket)["status"]), (word, word, word))
            self.assertIs(ticket.status, helpdesk.Status[word.upper()])
            action, result = random.choice(list(self.outcomes(*flags).items()))
            if result:
                getattr(ticket, action)()
                flags = result
            else:
                self.assertRaises(helpdesk.Refused, getattr(ticket, action))

    def test_new_and_stored_tickets_behave_as_before(self):
        import json
        from random import Random

        for seed in range(100):
            self.walk(Ticket(1), (False,) * 4, lambda ticket: ticket, Random(seed))
            self.walk(Ticket(1), (False,) * 4, lambda ticket: load(json.loads(json.dumps(dump(ticket)))), Random(seed))

    def test_every_old_record(self):
        from itertools import product
        from random import Random

        for flags, seed in product(product((False, True), repeat=4), range(20)):
            record = {name: True for name, flag in zip(self.FLAGS, flags) if flag}
            self.walk(load({"number": 1, **record}), flags, lambda ticket: ticket, Random(seed))

    def test_the_work_queue(self):
        sets = (["is_started", "is_waiting"], ["is_waiting"], ["is_started"], [], ["is_spam"], ["is_closed"])
        tickets = [load({"number": number, **dict.fromkeys(flags, True)}) for number, flags in enumerate(sets)]
        self.assertEqual(helpdesk.work_queue(tickets), [3, 2, 1, 0])

    def test_the_flags_are_gone(self):
        ticket = load({"number": 1, **dict.fromkeys(self.FLAGS, True)})
        self.assertEqual([flag for flag in self.FLAGS if hasattr(ticket, flag) or flag in dump(ticket)], [])
