"""Every file in examples/ runs, here and on a node."""

from pathlib import Path

from harness import Case

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


class Examples(Case):
    def test_every_example_succeeds_with_no_options(self):
        self.start_node()
        (self.project / "script.sh").write_text("echo fine\n")
        files = sorted(EXAMPLES.glob("*.yml"))
        self.assertIn(EXAMPLES / "hello.yml", files)
        for file in files:
            with self.subTest(file.name):
                self.troupe("run", file)
                self.troupe("submit", file, "--wait")

    def test_hello_greets_and_then_takes_a_bow(self):
        *greetings, last = self.troupe("run", EXAMPLES / "hello.yml").out.splitlines()
        self.assertCountEqual([line.partition("│ ")[2] for line in greetings],
                              ["Hello, world!", "Bonjour, world!", "Hola, world!"])
        self.assertIn("success", last)

    def test_lint_has_a_job_for_each_script_and_fails_for_a_broken_one(self):
        (self.project / "good one.sh").write_text("echo fine\n")
        (self.project / "bad.sh").write_text("if then\n")
        summary = self.troupe("run", EXAMPLES / "lint.yml", code=1).err
        self.assertRegex(summary, r"✓ Check \./good one\.sh")
        self.assertRegex(summary, r"✗ Check \./bad\.sh")

    def test_lint_succeeds_where_there_is_no_script(self):
        self.troupe("run", EXAMPLES / "lint.yml")

    def test_release_takes_inputs_and_masks_its_token(self):
        outcome = self.troupe("run", EXAMPLES / "release.yml", "--input", "version=2.1.0", "--input", "dry-run=false",
                              "--secret", "TOKEN", env={"TOKEN": "made-up-token"})
        self.assertIn("Publishing v2.1.0 to staging with the token ***", outcome.out)
        self.troupe("run", EXAMPLES / "release.yml", "--input", "version=latest", code=1)
