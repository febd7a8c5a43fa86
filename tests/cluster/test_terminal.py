"""`troupe run` as a person meets it: on a terminal, and with a finger on Ctrl-C."""

import re
import signal
import subprocess

from harness import BUILD, Case, job, processes, step, wait_until, workflow
from harness.terminal import Terminal

COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class OnATerminal(Case):
    def start(self, jobs, **env):
        return Terminal(self.troupe, "run", self.write(workflow(jobs)), env=env)

    def assert_nothing_is_left(self):
        wait_until(lambda: not processes.descendants(), "no process is left")
        self.assertEqual(list(self.temp.iterdir()), [])

    def test_progress_shows_each_job_and_the_summary_ends_with_the_failing_steps_last_lines(self):
        self.checkpoints.hold("held")
        terminal = self.start({"build": job(step("checkpoint held; seq -f 'line %g' 100; exit 9", name="Compile")),
                               "ship": job(needs="build")})
        terminal.shows(r"build +\S+ +Compile")
        terminal.shows(r"ship .*build")
        terminal.shows("1 running, 1 queued")
        self.checkpoints.release("held")
        self.assertEqual(terminal.finish(), 1)

        summary = terminal.text.rpartition("build › Compile")[2]
        self.assertRegex(summary, r"line 99\n.*line 100\n.*exit code 9\n\n.*Test failed")
        self.assertNotIn("line 50\n", summary)
        self.assertRegex(terminal.raw, COLOUR)
        self.assert_nothing_is_left()

    def test_no_color_turns_colour_off(self):
        terminal = self.start({"a": job("printf '\\033[31mred\\033[0m\\n'; false")}, NO_COLOR="1")
        self.assertEqual(terminal.finish(), 1)
        self.assertNotRegex(terminal.raw, COLOUR)

    def test_job_output_keeps_its_colours_and_loses_other_escape_sequences(self):
        terminal = self.start({"a": job("printf '\\033[2J\\033]0;title\\a\\033[35mpurple\\n'")})
        self.assertEqual(terminal.finish(), 0)
        self.assertIn("\x1b[35mpurple", terminal.raw)
        self.assertNotRegex(terminal.raw, r"\x1b\[2J|\x1b\]")

    def test_ctrl_c_cancels_lets_cleanup_run_and_leaves_nothing(self):
        self.checkpoints.hold("held")
        terminal = self.start({"a": job("setsid sleep 600 &", "checkpoint held",
                                        step("checkpoint cleanup", if_="always()"))})
        self.checkpoints.reached("held")
        terminal.press_ctrl_c()
        self.assertEqual(terminal.finish(), 1)
        self.assertIn("was cancelled", terminal.text)
        self.assertEqual(self.checkpoints.arrivals, ["held", "cleanup"])
        self.assert_nothing_is_left()

    def test_a_second_ctrl_c_kills_and_leaves_nothing(self):
        self.checkpoints.hold("held", "cleanup")
        terminal = self.start({"a": job("checkpoint held", step("trap '' INT TERM; checkpoint cleanup", if_="always()"),
                                        step("checkpoint never", if_="always()"))})
        for name in "held", "cleanup":
            self.checkpoints.reached(name)
            terminal.press_ctrl_c()
        self.assertEqual(terminal.finish(), 1)
        self.assertEqual(self.checkpoints.arrivals, ["held", "cleanup"])
        self.assert_nothing_is_left()

    def start_and_signal(self, how):
        self.checkpoints.hold(how.name)
        command = self.troupe.start("run", self.write(workflow({"a": job("sleep 600 &", f"checkpoint {how.name}")})))
        self.checkpoints.reached(how.name)
        command.process.send_signal(how)
        return command

    def test_a_run_that_is_terminated_or_loses_its_terminal_leaves_nothing(self):
        for how in signal.SIGTERM, signal.SIGHUP:
            with self.subTest(how.name):
                self.start_and_signal(how).finish(code=1)
                self.assert_nothing_is_left()

    def test_the_jobs_of_a_run_that_is_killed_die_with_it(self):
        self.start_and_signal(signal.SIGKILL).finish(code=-signal.SIGKILL)
        wait_until(lambda: not processes.descendants(), "no process is left")

    def test_a_reader_that_goes_away_leaves_nothing(self):
        subprocess.run(["sh", "-c", '"$0" run "$1" | head -1', BUILD / "troupe",
                        self.write(workflow({"a": job("seq 1000000")}))],
                       cwd=self.project, env=self.troupe.env, capture_output=True, check=True)
        self.assert_nothing_is_left()

    def test_a_job_that_leaves_locked_files_leaves_nothing(self):
        self.run_here(workflow({"a": job("mkdir -p a/b; touch a/b/c; chmod 000 a/b/c a/b a .")}))
        self.assert_nothing_is_left()
