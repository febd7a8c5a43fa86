"""Every file in examples/ runs, here and on a node."""

import re
import signal
from pathlib import Path

from harness import BUILD, Case, ClusterCase, processes, wait_until
from harness.client import Command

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


class LocalCluster(ClusterCase):
    def bring_up(self, host):
        env = self.troupe.env | {"TROUPE": str(BUILD / "troupe"), "TROUPE_HOST": host}
        script = Command([str(EXAMPLES / "local-cluster.sh"), "."], self.scratch, env)
        wait_until(lambda: b"Ctrl-C" in script.out() or script.process.poll() is not None, "the cluster is up")
        self.assertIn(b"The cluster is up", script.out(), script.err())
        self.troupe.env["TROUPE_PROFILE"] = re.search("export TROUPE_PROFILE='(.*)'", script.out().decode())[1]
        return script

    def take_down(self, script):
        script.process.send_signal(signal.SIGINT)
        script.finish()
        self.assertEqual([log.read_text().count("stopped;") for log in self.scratch.glob("*.log")], [1] * 5)
        wait_until(lambda: not processes.descendants(), "no process is left")

    def test_the_script_brings_a_cluster_up_and_down_and_up_again(self):
        host = self.cluster.new_host()
        script = self.bring_up(host)
        self.assertEqual([(name, peer["role"]) for name, peer in self.cluster.peers().items()],
                         [(name, "coordinator") for name in ("c1", "c2", "c3")] + [("w1", "worker"), ("w2", "worker")])
        run = self.troupe("submit", "--wait", EXAMPLES / "hello.yml").out.strip()
        self.take_down(script)

        script = self.bring_up(host)
        self.assertIn("Hello, world!", self.troupe("logs", run).out)
        self.take_down(script)
