"""Files that are odd, wrong, unsupported or too large."""

import re

from harness import Case, job, workflow

ODD = """\
name: Größe ✓
on: push
jobs:
  first:
    name: 日本語
    runs-on: &machine ubuntu-latest
    env: &words {WORD: héllo 🎭, ANSWER: yes}
    steps: &steps
      - run: |
          echo "$WORD"
          echo "$ANSWER"
  second: {runs-on: *machine, env: *words, steps: *steps}
"""

WRONG = """\
on: push
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minuts: 5
    needs: tset
    steps:
      - {name: é, rnu: make}
      - run: echo ${{ gihtub.sha }}
  test:
    runs-on: ubuntu-latest
    steps: [run: make test]
"""
MEANT = {"5:5": "timeout-minutes", "6:12": "test", "8:19": "run", r"9:\d+": "github"}


class BadInput(Case):
    def test_a_byte_order_mark_crlf_anchors_and_any_text_work(self):
        for encoding in "utf-8-sig", "utf-16":
            with self.subTest(encoding):
                run = self.submit(ODD.replace("\n", "\r\n").encode(encoding)).ends()
                self.assertEqual((run.status()["name"], list(run.jobs())), ("Größe ✓", ["日本語", "second"]))
                self.assertEqual(run.log(), "héllo 🎭\nyes\n" * 2)

    def test_every_error_has_its_position_and_the_likely_word(self):
        self.start_node()
        file = self.write(WRONG)
        for command in "check", "run", "submit":
            with self.subTest(command):
                outcome = self.troupe(command, file, code=2)
                self.assertEqual(outcome.out, "")
                for position, likely in MEANT.items():
                    self.assertRegex(outcome.err, rf"(?m)^{re.escape(str(file))}:{position}: .*'{likely}'")
        self.assertEqual(self.troupe("runs", "--json").json, {"runs": []})

    def test_a_file_that_is_no_workflow_is_an_error_with_a_position(self):
        cycle = workflow({"a": job(needs="b"), "b": job(needs="a")})
        for source in "", "- a list", "on: [push", "on: push\n\tjobs: 1", b"on: \xff\x00", "on: *nowhere", cycle:
            with self.subTest(source):
                self.assertRegex(self.troupe("check", self.write(source), code=2).err, r"\.yml:\d+:\d+: ")

    def test_what_cannot_run_is_refused_by_name_and_nothing_starts(self):
        self.start_node()
        for feature, refused in [("actions/setup-go", job({"uses": "actions/setup-go@v5"})),
                                 ("container", job(container="debian")),
                                 ("services", job(services={"db": {"image": "postgres"}})),
                                 ("environment", job(environment="production")),
                                 ("reusable", {"uses": "./.github/workflows/other.yml"})]:
            file = self.write(workflow({"fine": job("checkpoint ran"), "refused": refused}))
            for command in "check", "run", "submit":
                with self.subTest(feature=feature, command=command):
                    self.assertRegex(self.troupe(command, file, code=1).err, rf"\.yml:\d+:\d+: .*{feature}")
        self.assertEqual((self.checkpoints.arrivals, self.troupe("runs", "--json").json), ([], {"runs": []}))

    def test_permissions_are_accepted(self):
        self.run_here(workflow({"a": job(permissions={"contents": "write"})}, permissions="read-all"))

    def test_check_reports_on_every_file_and_exits_with_the_worst(self):
        files = [self.write(ODD), self.write(workflow({"a": job(container="debian")})), self.write(WRONG)]
        self.assertEqual([each["status"] for each in self.troupe("check", "--json", *files, code=2).json["files"]],
                         ["ok", "unsupported", "invalid"])


class Limits(Case):
    def refusal_of(self, source):
        outcome = self.troupe("check", self.write(source), code=None)
        self.assertIn(outcome.code, [1, 2])
        return outcome.err.replace(",", "")

    def test_a_file_past_the_size_limit_is_refused(self):
        self.assertIn("32 MiB", self.refusal_of(ODD + "#" * (32 << 20)))
        self.assertIn("32 MiB", self.troupe("check", "/dev/zero", code=2).err)

    def test_deep_nesting_is_refused(self):
        self.assertRegex(self.refusal_of("on: " + "[" * 100_000 + "]" * 100_000), r"\b30\b")
        self.assertRegex(self.refusal_of(workflow({"a": job(if_="(" * 5000 + "true" + ")" * 5000)})), r"\b50\b")

    def test_aliases_that_multiply_are_refused(self):
        levels = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]\n" for n in range(1, 13))
        self.assertIn("alias", self.refusal_of("l0: &l0 [x]\n" + levels))

    def test_a_run_past_the_limit_of_jobs_is_refused(self):
        matrix = {"x": list(range(600)), "y": list(range(600))}
        self.assertIn("250000", self.refusal_of(workflow({"a": job(strategy={"matrix": matrix})})))

    def test_a_run_of_100000_jobs_reaches_its_last_and_can_be_cancelled(self):
        self.checkpoints.hold("last")
        run = self.submit(workflow({"a": job(
            "checkpoint last", runs_on="${{ strategy.job-index == 99999 && 'linux' || 'absent' }}",
            strategy={"matrix": {"x": list(range(400)), "y": list(range(250))}})}))
        self.checkpoints.reached("last")
        run.cancel()
        self.assertEqual(self.troupe("wait", run.id, "--json", code=1).json["counts"]["cancelled"], 100_000)
