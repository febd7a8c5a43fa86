"""How the steps of a job run."""

import hashlib

from harness import Case, job, processes, step, workflow


class Steps(Case):
    def ended(self, *steps, status="success", **keys):
        return self.submit(workflow({"a": job(*steps, **keys)})).ends(status)

    def test_after_a_failure_only_steps_that_ask_for_it_run(self):
        run = self.ended("echo ${{ job.status }}", step("echo no", if_="failure()"), step("exit 3", id="bad"),
                         "echo no", step("echo no", if_="true"), step("echo no", if_="cancelled()"),
                         step("echo ${{ job.status }}", if_="failure()"),
                         step("echo ${{ steps.bad.outcome }}", if_="always()"), status="failure")
        self.assertEqual(run.outcomes("a"), ["success", "skipped", "failure", *["skipped"] * 3, *["success"] * 2])
        self.assertEqual(run.log(), "success\nfailure\nfailure\n")
        self.assertIn("exit code 3", run.job("a")["reason"])

    def test_continue_on_error_changes_the_conclusion_and_not_the_outcome(self):
        run = self.ended(step("false", id="soft", continue_on_error="${{ 1 == 1 }}"), step("true", id="off", if_=False),
                         "echo ${{ steps.soft.outcome }} ${{ steps.soft.conclusion }} ${{ steps.off.conclusion }}")
        self.assertEqual(run.log(), "failure success skipped\n")

    def test_a_step_that_a_signal_ends_fails(self):
        self.assertEqual(self.ended("kill -KILL $$", status="failure").job("a")["steps"][0]["exit_code"], 137)

    def test_a_step_has_no_input_and_its_two_outputs_stay_in_order(self):
        self.assertEqual(self.ended("cat; echo 1; echo 2 >&2; echo 3; yes | head -1").log(), "1\n2\n3\ny\n")

    def test_steps_are_named_as_on_github(self):
        run = self.ended("echo one\necho two", step("true", name="Build ${{ github.job }}"))
        self.assertEqual([each["name"] for each in run.job("a")["steps"]], ["Run echo one", "Build a"])

    def test_an_if_that_cannot_be_evaluated_fails_its_step_with_the_position(self):
        run = self.ended(step("echo no", if_="fromJSON(github.job)"), step("echo yes", if_="failure()"),
                         status="failure")
        self.assertRegex(run.job("a")["reason"], r"\.yml:\d+:\d+: ")
        self.assertEqual(run.log(), "yes\n")

    def test_each_shell_stops_at_the_errors_that_it_does_on_github(self):
        cases = [(None, "false; true", "failure"), (None, "false | true; [[ $BASH ]]", "success"),
                 ("bash", "false | true", "failure"), ("sh", "false; true", "failure"),
                 ("sh", "false | true", "success"), ("bash {0}", "false; true", "success")]
        run = self.ended(*(step(script, continue_on_error=True) | ({"shell": shell} if shell else {})
                           for shell, script, _ in cases))
        self.assertEqual(run.outcomes("a"), [outcome for _, _, outcome in cases])

    def test_any_program_can_be_the_shell(self):
        run = self.ended('ln -s /usr/bin/python3 python; pwd >> "$GITHUB_PATH"',
                         step("print(6 * 7)", shell="python"), step("as it is\n", shell="cat {0}"))
        self.assertEqual(run.log(), "42\nas it is\n")

    def test_a_missing_shell_or_directory_fails_the_step_and_is_named(self):
        for keys in {"shell": "no-such-thing {0}"}, {"working_directory": "no-such-thing"}:
            with self.subTest(keys):
                self.assertIn("no-such-thing", self.ended(step("true", **keys), status="failure").job("a")["reason"])

    def test_defaults_of_the_step_beat_those_of_the_job_which_beat_those_of_the_workflow(self):
        prepare = step("mkdir of-workflow of-job of-step", working_directory=".")
        show = 'echo "${PWD##*/} ${BASH:+bash}"'
        run = self.submit(workflow({
            "a": job(prepare, show),
            "b": job(prepare, show, step(show, working_directory="of-${{ 'step' }}", shell="bash"),
                     step(show, working_directory="/usr"), defaults={"run": {"working-directory": "of-job"}}),
        }, defaults={"run": {"shell": "sh", "working-directory": "of-workflow"}}))
        self.assertEqual(run.ends().log(), "of-workflow \nof-job \nof-step bash\nusr \n")

    def test_a_step_past_its_timeout_fails_and_the_job_goes_on_as_after_any_failure(self):
        run = self.ended(step("sleep 600", timeout_minutes=0.005), "true", step("true", if_="failure()"),
                         status="failure")
        self.assertEqual(run.outcomes("a"), ["failure", "skipped", "success"])
        self.assertIn("timeout", run.job("a")["reason"])

    def test_a_job_past_its_timeout_is_cancelled_and_fails_the_run(self):
        run = self.ended("sleep 600", step("echo cleanup", if_="always()"), timeout_minutes=0.005, status="failure")
        self.assertEqual(run.results(), {"a": "cancelled"})
        self.assertIn("timeout", run.job("a")["reason"])
        self.assertEqual(run.log(), "cleanup\n")
        self.assertEqual(processes.running("sleep", "600"), [])

    def test_a_background_process_lives_through_later_steps_and_dies_with_the_job(self):
        source = workflow({"a": job("sleep 600 & echo $! > pid", "kill -0 $(cat pid)")})
        self.submit(source).ends("success")
        self.assertEqual(processes.running("sleep", "600"), [])
        self.run_here(source)
        self.assertEqual(processes.running("sleep", "600"), [])

    def test_a_background_process_can_still_write_after_its_step(self):
        self.ended("mkfifo go done; { read -r _ < go; echo late; echo > done; } &", "echo > go; read -r _ < done")

    def test_hash_files_hashes_the_hashes_of_the_files_that_match(self):
        def digest(*contents):
            return hashlib.sha256(b"".join(hashlib.sha256(each).digest() for each in contents)).hexdigest()

        run = self.ended("mkdir -p sub; printf A > a.lock; printf B > sub/b.lock; printf C > c.txt",
                         "echo ${{ hashFiles('a.lock') }} ${{ hashFiles('**/*.lock') }}",
                         "echo ${{ hashFiles('**/*.lock', '!a.lock') }} [${{ hashFiles('none', '/etc/passwd') }}]",
                         step("echo skipped", if_="hashFiles('none') != ''"))
        self.assertEqual(run.log().split(), [digest(b"A"), digest(b"A", b"B"), digest(b"B"), "[]"])
