"""Logs hold exactly what steps wrote."""

import json
import random
import subprocess

from harness import BUILD, Case, job, processes, step, wait_until, workflow

MEGABYTE = 1_000_000


def long_line(size):
    return f"head -c {size} /dev/zero | tr '\\0' x"


class Logs(Case):
    def test_1000_jobs_that_print_no_final_newline_all_have_their_text(self):
        run = self.submit(workflow({"a": job("printf '<${{ matrix.n }}>'",
                                             strategy={"matrix": {"n": list(range(1000))}})}))
        follow = self.troupe.start("logs", run.id, "--follow", "--json")
        self.assertEqual(run.ends().log(), "".join(f"<{n}>" for n in range(1000)))
        followed = [json.loads(line) for line in follow.finish().out.splitlines()]
        self.assertEqual({entry["name"]: entry["text"] for entry in followed if entry["kind"] == "output"},
                         {f"a ({n})": f"<{n}>" for n in range(1000)})

    def test_binary_output_passes_through(self):
        data = random.Random(1).randbytes(MEGABYTE) + b"\n"
        source = workflow({"a": job(step("import random, sys\n"
                                         f"sys.stdout.buffer.write(random.Random(1).randbytes({MEGABYTE}) + b'\\n')",
                                         shell="/usr/bin/python3 {0}"))})
        run = self.submit(source).ends()
        self.assertTrue(self.troupe("logs", run.id, "--raw").data == data)
        self.assertTrue(self.run_here(source).data == data)
        for line in self.troupe("logs", run.id, "--json").data.split(b"\n")[:-1]:
            json.loads(line)

    def test_a_line_of_10_megabytes_is_masked_and_later_lines_appear(self):
        half = long_line(5 * MEGABYTE)
        source = workflow({"a": job("echo ::add-mask::xxxsecret", f"{half}; printf secret; {half}; echo; echo later")})
        expected = "x" * (5 * MEGABYTE - 3) + "***" + "x" * (5 * MEGABYTE) + "\nlater\n"
        self.assertTrue(self.submit(source).ends().log() == "::add-mask::***\n" + expected)
        self.assertTrue(self.run_here(source).out.endswith(expected))

    def test_a_long_line_that_begins_like_a_command_passes_through(self):
        run = self.submit(workflow({"a": job(f"printf ::warning::; {long_line(10 * MEGABYTE)}; echo; echo later")}))
        self.assertTrue(run.ends().log() == "::warning::" + "x" * (10 * MEGABYTE) + "\nlater\n")

    def test_a_log_of_a_gibibyte_in_one_line_is_whole_and_never_held_in_memory(self):
        node = self.start_node()
        mask = "::add-mask::***\n"
        run = self.submit(workflow({"a": job(f"echo ::add-mask::sesame; head -c {1 << 30} /dev/zero")})).ends()
        counted = subprocess.run(["sh", "-c", '"$0" logs "$1" --raw | wc -c', BUILD / "troupe", run.id],
                                 env=self.troupe.env, capture_output=True, check=True)
        self.assertEqual(int(counted.stdout), len(mask) + (1 << 30))
        for pid in node.process.pid, node.keeper():
            self.assertLess(processes.peak_memory_bytes(pid), 256 << 20)

    def test_the_log_of_a_running_step_can_be_read_and_followed(self):
        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job("echo early; checkpoint held; echo late"),
                                    "b": job("echo next", needs="a")}))
        follow = self.troupe.start("logs", run.id, "--follow", "--raw")
        wait_until(lambda: follow.out() == b"early\n", "the first line is followed")
        self.assertEqual(run.log(), "early\n")
        self.checkpoints.release("held")
        self.assertEqual(follow.finish().out, "early\nlate\nnext\n")

    def test_a_job_is_chosen_by_name_id_or_key(self):
        run = self.submit(workflow({"a": job("echo a${{ matrix.n }}", strategy={"matrix": {"n": [1, 2]}}),
                                    "b": job("echo b")})).ends()
        self.assertEqual([run.log("a (2)"), run.log(run.jobs()["a (1)"]["id"]), run.log("a"), run.log()],
                         ["a2\n", "a1\n", "a1\na2\n", "a1\na2\nb\n"])
        self.assertIn("nobody", self.troupe("logs", run.id, "nobody", code=1).err)

    def test_readable_logs_show_the_steps_their_scripts_and_why_one_failed(self):
        run = self.submit(workflow({"a": job(step("echo $((6 * 7)); exit 5", name="Compute"))})).ends("failure")
        self.assertRegex(self.troupe("logs", run.id).out, r"(?s)Compute.*echo \$\(\(6 \* 7.*\n42\n.*exit code 5")
