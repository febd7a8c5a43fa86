"""`rerun`."""

from harness import Case, job, step, workflow

FLAKY = "echo attempt ${{ github.run_attempt }}; test ${{ github.run_attempt }} != 1"


class Rerun(Case):
    def test_only_failed_jobs_and_their_dependants_run_again_and_outputs_are_kept(self):
        run = self.submit(workflow({
            "good": job("checkpoint good", outputs={"word": "kept"}),
            "flaky": job("checkpoint flaky", FLAKY, needs="good"),
            "after": job("checkpoint ${{ needs.good.outputs.word }}", needs=["good", "flaky"])})).ends("failure")
        self.assertEqual(self.troupe("rerun", run.id, "--wait").out.strip(), run.id)

        self.assertEqual(self.checkpoints.arrivals, ["good", "flaky", "flaky", "kept"])
        self.assertEqual(run.status()["attempt"], 2)
        self.assertEqual([(each["status"], each["run_attempt"]) for each in run.jobs().values()],
                         [("success", 1), ("success", 2), ("success", 2)])
        self.assertEqual((run.log("--attempt", "1"), run.log()), ("attempt 1\n", "attempt 2\n"))
        self.troupe("logs", run.id, "--attempt", "3", code=1)

    def test_only_the_failed_legs_of_a_matrix_run_again(self):
        run = self.submit(workflow({"a": job("checkpoint ${{ matrix.n }}", step(FLAKY, if_="matrix.n == 2"),
                                             strategy={"fail-fast": False, "matrix": {"n": [1, 2, 3]}})}))
        self.troupe("rerun", run.ends("failure").id, "--wait")
        self.assertCountEqual(self.checkpoints.arrivals, "1223")
        self.assertEqual({status: count for status, count in run.status()["counts"].items() if count}, {"success": 3})

    def test_a_run_that_succeeded_runs_again_only_as_a_whole(self):
        run = self.submit(workflow({"a": job("checkpoint a"), "b": job("checkpoint b", needs="a")})).ends()
        self.troupe("rerun", run.id, code=1)
        self.troupe("rerun", run.id, "--all", "--wait")
        self.assertEqual(self.checkpoints.arrivals, ["a", "b", "a", "b"])

    def test_a_run_in_progress_is_refused_and_a_cancelled_one_runs_again(self):
        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job("checkpoint held"), "b": job(needs="a")}))
        self.checkpoints.reached("held")
        self.assertIn("has not ended", self.troupe("rerun", run.id, code=1).err)
        run.cancel()
        run.ends("cancelled")
        self.checkpoints.release("held")
        self.troupe("rerun", run.id)
        self.assertEqual(run.ends().results(), {"a": "success", "b": "success"})
