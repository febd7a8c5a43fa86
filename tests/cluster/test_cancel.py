"""`cancel`, and what is left afterwards."""

import socket

from harness import Case, job, processes, step, wait_until, workflow

# Leaves processes that a signal to the step's group would miss. One listens on a port, which it prints.
RUNAWAYS = """
    (sleep 601 &)
    setsid sleep 602 &
    (trap '' INT TERM HUP; setsid sleep 603 &)
    mkfifo port
    setsid /usr/bin/python3 -c '
    import socket, time
    server = socket.create_server(("127.0.0.1", 0))
    print(server.getsockname()[1], flush=True)
    time.sleep(600)' > port &
    head -1 port
    """


class Cancel(Case):
    def submit_and_hold(self, jobs, *names):
        self.checkpoints.hold(*names)
        run = self.submit(workflow(jobs))
        self.checkpoints.reached(*names)
        return run

    def test_cancel_interrupts_the_step_and_runs_those_that_ask_for_it(self):
        run = self.submit_and_hold({"a": job(
            "trap 'echo interrupted; exit 1' INT; (checkpoint held)", "echo plain",
            step("echo on failure", if_="failure()"), step("echo ${{ job.status }}", if_="cancelled()"),
            step("echo always", if_="always()"))}, "held")
        run.cancel()
        self.assertEqual(run.ends("cancelled").outcomes("a"), ["cancelled", "skipped", "skipped", "success", "success"])
        self.assertEqual(run.log(), "interrupted\ncancelled\nalways\n")

    def test_a_running_job_or_step_whose_if_still_holds_is_spared(self):
        run = self.submit_and_hold({"job": job("checkpoint job", "true", if_="always()"),
                                    "step": job(step("checkpoint step", if_="always()"), "true"),
                                    "plain": job("checkpoint plain")}, "job", "step", "plain")
        run.cancel()
        run.job_ends("plain")
        self.checkpoints.release("job", "step")
        self.assertEqual(run.ends("cancelled").results(), {"job": "success", "step": "cancelled", "plain": "cancelled"})
        self.assertEqual(run.outcomes("step"), ["success", "skipped"])

    def test_force_kills_at_once_and_runs_nothing_more(self):
        run = self.submit_and_hold({
            "a": job(step("trap 'echo signalled' INT TERM; (checkpoint held)", if_="always()"),
                     step("checkpoint step", if_="always()"), if_="always()"),
            "b": job("checkpoint job", needs="a", if_="always()")}, "held")
        run.cancel("--force")
        self.assertEqual(run.ends("cancelled").results(), {"a": "cancelled", "b": "cancelled"})
        self.assertEqual((self.checkpoints.arrivals, run.log()), (["held"], ""))

    def test_force_ends_a_cleanup_that_hangs(self):
        run = self.submit_and_hold({"a": job("checkpoint held", step("checkpoint cleanup", if_="always()"))}, "held")
        self.checkpoints.hold("cleanup")
        run.cancel()
        self.checkpoints.reached("cleanup")
        run.cancel("--force")
        run.ends("cancelled")

    def test_the_cancel_timeout_ends_a_cleanup_that_hangs(self):
        run = self.submit_and_hold({"a": job("checkpoint held", step("sleep 600", if_="always()"),
                                             cancel_timeout_minutes=0.005)}, "held")
        run.cancel()
        run.ends("cancelled")
        self.assertEqual(processes.running("sleep"), [])

    def test_cancel_ends_jobs_in_every_state(self):
        self.start_node(slots=2)
        self.checkpoints.hold("held")
        run = self.submit(workflow({
            "ended": job(),
            "running": job("checkpoint held", needs="ended", concurrency="group"),
            "window": job("checkpoint held", needs="ended", strategy={"max-parallel": 1, "matrix": {"n": [1, 2]}}),
            "need": job(needs="running"),
            "label": job(runs_on="fpga")}))
        self.checkpoints.reached("held", "held")
        others = [self.submit(workflow({"a": job()})), self.submit(workflow({"a": job(concurrency="group")}))]
        others[0].waits("a", "capacity")
        others[1].waits("a", "group")

        for each in *others, run:
            each.cancel()
            each.ends("cancelled")
        self.assertEqual([name for name, status in run.results().items() if status != "cancelled"], ["ended"])
        self.submit(workflow({"a": job(concurrency="group")})).ends("success")

    def test_a_cancel_at_any_moment_ends_the_run_and_frees_its_slots(self):
        self.start_node(slots=4)
        for moment in 0, 1, 5, 20:
            with self.subTest(moment):
                before = len(self.checkpoints.arrivals)
                run = self.submit(workflow({
                    "quick": job("checkpoint quick", strategy={"matrix": {"n": list(range(100))}}),
                    "endless": job("exec sleep 600", needs="quick")}))
                self.checkpoints.counted(before + moment)
                run.cancel("--force")
                run.ends("cancelled")
        self.submit_and_hold({name: job(f"checkpoint {name}") for name in "abcd"}, *"abcd")

    def test_cancel_ends_a_job_whose_keeper_is_dead(self):
        node = self.start_node()
        run = self.submit_and_hold({"a": job("checkpoint held"), "b": job(runs_on="fpga")}, "held")
        node.kill_keeper()
        run.cancel()
        self.assertIn(run.ends("cancelled").results()["a"], ["cancelled", "failure"])

    def test_no_descendant_outlives_a_cancel_and_its_port_is_free(self):
        for options in [], ["--force"]:
            with self.subTest(options):
                name = f"held{len(options)}"
                run = self.submit_and_hold({"a": job(RUNAWAYS, f"checkpoint {name}")}, name)
                wait_until(lambda: len(processes.running("sleep")) == 3, "the runaways are running")
                run.cancel(*options)
                port = int(run.ends("cancelled").log())
                self.assertEqual(processes.running("sleep") + processes.running("/usr/bin/python3"), [])
                socket.create_server(("127.0.0.1", port)).close()

    def test_no_descendant_outlives_a_job_of_run(self):
        port = int(self.run_here(workflow({"a": job(RUNAWAYS)})).out)
        self.assertEqual(processes.running("sleep") + processes.running("/usr/bin/python3"), [])
        socket.create_server(("127.0.0.1", port)).close()

    def test_cancelling_an_ended_run_changes_nothing(self):
        run = self.submit(workflow({"a": job()})).ends("success")
        run.cancel("--force")
        run.ends("success")
