from .ticket import Status


def label(ticket):
    return ticket.status.value


def work_queue(tickets):
    def priority(ticket):
        return ticket.status is Status.WAITING, Status.ACTIVE in ticket.reached, ticket.number

    return [ticket.number for ticket in sorted((ticket for ticket in tickets if ticket.live), key=priority)]
