"""One fault at one chosen moment: the node or its keeper goes away."""

import signal

from harness import Case, job, processes, step, wait_until, workflow
from harness.terminal import Terminal


class Restarts(Case):
    def setUp(self):
        super().setUp()
        self.node = self.start_node()
        self.checkpoints.hold("held")

    def submit_and_hold(self, jobs, **keys):
        run = self.submit(workflow(jobs, **keys))
        self.checkpoints.reached("held")
        return run

    def let_the_step_end_and_the_keeper_leave(self):
        self.checkpoints.release("held")
        wait_until(lambda: not processes.descendants(), "the keeper exits")

    def test_a_step_that_ends_while_the_node_is_down_keeps_its_exit_code(self):
        run = self.submit_and_hold({"a": job("echo before; checkpoint held; echo after; exit 42",
                                             "checkpoint skipped",
                                             step("checkpoint cleanup", if_="failure()"))})
        self.node.stop()
        self.let_the_step_end_and_the_keeper_leave()
        self.node.start()

        run.ends("failure")
        self.assertEqual(run.job("a")["steps"][0]["exit_code"], 42)
        self.assertEqual(run.outcomes("a"), ["failure", "skipped", "success"])
        self.assertEqual(self.checkpoints.arrivals, ["held", "cleanup"])
        self.assertEqual(run.log(), "before\nafter\n")

    def test_a_job_goes_on_under_a_new_keeper_with_all_that_its_steps_left(self):
        run = self.submit_and_hold({
            "a": job(step("""
                     echo "::add-mask::open-sesame"
                     echo "word=output" >> "$GITHUB_OUTPUT"
                     echo workspace > file; echo home > ~/file; echo tmp > /tmp/file
                     """, id="first"),
                     'checkpoint held; echo "WORD=variable" >> "$GITHUB_ENV"',
                     'echo ${{ steps.first.outputs.word }} $WORD $(cat file ~/file /tmp/file) open-sesame; touch file',
                     outputs={"word": "${{ steps.first.outputs.word }}"}),
            "b": job("echo ${{ needs.a.outputs.word }}", needs="a")})
        self.node.kill()
        self.let_the_step_end_and_the_keeper_leave()
        self.node.start()

        self.assertEqual(run.ends().log(), "::add-mask::***\noutput variable workspace home tmp ***\noutput\n")
        self.assertEqual(self.checkpoints.arrivals, ["held"])

    def test_a_node_that_is_told_to_stop_exits_cleanly_and_leaves_its_jobs_running(self):
        run = self.submit_and_hold({"a": job("checkpoint held; checkpoint alone; checkpoint last; echo done")})
        keeper = self.node.keeper()
        self.checkpoints.hold("last")
        self.assertEqual(self.node.stop(signal.SIGTERM), 0)
        self.checkpoints.release("held")
        self.checkpoints.reached("alone", "last")

        self.node.start()
        self.assertEqual(self.node.keeper(), keeper)
        self.assertEqual(run.results(), {"a": "running"})
        self.checkpoints.release("last")
        self.assertEqual(run.ends().log(), "done\n")

    def test_a_background_process_outlives_a_crash_of_the_node(self):
        run = self.submit_and_hold({"a": job("sleep 600 & echo $! > pid", "checkpoint held", "kill -0 $(cat pid)")})
        self.node.kill()
        self.checkpoints.release("held")
        self.node.start()
        run.ends("success")

    def test_a_run_is_durable_once_its_id_is_printed(self):
        run = self.submit(workflow({"a": job("checkpoint once")}))
        self.node.kill()
        self.node.start()
        run.ends("success")
        self.assertEqual(self.checkpoints.arrivals, ["once"])
        self.assertEqual([each["id"] for each in self.troupe("runs", "--json").json["runs"]], [run.id])

    def test_a_cancel_is_durable_once_it_is_answered(self):
        run = self.submit_and_hold({"a": job("checkpoint held", step("checkpoint cleanup", if_="cancelled()"))})
        run.cancel()
        self.node.kill()
        self.node.start()
        run.ends("cancelled")
        self.assertEqual(self.checkpoints.arrivals, ["held", "cleanup"])

    def test_a_timeout_still_fires_after_a_crash(self):
        run = self.submit(workflow({"a": job("sleep 600", timeout_minutes=0.03)}))
        wait_until(lambda: run.status()["started_unix_ms"], "the job starts")
        self.node.kill()
        self.node.start()
        self.assertIn("timeout", run.ends("failure").job("a")["reason"])

    def test_a_concurrency_group_keeps_its_holder_and_its_queue(self):
        holder = self.submit_and_hold({"a": job("checkpoint held", "checkpoint first")}, concurrency="deploy")
        pending = self.submit(workflow({"a": job("checkpoint second")}, concurrency="deploy"))
        self.node.kill()
        self.node.start()
        pending.waits("a", holder.id)
        self.checkpoints.release("held")
        pending.ends("success")
        self.assertEqual(self.checkpoints.arrivals, ["held", "first", "second"])

    def test_ended_runs_and_their_logs_survive_a_crash(self):
        run = self.submit(workflow({"short": job("echo hello"), "long": job("seq 100000")})).ends()
        before = run.status(), run.job("long"), run.log()
        self.node.kill()
        self.node.start()
        self.assertEqual((run.status(), run.job("long"), run.log()), before)

    def test_submit_wait_and_logs_follow_ride_out_a_restart(self):
        for how in signal.SIGKILL, signal.SIGTERM:
            with self.subTest(how.name):
                self.checkpoints.hold(how.name)
                file = self.write(workflow({"a": job(f"seq 1 5000; checkpoint {how.name}; seq 5001 9000")}))
                submit = self.troupe.start("submit", "--wait", file)
                run_id = wait_until(submit.out, "the run has an id").decode().strip()
                follow = self.troupe.start("logs", run_id, "--follow", "--raw")
                wait_until(lambda: follow.out().endswith(b"\n5000\n"), "the first half is printed")

                self.node.stop(how)
                self.checkpoints.release(how.name)
                self.node.start()
                submit.finish()
                self.assertEqual(follow.finish().out, "".join(f"{line}\n" for line in range(1, 9001)))

    def test_wait_rides_out_an_outage_longer_than_it_would_give_a_cluster_that_never_answered(self):
        run = self.submit_and_hold({"a": job("checkpoint held")})
        wait = Terminal(self.troupe, "wait", run.id)
        wait.shows("1 running")
        self.node.kill()
        self.troupe("status", run.id, code=3)
        self.node.start()
        self.checkpoints.release("held")
        self.assertEqual(wait.finish(), 0, wait.text)

    def test_a_step_whose_keeper_is_killed_is_lost_with_a_reason_and_not_repeated(self):
        run = self.submit_and_hold({"a": job("echo before", "sleep 600 & checkpoint held", "checkpoint later"),
                                    "b": job("checkpoint next", needs="a", if_="failure()")})
        self.node.kill_keeper()

        self.assertEqual(run.ends("failure").results(), {"a": "failure", "b": "success"})
        self.assertRegex(run.job("a")["reason"], "lost.*keeper")
        self.assertIn("step 2 was lost", self.troupe("logs", run.id, "a").out)
        self.assertEqual(run.log("a"), "before\n")
        self.assertEqual(self.checkpoints.arrivals, ["held", "next"])
        wait_until(lambda: not processes.running("sleep", "600"), "the lost job's processes are gone")

    def test_a_step_is_lost_and_not_repeated_when_the_whole_machine_goes_down(self):
        run = self.submit_and_hold({"a": job("checkpoint held"),
                                    "b": job("checkpoint next", needs="a", if_="always()")})
        processes.kill_descendants()
        self.node.process.wait()
        self.node.start()

        self.assertEqual(run.ends("failure").results(), {"a": "failure", "b": "success"})
        self.assertIn("lost", run.job("a")["reason"])
        self.assertEqual(self.checkpoints.arrivals, ["held", "next"])

    def test_a_job_runs_after_an_idle_keeper_is_killed(self):
        self.submit(workflow({"a": job()})).ends("success")
        self.node.kill_keeper()
        self.submit(workflow({"a": job()})).ends("success")
