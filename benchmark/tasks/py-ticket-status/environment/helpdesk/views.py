def label(ticket):
    if ticket.is_spam:
        return "spam"
    if ticket.is_closed:
        return "closed"
    if ticket.is_waiting:
        return "waiting"
    return "active" if ticket.is_started else "new"


def work_queue(tickets):
    live = [ticket for ticket in tickets if not (ticket.is_closed or ticket.is_spam)]
    return [ticket.number for ticket in sorted(live, key=lambda ticket: (ticket.is_waiting, ticket.is_started, ticket.number))]
