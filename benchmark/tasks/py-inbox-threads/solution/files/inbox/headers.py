import re
from collections import namedtuple
from datetime import timezone
from email.utils import parsedate_to_datetime

Message = namedtuple("Message", "id links date")


def ids(text):
    return re.findall(r"<([^<>\s]+)>", text)


def parse(headers):
    fields = {name.title(): value for name, value in headers.items()}
    links = ids(fields.get("References", "")) + ids(fields.get("In-Reply-To", ""))
    date = parsedate_to_datetime(fields["Date"])
    if date.tzinfo is None:
        date = date.replace(tzinfo=timezone.utc)
    return Message(ids(fields["Message-Id"])[0], links, date)
