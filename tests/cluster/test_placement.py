"""Jobs find a node that can run them."""

import hashlib
import os
import shutil

from harness import BUILD, ClusterCase, checkout, job, wait_until, workflow


class Placement(ClusterCase):
    def setUp(self):
        super().setUp()
        self.cluster.form(1, slots=0, offer_timeout="2s", spawn_backoff="50ms")
        self.good = self.cluster.add_worker("good", slots=1)

    def add_favourite(self, name, **keys):
        """With the most room, it gets the first offer."""
        worker = self.cluster.add_worker(name, slots=8, **keys)
        self.runs_a_job_on(worker)
        self.assertEqual(self.submit(workflow({"a": job()})).ends().job("a")["node"], name)
        return worker

    def test_a_job_is_rerouted_from_a_worker_that_is_silent(self):
        silent = self.add_favourite("silent")
        with silent.frozen():
            run = self.submit(workflow({"a": job("checkpoint once")})).ends()
        self.assertEqual((run.job("a")["node"], run.job("a")["attempt"]), ("good", 1))
        self.runs_a_job_on(silent)
        self.assertEqual(self.checkpoints.arrivals, ["once"])

    def test_a_job_is_rerouted_from_a_worker_that_cannot_spawn_and_fails_if_no_other_fits(self):
        site = self.make_directory(self.scratch)
        shutil.copy(BUILD / "troupe", site)
        shutil.copy(BUILD / "troupe-keeper", site)
        broken = self.add_favourite("broken", program=site / "troupe")
        wait_until(lambda: not self.troupe("actor", "list", "agent", "--node", "broken", "--json").json["actors"],
                   "the job's sandbox is removed")
        (site / "troupe-keeper").unlink()
        broken.kill_keeper()

        run = self.submit(workflow({"free": job("checkpoint once"),
                                    "bound": job("checkpoint never", runs_on="broken")}))
        self.assertEqual(run.ends("failure").results(), {"free": "success", "bound": "failure"})
        self.assertEqual(run.job("free")["node"], "good")
        self.assertRegex(run.job("bound")["reason"], "broken could not make an agent.*troupe-keeper")
        self.assertEqual(self.checkpoints.arrivals, ["once"])

        shutil.copy(BUILD / "troupe-keeper", site)
        self.runs_a_job_on(broken)

    def test_a_drained_worker_finishes_its_job_and_a_paused_cluster_places_none(self):
        self.checkpoints.hold("held")
        running = self.submit(workflow({"a": job("checkpoint held")}))
        self.checkpoints.reached("held")
        drain = self.troupe.start("peer", "drain", "good", "--wait")
        wait_until(lambda: b"still runs 1" in drain.err(), "the drain waits")
        self.assertEqual(self.troupe("peer", "remove", "good", "--json", code=1).json["outcome"], "connected")
        queued = self.submit(workflow({"a": job("checkpoint later")}))
        self.checkpoints.release("held")
        drain.finish()
        running.ends()

        self.good.kill()
        self.good.start()
        queued.waits("a", "good is drained")
        self.troupe("cluster", "pause")
        self.troupe("peer", "resume", "good")
        queued.waits("a", "paused")
        self.assertEqual(self.checkpoints.arrivals, ["held"])
        self.troupe("cluster", "resume")
        queued.ends()

    def test_a_worker_checks_out_a_large_tree_and_an_exclusion_keeps_a_job_off_it(self):
        self.add_favourite("other")
        content = os.urandom(12 << 20)
        (self.project / "large").write_bytes(content)
        run = self.submit(workflow({"a": job(checkout(), "sha256sum < large") | {"x-troupe": {"exclude": "oth*"}}}))
        self.assertEqual(run.ends().log().split()[0], hashlib.sha256(content).hexdigest())
        self.assertEqual(run.job("a")["node"], "good")
