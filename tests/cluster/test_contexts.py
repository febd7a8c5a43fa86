"""What a step is told: variables, contexts and inputs."""

import json

from harness import Case, job, step, workflow

DISPATCH = {"workflow_dispatch": {"inputs": {
    "who": {"required": True},
    "loud": {"type": "boolean", "default": False},
    "times": {"type": "number", "default": 2},
    "where": {"type": "choice", "options": ["here", "there"], "default": "here"},
}}}


def show(expression):
    return step('printf "%s\\0" "$SHOWN"', env={"SHOWN": "${{ toJSON(%s) }}" % expression})


def shown_in(log):
    return [json.loads(part) for part in log.split("\0")[:-1]]


class Contexts(Case):
    def test_the_nearest_env_wins(self):
        show_all = 'echo "$A $B $C ${{ env.A }} ${{ env.B }} ${{ env.C }}"'
        run = self.submit(workflow({"a": job(
            step(show_all, env={"C": "step"}), show_all,
            'printf "%s=file\\n" A B C >> "$GITHUB_ENV"; echo "$A"', step(show_all, env={"C": "step"}),
            env={"B": "job", "C": "job"}),
            "b": job(show_all, needs="a")}, env={"A": "top", "B": "top", "C": "top"}))
        self.assertEqual(run.ends().log().splitlines(), [
            "top job step top job step", "top job job top job job", "top", "file file step file file step",
            "top top top top top top"])

    def test_the_env_context_tells_letter_case_apart(self):
        run = self.submit(workflow({"a": job("echo ${{ env.proxy }} ${{ env.PROXY }}", env={"PROXY": "upper"})},
                                   env={"proxy": "lower"}))
        self.assertEqual(run.ends().log(), "lower upper\n")

    def test_continue_on_error_does_not_excuse_an_if_that_cannot_be_evaluated(self):
        run = self.submit(workflow({"a": job(step("true", if_="fromJSON('{')", continue_on_error=True))}))
        self.assertIn("invalid JSON", run.ends("failure").job("a")["reason"])

    def test_a_value_of_env_stays_text(self):
        text = "a 'b' \"c\" $(echo d) `e` \\ *\nsecond=línea"
        run = self.submit(workflow({"a": job('printf "%s|" "$TEXT" "$NUMBER" "$FLAG" "${EMPTY-unset}"', env={
            "TEXT": "${{ vars.TEXT }}", "NUMBER": 1.5, "FLAG": True, "EMPTY": ""})}), "--var", f"TEXT={text}")
        self.assertEqual(run.ends().log(), f"{text}|1.5|true||")

    def test_the_default_variables_are_set_and_agree_with_the_contexts(self):
        run = self.submit(workflow({"build": job(show("github"), show("runner"), step("env -0", id="probe"))}))
        github, runner, *entries = run.ends().log().split("\0")[:-1]
        env = dict(entry.split("=", 1) for entry in entries)

        expected = {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_ACTION": "probe", "GITHUB_JOB": "build",
                    "GITHUB_EVENT_NAME": "push", "GITHUB_WORKFLOW": "Test", "GITHUB_RUN_ID": run.id,
                    "GITHUB_RUN_NUMBER": "1", "GITHUB_RUN_ATTEMPT": "1", "GITHUB_REPOSITORY": "local/project",
                    "GITHUB_REPOSITORY_OWNER": "local", "GITHUB_WORKSPACE": env["PWD"], "RUNNER_NAME": "alpha",
                    "RUNNER_OS": "Linux", "RUNNER_ENVIRONMENT": "self-hosted"}
        self.assertEqual({name: env.get(name) for name in expected}, expected)
        self.assertIn(env["RUNNER_ARCH"], ["X64", "ARM64"])
        for key in ("actor api_url base_ref event_name event_path head_ref job ref ref_name ref_type repository "
                    "run_id server_url sha triggering_actor workflow workflow_ref workflow_sha workspace").split():
            self.assertEqual(env[f"GITHUB_{key.upper()}"], json.loads(github)[key], key)
        for key in "arch", "name", "os", "temp", "tool_cache":
            self.assertEqual(env[f"RUNNER_{key.upper()}"], json.loads(runner)[key], key)

    def test_the_directories_that_variables_name_can_be_written(self):
        source = workflow({"a": job('touch {"$HOME","$GITHUB_WORKSPACE","$RUNNER_TEMP","$RUNNER_TOOL_CACHE"}/file')})
        self.submit(source).ends("success")
        self.run_here(source)

    def test_a_workflow_cannot_change_the_default_variables(self):
        run = self.submit(workflow({"a": job('echo RUNNER_OS=Plan9 >> "$GITHUB_ENV"', "echo $GITHUB_JOB $RUNNER_OS $CI",
                                             env={"GITHUB_JOB": "other", "CI": "false"})}))
        self.assertEqual(run.ends().log(), "a Linux false\n")

    def test_the_run_number_counts_the_runs_of_a_workflow(self):
        file = self.write(workflow({"a": job("echo ${{ github.run_number }}")}))
        self.start_node()
        runs = [self.troupe("submit", "--wait", file).out.strip() for _ in range(2)]
        self.assertEqual([self.troupe("logs", "--raw", run).out for run in runs], ["1\n", "2\n"])

    def test_inputs_keep_their_types_and_the_event_has_them_as_text(self):
        source = workflow({"a": job(show("inputs"), show("github.event_name"), show("github.event"),
                                    'cat "$GITHUB_EVENT_PATH"; printf "\\0"')},
                          on=DISPATCH, run_name="Greet ${{ inputs.who }}")
        run = self.submit(source, "--input", "who=a=b", "--input", "loud=true").ends()
        inputs, name, event, event_file = shown_in(run.log())
        self.assertEqual(inputs, {"who": "a=b", "loud": True, "times": 2, "where": "here"})
        self.assertEqual(event["inputs"], {"who": "a=b", "loud": "true", "times": "2", "where": "here"})
        self.assertEqual((name, event_file), ("workflow_dispatch", event))
        self.assertEqual(run.status()["name"], "Greet a=b")

    def test_bad_inputs_are_refused_by_name(self):
        source = workflow({"a": job("checkpoint ran")}, on=DISPATCH)
        for named, given in [("who", []), ("loud", ["who=x", "loud=maybe"]), ("times", ["who=x", "times=many"]),
                             ("there", ["who=x", "where=away"]), ("where", ["who=x", "wher=here"])]:
            with self.subTest(given):
                self.assertIn(named, self.run_here(source, *(f"--input={each}" for each in given), code=2).err)
        self.assertEqual(self.checkpoints.arrivals, [])

    def test_run_takes_an_event_and_vars_and_passes_on_the_callers_environment(self):
        source = workflow({"a": job("echo ${{ github.event_name }} ${{ vars.COLOUR }} [${{ vars.UNSET }}] $MINE")},
                          on=["push", "pull_request"])
        outcome = self.run_here(source, "--event", "pull_request", "--var", "COLOUR=teal", env={"MINE": "inherited"})
        self.assertEqual(outcome.out, "pull_request teal [] inherited\n")
