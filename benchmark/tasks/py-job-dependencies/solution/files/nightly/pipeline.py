import heapq
from collections import namedtuple

Job = namedtuple("Job", "name action retries needs")


class PipelineError(Exception):
    pass


class Pipeline:
    def __init__(self):
        self.jobs = {}

    def add(self, name, action, retries=0, needs=()):
        if name in self.jobs:
            raise PipelineError(f"duplicate job: {name}")
        self.jobs[name] = Job(name, action, retries, tuple(dict.fromkeys(needs)))

    def select(self, only=None):
        """The jobs to run, in the order in which to run them."""
        wanted = set()
        pending = list(self.jobs if only is None else only)
        while pending:
            name = pending.pop()
            if name not in self.jobs:
                raise PipelineError(f"unknown job: {name}")
            if name not in wanted:
                wanted.add(name)
                pending.extend(self.jobs[name].needs)

        jobs = [job for job in self.jobs.values() if job.name in wanted]
        waiting = [len(job.needs) for job in jobs]
        dependants = {job.name: [] for job in jobs}
        for index, job in enumerate(jobs):
            for need in job.needs:
                dependants[need].append(index)
        ready = [index for index, count in enumerate(waiting) if count == 0]
        order = []
        while ready:
            order.append(jobs[heapq.heappop(ready)])
            for index in dependants[order[-1].name]:
                waiting[index] -= 1
                if waiting[index] == 0:
                    heapq.heappush(ready, index)
        if len(order) < len(jobs):
            raise PipelineError("the jobs form a cycle")
        return order
