"""Settings, configs, the log bundle and retention."""

import signal
import tarfile

from harness import ClusterCase, checkout, job, wait_until, workflow
from harness.files import bytes_under


class Operating(ClusterCase):
    def changed_settings(self):
        shown = self.troupe("settings", "show", "--json").json
        return {each["name"]: each["value"] for each in shown["settings"] if not each["is_default"]}

    def reload(self, *options, code):
        answer = self.troupe("config", "reload", *options, "--json", code=code).json
        return {each["node"]: each for each in answer["nodes"]}

    def test_settings_change_all_together_or_not_at_all_and_last(self):
        self.cluster.form(1)
        self.cluster.set(unmatched_timeout="1s", backups_kept="3")
        self.assertIn("grace", self.troupe("settings", "set", "backups-kept=5", "lost-link-grace=1ms", code=2).err)
        self.assertIn("colour", self.troupe("settings", "set", "backups-kept=5", "colour=red", code=2).err)
        node = self.cluster.leader()
        node.kill()
        node.start()
        self.assertEqual(self.changed_settings(), {"unmatched-timeout": "1s", "backups-kept": "3"})
        run = self.submit(workflow({"a": job(runs_on="absent")})).ends("failure")
        self.assertIn("lacks the label 'absent'", run.job("a")["reason"])
        self.troupe("settings", "reset", "unmatched-timeout")
        self.assertEqual(self.changed_settings(), {"backups-kept": "3"})

    def test_a_reload_changes_everything_or_nothing_on_each_node(self):
        self.cluster.form(1, slots=0)
        coordinator = self.cluster.leader()
        worker = self.cluster.add_worker("w1", slots=None, config={"slots": 1})
        run = self.submit(workflow({"a": job(runs_on="gpu")}))
        run.waits("a", "lacks the label 'gpu'")

        self.cluster.configure(worker, {"labels": ["gpu"], "slots": "many"})
        self.cluster.configure(coordinator, {"etcd": {"program": "/opt/etcd"}})
        answers = self.reload(code=1)
        self.assertEqual((answers["c1"]["outcome"], answers["c1"]["needs_restart"]), ("ok", ["etcd.program"]))
        self.assertEqual((answers["w1"]["outcome"], answers["w1"]["changed"]), ("error", []))
        self.assertRegex(answers["w1"]["errors"][0], r"config\.yml:1:\d+: ")
        self.assertNotIn("gpu", self.cluster.peers()["w1"]["labels"])

        self.cluster.configure(worker, {"labels": ["gpu"], "slots": 3})
        answers = self.reload("--node", "w1", code=0)
        self.assertEqual({name: sorted(each["changed"]) for name, each in answers.items()}, {"w1": ["labels", "slots"]})
        run.ends()

        self.cluster.configure(worker, {"slots": 5})
        worker.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.cluster.peers()["w1"]["slots"] == 5, "the worker has reloaded")
        self.assertNotIn("gpu", self.cluster.peers()["w1"]["labels"])

    def test_the_log_bundle_has_each_node_that_answers_and_no_secret(self):
        self.cluster.form(2, workers=3)
        _, silent, dead = self.cluster.workers
        self.troupe("secret", "set", "TOKEN", stdin="made-up-value")
        self.submit(workflow({"a": job("echo ${{ secrets.TOKEN }} $((1234567 * 3))", runs_on="w1")})).ends()
        bundle = self.scratch / "bundle.tar"
        dead.kill()
        wait_until(lambda: not self.cluster.peers()["w3"]["connected"], "the dead worker is missed")
        with silent.frozen():
            answer = self.troupe("cluster", "logs", "--out", bundle, "--timeout", "2s", "--json", code=1).json
        self.assertEqual({each["node"]: each["outcome"] for each in answer["nodes"]},
                         {"c1": "ok", "c2": "ok", "w1": "ok", "w2": "timeout", "w3": "unreachable"})

        with tarfile.open(bundle) as archive:
            files = {member.name: archive.extractfile(member).read().decode(errors="replace") for member in archive}
        self.assertEqual({name.partition("/")[0] for name, text in files.items() if "is ready" in text},
                         {"c1", "c2", "w1"})
        for private in "made-up-value", "3703701", "PRIVATE KEY", self.cluster.workers[0].token:
            self.assertEqual([name for name, text in files.items() if private in text], [], private)
        self.troupe("cluster", "logs", "--out", bundle, "--node", "w1")

    def test_logs_expire_and_then_runs_and_their_disk_space_comes_back_on_every_node(self):
        self.cluster.form(3, workers=1, slots=0)
        (self.project / "file").write_text("content")
        unfinished = self.submit(workflow({"a": job(runs_on="late")}))
        run = self.submit(workflow({"short": job(checkout(), "cat file"), "long": job("seq 200000")})).ends()

        def stored():
            return [bytes_under(node.data / "blobs") for node in self.cluster.coordinators]

        wait_until(lambda: min(stored()) > 1_000_000, "every coordinator has the log")
        self.cluster.set(log_retention="1s", blob_grace="2s")
        wait_until(lambda: run.log() == "", "the logs have expired")
        self.assertIn("expired", self.troupe("logs", run.id).out)
        self.assertEqual(run.results(), {"short": "success", "long": "success"})
        wait_until(lambda: max(stored()) < 100_000, "the log is deleted")

        self.cluster.set(run_retention="1s")
        wait_until(lambda: [each["id"] for each in self.troupe("runs", "--json").json["runs"]] == [unfinished.id],
                   "only the unfinished run is left")
        self.troupe("status", run.id, code=1)
        wait_until(lambda: not any(bytes_under(node.data / "blobs") for node in self.cluster.nodes),
                   "the snapshot is deleted")
        self.troupe("settings", "reset", "run-retention")
        self.cluster.add_worker("late")
        unfinished.ends()
