"""`needs`, the status functions, and what passes from job to job."""

from harness import Case, job, step, workflow

# Whether a job runs after a need that succeeded, failed or was skipped, in a run that nobody cancels.
RESULTS = ("success", "failure", "skipped")
TABLE = {
    None: (True, False, False),
    "success()": (True, False, False),
    "failure()": (False, True, False),
    "always()": (True, True, True),
    "cancelled()": (False, False, False),
    "!cancelled()": (True, True, True),
    "!failure()": (True, False, True),
    "success() || failure()": (True, True, False),
    "true": (True, False, False),
    "false": (False, False, False),
    "contains(needs.*.result, 'failure')": (False, False, False),
    "always() && contains(needs.*.result, 'skipped')": (False, False, True),
}


class Needs(Case):
    def test_status_functions_answer_for_each_result_of_a_need_as_on_github(self):
        jobs = {"success": job(), "failure": job("false"), "skipped": job(if_="false")}
        expected = {result: result for result in RESULTS}
        for condition, row in TABLE.items():
            for need, runs in zip(RESULTS, row):
                name = f"{condition} after {need}"
                jobs[f"case-{len(jobs)}"] = job(name=name, needs=need) | ({"if": condition} if condition else {})
                expected[name] = "success" if runs else "skipped"
        self.assertEqual(self.submit(workflow(jobs)).ends("failure").results(), expected)

    def test_status_functions_answer_for_a_cancelled_run_as_on_github(self):
        conditions = ["success()", "failure()", "!cancelled()", "cancelled()", "always()"]
        jobs = {f"case-{n}": job("checkpoint ${{ needs.a.result }} '%s'" % condition, needs="a", if_=condition)
                for n, condition in enumerate(conditions)}
        self.checkpoints.hold("a")
        run = self.submit(workflow({"a": job("checkpoint a")} | jobs))
        self.checkpoints.reached("a")
        run.cancel()
        run.ends("cancelled")
        self.assertCountEqual(self.checkpoints.arrivals, ["a", "cancelled cancelled()", "cancelled always()"])

    def test_every_need_has_a_result_and_only_direct_needs_are_seen(self):
        run = self.submit(workflow({
            "root": job(), "good": job(needs="root"), "bad": job("false"), "off": job(if_="false"),
            "last": job("echo '${{ needs.good.result }} ${{ needs.bad.result }} ${{ needs.off.result }}'",
                        "echo '[${{ needs.root.result }}]'", needs=["good", "bad", "off"], if_="always()")}))
        self.assertEqual(run.ends("failure").log("last"), "success failure skipped\n[]\n")

    def test_a_skip_passes_through_a_job_that_always_runs_and_is_named(self):
        run = self.submit(workflow({"apple": job(if_="false"), "berry": job(needs="apple", if_="always()"),
                                    "cherry": job(needs="berry")})).ends("success")
        self.assertEqual(run.results(), {"apple": "skipped", "berry": "success", "cherry": "skipped"})
        self.assertIn("apple", run.job("cherry")["reason"])

    def test_failure_holds_when_any_ancestor_failed(self):
        run = self.submit(workflow({"a": job("false"), "b": job(needs="a"), "c": job(needs="b", if_="failure()")}))
        self.assertEqual(run.ends("failure").results(), {"a": "failure", "b": "skipped", "c": "success"})

    def test_a_job_starts_only_after_all_of_its_needs(self):
        self.checkpoints.hold("left")
        run = self.submit(workflow({
            "bottom": job("checkpoint bottom", needs=["left", "right"]), "left": job("checkpoint left", needs="top"),
            "right": job("checkpoint right", needs="top"), "top": job("checkpoint top")}))
        run.job_ends("right")
        run.waits("bottom", "left")
        self.assertNotIn("right", run.jobs()["bottom"]["waiting_reason"])
        self.checkpoints.release("left")
        run.ends("success")
        self.assertEqual(self.checkpoints.arrivals[::3], ["top", "bottom"])

    def test_an_if_that_cannot_be_evaluated_fails_its_job_with_the_position(self):
        run = self.submit("""\
on: push
jobs:
  broken:
    runs-on: ubuntu-latest
    if: fromJSON(vars.TEXT)
    steps: [run: echo broken]
  after:
    runs-on: ubuntu-latest
    needs: broken
    steps: [run: echo after]
  rescue:
    runs-on: ubuntu-latest
    needs: broken
    if: failure()
    steps: [run: echo rescue]
""", "--var", "TEXT={oops").ends("failure")
        self.assertEqual(run.results(), {"broken": "failure", "after": "skipped", "rescue": "success"})
        self.assertRegex(run.job("broken")["reason"], r"\.yml:5:\d+: .*JSON")
        self.assertEqual(run.log(), "rescue\n")

    def test_outputs_reach_dependants_even_from_a_job_that_failed(self):
        run = self.submit(workflow({
            "a": job(step("printf 'text<<END\\ntwo\\nlínes\\nEND\\n' >> \"$GITHUB_OUTPUT\"; false", id="set"),
                     outputs={"text": "${{ steps.set.outputs.text }}"}),
            "b": job(step('echo "$TEXT"', env={"TEXT": "${{ needs.a.outputs.text }}"}), needs="a", if_="always()")}))
        self.assertEqual(run.ends("failure").log("b"), "two\nlínes\n")
        self.assertEqual(run.job("a")["outputs"], {"text": "two\nlínes"})

    def test_a_job_with_continue_on_error_fails_alone(self):
        run = self.submit(workflow({"a": job("false", continue_on_error=True),
                                    "b": job("echo ${{ needs.a.result }}", needs="a")})).ends("success")
        self.assertEqual(run.results(), {"a": "failure", "b": "success"})
        self.assertEqual(run.log("b"), "success\n")

    def test_the_job_option_runs_one_job_and_what_it_needs(self):
        jobs = {"a": job("checkpoint a"), "b": job("checkpoint b", needs="a"), "c": job("checkpoint c", needs="b"),
                "unsupported": job({"uses": "actions/setup-go@v5"})}
        self.submit(workflow(jobs), "--job", "b").ends("success")
        self.run_here(workflow(jobs), "--job", "b")
        self.assertEqual(self.checkpoints.arrivals, ["a", "b", "a", "b"])
        self.assertIn("nothing", self.run_here(workflow(jobs), "--job", "nothing", code=2).err)
