"""The command line's exit codes, streams and JSON."""

import json
import subprocess

from harness import BUILD, Case, job, step, wait_until, workflow


class LocalCommands(Case):
    def test_bad_usage_exits_with_2(self):
        file = self.write(workflow({"a": job()}))
        for words in ([], ["frobnicate"], ["run"], ["run", file, "--slots", "0"], ["run", file, "--var", "NO_VALUE"],
                      ["run", file, "--backend", "none"], ["run", "missing.yml"], ["check", "missing.yml"], ["status"],
                      ["node", "--data-dir", "data", "--listen", "no port"]):
            with self.subTest(words):
                outcome = self.troupe(*words, code=2)
                self.assertEqual(outcome.out, "")
                self.assertNotEqual(outcome.err, "")

    def test_help_and_version_go_to_standard_output(self):
        self.assertIn("submit", self.troupe("--help").out)
        self.assertRegex(self.troupe("--version").out, r"^troupe \d")

    def test_eval_prints_json_or_exits_with_2(self):
        (self.project / "given.json").write_text('{"github": {"refs": [{"name": "a"}, {"name": "b"}]}}')
        self.assertEqual(self.troupe("eval", "--contexts", "given.json", "--", "github.refs.*.name").json, ["a", "b"])
        self.assertEqual(self.troupe("eval", "--", "-1 < '0x1' && 'A' == 'a'").out, "true\n")
        self.assertEqual(self.troupe("eval", "--", "1 +", code=2).out, "")

    def test_run_keeps_job_output_apart_from_progress_and_exits_by_the_result(self):
        self.assertEqual(self.run_here(workflow({"a": job("echo out; echo err >&2")})).out, "out\nerr\n")
        outcome = self.run_here(workflow({"a": job(step("echo last words; exit 7", name="Explode"))}), code=1)
        self.assertEqual(outcome.out, "last words\n")
        self.assertRegex(outcome.err, r"(?s)a › Explode\n.*last words\n.*exit code 7")
        self.assertNotIn("\x1b", outcome.err)

    def test_run_names_the_job_on_each_line_when_there_are_several(self):
        outcome = self.run_here(workflow({"one": job("printf first"), "two": job("echo second", needs="one")}))
        self.assertEqual(outcome.out, "one │ first\ntwo │ second\n")

    def test_run_json_prints_the_lines_and_then_the_run(self):
        *lines, run = map(json.loads, self.run_here(workflow({"a": job("echo hi")}), "--json").out.splitlines())
        self.assertEqual([(line["name"], line["step"], line["text"]) for line in lines if line["kind"] == "output"],
                         [("a", 1, "hi")])
        self.assertEqual((run["status"], run["jobs"][0]["status"]), ("success", "success"))

    def test_run_json_marks_the_pieces_of_a_long_line(self):
        out = self.run_here(workflow({"a": job("printf '%03000000d\\nshort\\n' 0")}), "--json").out
        lines = [line for line in map(json.loads, out.splitlines()) if line.get("kind") == "output"]
        self.assertTrue(lines[0]["partial"])
        self.assertTrue("".join(line["text"] + ("" if line["partial"] else "\n") for line in lines) ==
                        "0" * 3_000_000 + "\nshort\n")

    def test_a_reader_that_leaves_cancels_the_run_and_always_steps_get_their_turn(self):
        mark = self.scratch / "cleaned"
        file = self.write(workflow({"a": job("while echo more; do sleep .01; done",
                                             step(f"echo unheard; touch {mark}", if_="always()"))}))
        done = subprocess.run(["sh", "-c", '"$0" run "$1" | head -1', BUILD / "troupe", file],
                              cwd=self.project, env=self.troupe.env, capture_output=True, text=True)
        self.assertEqual(done.stdout, "more\n")
        self.assertIn("cancelled", done.stderr)
        self.assertTrue(mark.exists())


