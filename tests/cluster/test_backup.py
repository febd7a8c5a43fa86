"""Backups, and restoring one onto a fresh machine."""

import stat

from harness import ClusterCase, checkout, job, step, wait_until, workflow
from harness.files import paths_under
from workloads import Stream, numbers


class Backups(ClusterCase):
    def setUp(self):
        super().setUp()
        self.key, self.backup = self.scratch / "recovery-key", self.scratch / "backup"

    def restore(self, backup, name):
        node = self.cluster.machine(name, slots=1)
        self.troupe("restore", backup, "--data-dir", node.data, "--recovery-key", self.key, "--name", name)
        return self.cluster.found(node)

    def test_a_backup_taken_under_load_restores_runs_logs_secrets_and_workers(self):
        self.cluster.form(3, workers=1, slots=0)
        worker = self.cluster.workers[0]
        self.troupe("secret", "set", "TOKEN", stdin="made-up-value")
        self.troupe("backup", "key", self.key)
        (self.project / "file").write_text("content\n")
        ended = self.submit(workflow({"short": job("echo hello"), "long": job("seq 50000")})).ends()
        self.checkpoints.hold("held")
        unfinished = self.submit(workflow({
            "running": job("checkpoint held; echo kept"),
            "next": job(checkout(), step("cat file; rev <<< $VALUE", env={"VALUE": "${{ secrets.TOKEN }}"}),
                        needs="running", runs_on="fresh")}))
        self.checkpoints.reached("held")
        unused_token = self.cluster.token("worker")
        with Stream(self) as stream:
            stream.advances()
            self.cluster.client_at(self.cluster.roles()[1])("backup", "create", self.backup)
        stream.verify()
        latest = self.submit(workflow({"a": job()})).ends()
        for node in self.cluster.coordinators:
            node.kill()

        fresh = self.restore(self.backup, "fresh")
        self.assertEqual((self.cluster.status()["paused"], list(self.cluster.members())), (True, ["fresh"]))
        self.assertEqual(ended.log(), "hello\n" + numbers(1, 50000))
        self.troupe("status", latest.id, code=1)
        refused = self.cluster.machine("refused", listens=False)
        self.cluster.configure(refused, {"coordinators": [fresh.address]})
        refused.token = unused_token
        refused.spawn()
        self.assertIn("voided", refused.gives_up())

        worker.stop()
        worker.token = self.cluster.token("worker")
        worker.start()
        self.checkpoints.release("held")
        unfinished.waits("next", "paused")
        self.troupe("cluster", "resume")
        self.assertEqual(unfinished.ends().log(), "kept\ncontent\neulav-pu-edam\n")
        self.assertEqual(len(self.checkpoints.arrivals), len(set(self.checkpoints.arrivals)), "a job started again")
        self.assertGreater(int(self.submit(workflow({"a": job(runs_on="w1")})).ends().id), int(latest.id))

    def test_scheduled_backups_are_few_and_restore_and_bad_ones_are_refused(self):
        self.cluster.form(1)
        self.assertIn("backup key", self.troupe("backup", "create", self.backup, code=1).err)
        self.assertFalse(self.backup.exists())
        wrong_key = self.scratch / "earlier-key"
        self.troupe("backup", "key", wrong_key)
        self.troupe("backup", "key", self.key)
        run = self.submit(workflow({"a": job("seq 50000")})).ends()

        folder = self.scratch / "scheduled"
        folder.mkdir()
        self.cluster.set(backup_directory=folder, backup_interval="1s", backups_kept="2")
        times = set()
        wait_until(lambda: times.add(self.cluster.status()["last_backup_unix_ms"]) or len(times - {None}) > 3,
                   "four backups have been made")
        self.assertEqual(self.cluster.leader().stop(), 0)
        _, newest = sorted(path for path in paths_under(folder) if path.is_file())
        self.assertEqual(stat.S_IMODE(newest.stat().st_mode), 0o600)

        whole = newest.read_bytes()
        middle = len(whole) // 2
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:]
        data = self.scratch / "restored"
        for content, key, reason in [(whole[:middle], self.key, "cut short"),
                                     (flipped, self.key, "damaged"),
                                     (b"no backup", self.key, "not a Troupe backup"),
                                     (whole, wrong_key, "recovery key")]:
            outcome = self.troupe("restore", self.write(content), "--data-dir", data, "--recovery-key", key, code=1)
            self.assertIn(reason, outcome.err)

        # The failures have left nothing in the way, and a directory that holds a node is not overwritten.
        words = ["restore", newest, "--data-dir", data, "--recovery-key", self.key, "--name", "fresh"]
        self.troupe(*words)
        self.troupe(*words, code=1)
        self.cluster.found(self.cluster.machine("fresh", data=data))
        self.assertEqual(run.log(), numbers(1, 50000))
