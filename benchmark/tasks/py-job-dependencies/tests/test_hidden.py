import unittest

from nightly import Pipeline, PipelineError, run, summary


def build(needs, failing=""):
    """Jobs have one-letter names. Returns the pipeline and the list of calls."""
    pipeline, calls = Pipeline(), []
    for name, needed in needs.items():
        def action(name=name):
            calls.append(name)
            if name in failing:
                raise RuntimeError("boom")
        pipeline.add(name, action, needs=list(needed))
    return pipeline, calls


class JobDependenciesTest(unittest.TestCase):
    def test_needs_run_first(self):
        pipeline, calls = build({"a": "b", "b": ""})
        run(pipeline)
        self.assertEqual(calls, ["b", "a"])

    def test_a_failure_skips_its_dependants(self):
        pipeline, _ = build({"a": "", "b": "a"}, failing="a")
        self.assertEqual([result.status for result in run(pipeline)], ["failed", "skipped"])

    def test_the_earliest_ready_job_goes_next(self):
        pipeline, calls = build({"a": "c", "b": "", "c": "", "d": "", "e": "bb"})
        self.assertEqual([result.name for result in run(pipeline)], list("bcade"))
        self.assertEqual(calls, list("bcade"))

    def test_skips_name_the_first_real_failure(self):
        pipeline, calls = build({"x": "", "b": "", "m": "x", "z": "bm", "k": ""}, failing="xb")
        results = run(pipeline)
        self.assertEqual([result.name for result in results], list("xbmzk"))
        self.assertEqual((results[3].status, results[3].attempts, results[3].detail), ("skipped", 0, "needs x"))
        self.assertEqual(calls, list("xbk"))
        self.assertEqual(summary(results), "1 ok, 2 failed, 2 skipped\nx: boom\nb: boom")

    def test_only_takes_needs_and_ignores_other_problems(self):
        pipeline, calls = build({"a": "b", "b": "c", "c": "", "x": "x", "y": "?"})
        self.assertEqual(summary(run(pipeline, only=[])), "nothing to do")
        self.assertEqual(summary(run(pipeline, only=["a"])), "3 ok")
        self.assertEqual(calls, list("cba"))

    def test_problems_are_found_before_anything_runs(self):
        for needs in ({"a": "", "b": "?"}, {"a": "", "b": "b"}, {"a": "", "b": "c", "c": "b"}):
            pipeline, calls = build(needs)
            with self.assertRaises(PipelineError):
                run(pipeline)
            self.assertEqual(calls, [])
        with self.assertRaises(PipelineError):
            run(Pipeline(), only=["?"])

    def test_retries_and_one_shot_iterables(self):
        pipeline, outcomes = Pipeline(), [1, 1, 0]
        pipeline.add("b", lambda: None, needs=iter(["a"]))
        pipeline.add("a", lambda: 1 / outcomes.pop(), 1)
        self.assertEqual([(result.name, result.attempts) for result in run(pipeline)], [("a", 2), ("b", 1)])
        self.assertEqual([result.name for result in run(pipeline)], ["a", "b"])

    def test_a_long_chain(self):
        pipeline = Pipeline()
        for number in range(1500):
            pipeline.add(str(number), lambda: None, needs=[str(number + 1)])
        pipeline.add("1500", lambda: 1 / 0)
        self.assertEqual(run(pipeline, only=["0"])[-1].detail, "needs 1500")