class ClusterCommands(Case):
    def setUp(self):
        super().setUp()
        self.start_node()

    def test_submit_prints_the_id_and_with_wait_exits_by_the_result(self):
        good, bad = self.write(workflow({"a": job()})), self.write(workflow({"a": job("echo why; false")}))
        self.assertRegex(self.troupe("submit", good, "--wait").out, r"\A\S+\n\Z")
        self.assertEqual(list(self.troupe("submit", good, "--json").json), ["id"])
        self.assertEqual(self.troupe("submit", bad, "--wait", "--json", code=1).json["status"], "failure")

    def test_output_that_cannot_be_written_exits_with_1(self):
        source = workflow({"a": job()})
        for words in ["wait", self.submit(source).id], ["check", self.write(source)]:
            with self.subTest(words), open("/dev/full", "wb") as full:
                done = subprocess.run([BUILD / "troupe", *words, "--json"], env=self.troupe.env, stdout=full,
                                      stderr=subprocess.PIPE, text=True)
                self.assertEqual(done.returncode, 1)
                self.assertIn("standard output", done.stderr)

    def test_wait_says_why_nothing_runs(self):
        run = self.submit(workflow({"a": job(), "b": job(needs="a", runs_on="abacus")}))
        waiting = self.troupe.start("wait", run.id)
        wait_until(lambda: b"abacus" in waiting.err(), "the reason is printed")
        run.cancel()
        self.assertEqual(waiting.finish(code=1).out, "")

    def test_the_summary_of_a_failure_leads_to_the_whole_log(self):
        run = self.submit(workflow({"a": job("echo why; false")}))
        command = self.troupe("wait", run.id, code=1).err.partition("Whole log: troupe ")[2].splitlines()[0]
        self.assertIn("\nwhy\n", self.troupe(*command.split()).out)

    def test_status_has_the_fixed_keys_and_lower_case_states(self):
        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job("checkpoint held"), "b": job(needs="a"), "c": job(if_="false")}))
        self.checkpoints.reached("held")
        status = run.status()
        self.assertEqual((status["id"], status["status"], status["ended_unix_ms"]), (run.id, "running", None))
        self.assertEqual([(each["name"], each["status"], each["node"], bool(each["waiting_reason"]))
                          for each in status["jobs"]],
                         [("a", "running", "alpha", False), ("b", "queued", "", True), ("c", "skipped", "", False)])

    def test_every_view_prints_one_line_of_json_with_snake_case_keys(self):
        def check_keys(pairs):
            for key, _ in pairs:
                self.assertRegex(key, r"^[a-z_]+$")

        run = self.submit(workflow({"a": job()})).ends()
        for words in (["status", run.id], ["status", run.id, "a"], ["wait", run.id], ["cancel", run.id], ["runs"],
                      ["actor", "list"], ["actor", "show", f"run/{run.id}"], ["dead-letter", "list"],
                      ["check", self.write(workflow({"a": job()}))]):
            with self.subTest(words):
                (line,) = self.troupe(*words, "--json").out.splitlines()
                json.loads(line, object_pairs_hook=check_keys)
                self.assertNotIn("\x1b", self.troupe(*words).out)

    def test_what_does_not_exist_is_named_and_exits_with_1(self):
        for words in (["status"], ["wait"], ["logs"], ["cancel"], ["rerun"], ["actor", "show"],
                      ["dead-letter", "retry"], ["dead-letter", "drop"]):
            with self.subTest(words):
                self.assertIn("987654", self.troupe(*words, "run/987654" if "actor" in words else "987654", code=1).err)
        self.assertEqual(self.troupe("runs", "--json").json, {"runs": []})

    def test_runs_lists_the_newest_first(self):
        runs = [self.submit(workflow({"a": job(script)}, name=script)).ends(status)
                for script, status in (("true", "success"), ("false", "failure"), ("echo", "success"))]
        listed = self.troupe("runs", "--limit", "2", "--json").json["runs"]
        self.assertEqual([(each["id"], each["name"], each["status"]) for each in listed],
                         [(runs[2].id, "echo", "success"), (runs[1].id, "false", "failure")])
        self.assertEqual(len(self.troupe("runs").out.splitlines()), 1 + len(runs))

    def test_actors_can_be_listed_and_shown_with_their_timers_and_effects(self):
        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job("checkpoint held")}))
        self.checkpoints.reached("held")
        roles = {each["address"].partition("/")[0]: each["role"]
                 for each in self.troupe("actor", "list", "--json").json["actors"]}
        expected = (dict.fromkeys(["run", "job", "scheduler", "peer"], "coordinator") |
                    dict.fromkeys(["link", "scaler", "agent", "attempt"], "worker"))
        self.assertEqual({kind: roles.get(kind) for kind in expected}, expected)

        (attempt,) = self.troupe("actor", "list", "attempt", "--json").json["actors"]
        shown = self.troupe("actor", "show", attempt["address"], "--json").json
        self.assertEqual(([each["name"] for each in shown["timers"]], len(shown["effects"])), (["timeout"], 1))
        self.assertIn(run.id, self.troupe("actor", "show", f"run/{run.id}").out)
