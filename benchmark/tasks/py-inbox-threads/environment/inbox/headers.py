import re
from collections import namedtuple
from email.utils import parsedate_to_datetime

Message = namedtuple("Message", "id links date")


def ids(text):
    return re.findall(r"<(\S+)>", text)


def parse(headers):
    fields = {name.title(): value for name, value in headers.items()}
    links = ids(fields.get("References") or fields.get("In-Reply-To", ""))
    date = parsedate_to_datetime(fields["Date"]).replace(tzinfo=None)
    return Message(ids(fields["Message-Id"])[0], links, date)
