"""A worker's link is unreliable, or the worker is lost."""

import shutil

from harness import ClusterCase, job, processes, step, wait_until, workflow
from harness.wire import DOWN, UP, Wire
from workloads import numbers

RETRY = {"x-troupe": {"retry": 1}}


class Links(ClusterCase):
    def test_a_job_starts_once_whichever_message_is_lost_repeated_or_late(self):
        host = self.cluster.new_host()
        coordinator = self.cluster.machine("c1", slots=0, config={"advertise": host})
        wire = Wire(host, coordinator.host, coordinator.port)
        self.addCleanup(wire.close)
        self.addCleanup(processes.kill_descendants)
        self.cluster.found(coordinator)
        self.troupe.env = self.cluster.client_at(coordinator).env
        self.cluster.add_worker("w1")

        # What arrived and lost its acknowledgement is sent again.
        upsets = [(way, skip, delay) for delay in (None, 0.2) for way in (UP, DOWN) for skip in range(6)]
        for upset in upsets:
            self.cluster.settle()
            wire.upset(*upset)
            run = self.submit(workflow({"a": job(f"checkpoint {'-'.join(map(str, upset))}; seq 3", "seq 4 6000")}))
            self.assertEqual(run.ends().log(), numbers(1, 6000), upset)
            wait_until(wire.struck.is_set, "the link is upset")
        self.assertEqual(len(self.checkpoints.arrivals), len(upsets), self.checkpoints.arrivals)

    def test_a_silent_workers_attempts_are_lost_after_the_grace_and_its_late_results_are_refused(self):
        self.cluster.form(3, workers=1, slots=0)
        first = self.cluster.workers[0]
        self.checkpoints.hold("late w1", "lingering w1", "single w1")

        def held(name, then):
            return step(f'echo "on $RUNNER_NAME"; checkpoint "{name} $RUNNER_NAME"; {then}', id="it")

        run = self.submit(workflow({
            "late": job(held("late", 'echo "node=$RUNNER_NAME" >> "$GITHUB_OUTPUT"; checkpoint "done $RUNNER_NAME"'),
                        outputs={"node": "${{ steps.it.outputs.node }}"}) | RETRY,
            "lingering": job('test "$RUNNER_NAME" = w2 || sleep 601 &', held("lingering", "true")) | RETRY,
            "single": job(held("single", "true"), "checkpoint never")}))
        self.checkpoints.reached("late w1", "lingering w1", "single w1")
        self.cluster.add_worker("w2")

        self.cluster.set(lost_link_grace="2s", offer_timeout="2s")
        with first.frozen():
            self.checkpoints.release("late w1")
            self.checkpoints.reached("done w1")
            run.ends("failure")
            self.troupe("settings", "reset", "lost-link-grace", "offer-timeout")
            before = run.status(), run.job("late"), run.log()
            self.assertTrue(processes.running("sleep", "601"))

        wait_until(lambda: not processes.running("sleep", "601"), "the worker has killed its lost attempts")
        self.runs_a_job_on(first)
        self.assertEqual((run.status(), run.job("late"), run.log()), before)
        self.assertEqual({name: (each["status"], each["attempt"], each["node"]) for name, each in run.jobs().items()},
                         {"late": ("success", 2, "w2"), "lingering": ("success", 2, "w2"),
                          "single": ("failure", 1, "w1")})
        self.assertEqual((run.job("late")["outputs"], run.log("late")), ({"node": "w2"}, "on w2\n"))
        self.assertIn("w1 was lost", run.job("single")["reason"])
        for words in ["single"], ["late", "--job-attempt", "1"]:
            self.assertIn('"kind":"cut"', self.troupe("logs", run.id, *words, "--json").out)
            self.assertNotIn("w2", run.log(*words))
        self.assertCountEqual(self.checkpoints.arrivals, ["late w1", "lingering w1", "single w1", "done w1",
                                                          "late w2", "lingering w2", "done w2"])

    def test_a_worker_that_lost_its_store_loses_its_attempts_and_goes_on_serving(self):
        self.cluster.form(1, workers=1, slots=0)
        worker = self.cluster.workers[0]
        run = self.submit(workflow({"a": job("checkpoint started; sleep 602")}))
        wait_until(lambda: processes.running("sleep", "602"), "the job runs")
        worker.kill()
        shutil.rmtree(worker.data / "worker")
        worker.start()

        self.assertIn("wiped", run.ends("failure").job("a")["reason"])
        wait_until(lambda: not processes.running("sleep", "602"), "the lost attempt is killed")
        self.runs_a_job_on(worker)
        self.assertEqual(self.checkpoints.arrivals, ["started"])

    def test_a_cancel_ends_jobs_in_every_state_with_or_without_their_node(self):
        self.cluster.form(3, slots=0)
        live, dead, silent = (self.cluster.add_worker(name, slots=1) for name in ("live", "dead", "silent"))
        run = self.submit(workflow({
            "running": job("sleep 603", step("checkpoint cleanup", if_="cancelled()"), runs_on="live",
                           concurrency="group"),
            "orphaned": job("sleep 603", runs_on="dead")}))
        wait_until(lambda: len(processes.running("sleep", "603")) == 2, "both jobs run")
        dead.kill()

        with silent.frozen():
            waiting = self.submit(workflow({
                "queued": job("checkpoint never", runs_on="live"),
                "grouped": job("checkpoint never", concurrency="group"),
                "needing": job("checkpoint never", needs="queued"),
                "unmatched": job("checkpoint never", runs_on="absent"),
                "offered": job("checkpoint never", runs_on="silent")}))
            waiting.waits("queued", "1 of 1 slots")
            waiting.waits("offered", "silent")
            waiting.cancel()
            self.assertLessEqual(set(waiting.ends("cancelled").results().values()), {"cancelled", "skipped"})

        self.cluster.client_at(self.cluster.roles()[1])("cancel", run.id)
        self.assertEqual(run.job_ends("running")["status"], "cancelled")
        self.assertEqual(run.results()["orphaned"], "running")
        # A new leader gives a fresh lease, of the length that is set by then.
        self.cluster.set(lost_link_grace="2s")
        self.troupe("cluster", "hand-over")
        self.assertEqual(run.ends("cancelled").results(), {"running": "cancelled", "orphaned": "cancelled"})
        self.troupe("settings", "reset", "lost-link-grace")

        dead.start()
        wait_until(lambda: not processes.running("sleep", "603"), "no process of the run is left")
        self.runs_a_job_on(live, dead, silent)
        self.assertEqual(self.checkpoints.arrivals, ["cleanup"])
