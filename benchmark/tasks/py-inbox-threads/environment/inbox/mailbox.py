from .groups import Groups
from .headers import parse


class Inbox:
    def __init__(self):
        self._messages = {}
        self._groups = Groups()
        self._muted = set()

    def add(self, headers):
        message = parse(headers)
        for link in message.links:
            self._groups.join(message.id, link)
        self._messages.setdefault(message.id, message)

    def mute(self, message_id):
        self._muted.add(self._groups.find(message_id))

    def unmute(self, message_id):
        self._muted.discard(self._groups.find(message_id))

    def conversations(self):
        threads = {}
        for message in sorted(self._messages.values(), key=lambda message: (message.date, message.id)):
            threads.setdefault(self._groups.find(message.id), []).append(message)
        shown = [thread for root, thread in threads.items() if root not in self._muted]
        shown.sort(key=lambda thread: (thread[-1].date, thread[0].id), reverse=True)
        return [[message.id for message in thread] for thread in shown]
