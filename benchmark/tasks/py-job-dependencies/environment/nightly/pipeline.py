from collections import namedtuple

Job = namedtuple("Job", "name action retries")


class PipelineError(Exception):
    pass


class Pipeline:
    def __init__(self):
        self.jobs = {}

    def add(self, name, action, retries=0):
        if name in self.jobs:
            raise PipelineError(f"duplicate job: {name}")
        self.jobs[name] = Job(name, action, retries)

    def select(self, only=None):
        for name in only or ():
            if name not in self.jobs:
                raise PipelineError(f"unknown job: {name}")
        return [job for job in self.jobs.values() if only is None or job.name in only]
