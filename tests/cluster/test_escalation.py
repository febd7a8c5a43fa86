"""A step that will not stop. It takes the ten seconds of grace, so it has a file to itself."""

from harness import Case, job, processes, step, workflow

STUBBORN = """
import os, signal, subprocess
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
who = "parent"
if os.fork() == 0:
    os.setsid()
    who = "child"
subprocess.run(["bash", "-c", f"checkpoint {who}"])
while True:
    os.write(1, f"{who} {signal.sigwait([signal.SIGINT, signal.SIGTERM]).name}\\n".encode())
"""


class Escalation(Case):
    def test_the_whole_tree_gets_sigint_then_sigterm_then_sigkill_and_cleanup_still_runs(self):
        run = self.submit(workflow({"a": job(step(STUBBORN, shell="/usr/bin/python3 {0}"),
                                             step("echo cleanup", if_="always()"))}))
        self.checkpoints.reached("parent", "child")
        run.cancel()

        *signals, last = run.ends("cancelled").log().splitlines()
        for who in "parent", "child":
            self.assertEqual([line for line in signals if who in line], [f"{who} SIGINT", f"{who} SIGTERM"])
        self.assertEqual(last, "cleanup")
        self.assertEqual(run.job("a")["steps"][0]["exit_code"], 137)
        self.assertEqual(processes.running("/usr/bin/python3"), [])
