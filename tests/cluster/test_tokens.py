"""Who may join, and what a worker may do once it has."""

import json
import time

from harness import Client, Cluster, ClusterCase, job, wait_until, workflow
from harness.files import files_holding


class Tokens(ClusterCase):
    def setUp(self):
        super().setUp()
        self.cluster.form(1)

    def refusal_of(self, token, name="refused", code=1):
        return self.troupe("node", "--data-dir", self.make_directory(self.scratch), "--name", name, "--join", "-",
                           stdin=token + "\n", code=code).err

    def create(self, *options):
        return self.troupe("token", "create", "--role", "worker", "--json", *options).json

    def test_a_bad_token_is_refused_with_its_reason_and_harms_nobody(self):
        brief, revoked, good = self.create("--ttl", "1s"), self.create(), self.create()["token"]
        middle = len(good) // 2
        mistyped = good[:middle] + ("1" if good[middle] == "0" else "0") + good[middle + 1:]
        self.assertIn("does not start with", self.refusal_of("open-sesame", code=2))
        self.assertIn("cut short", self.refusal_of(good[:-8], code=2))
        self.assertIn("mistyped", self.refusal_of(mistyped, code=2))

        self.troupe("token", "revoke", revoked["id"])
        self.assertIn("was revoked", self.refusal_of(revoked["token"]))
        self.assertIn("no token", self.troupe("token", "revoke", "0123456789ab", code=1).err)
        wait_until(lambda: time.time() * 1000 > brief["expires_unix_ms"], "the token has expired")
        self.assertIn("expired at", self.refusal_of(brief["token"]))

        # A name that is taken does not use the token up.
        self.assertIn("has a node named c1", self.refusal_of(good, name="c1"))
        worker = self.cluster.machine("w1", listens=False)
        worker.token = good
        worker.start()
        for name in "w1", "w2":
            self.assertIn("used by the node w1", self.refusal_of(good, name=name))
        self.assertIn("has a node named w1", self.refusal_of(self.create()["token"], name="w1"))

        self.assertEqual({name: peer["role"] for name, peer in self.cluster.peers().items()},
                         {"c1": "coordinator", "w1": "worker"})
        listed = self.troupe("token", "list", "--json")
        self.assertEqual(sorted((each["claimed_by"], each["revoked"]) for each in listed.json["tokens"]),
                         [("", False), ("", True), ("w1", False)])
        self.assertNotIn(good, listed.out + worker.said() + self.cluster.leader().said())
        self.assertEqual(files_holding(self.cluster.leader().data, good), [])
        self.runs_a_job_on(worker)

    def test_a_token_of_another_cluster_at_the_same_address_is_refused(self):
        token = self.cluster.token("worker")
        former = self.cluster.leader()
        former.stop()
        other = Cluster(self, Client(self.project, dict(self.troupe.env)))
        node = other.machine("other")
        node.address = former.address
        other.found(node)
        self.assertIn("another cluster", self.refusal_of(token))
        self.assertEqual(list(other.peers()), ["other"])

    def test_a_token_replaces_a_lost_credential_until_its_node_is_revoked(self):
        worker = self.cluster.add_worker("w1")
        worker.kill()
        (worker.data / "credential").unlink()
        token, worker.token = worker.token, None
        worker.spawn()
        self.assertIn("--join", worker.gives_up())
        worker.token = token
        worker.start()
        self.runs_a_job_on(worker)

        self.troupe("peer", "revoke", "w1")
        self.assertIn("revoked", worker.gives_up())
        (worker.data / "credential").unlink()
        worker.spawn()
        self.assertIn("revoked", worker.gives_up())

    def test_a_workers_credential_is_refused_for_the_calls_of_an_admin(self):
        worker = self.cluster.add_worker("w1")
        run = self.submit(workflow({"a": job("echo private")})).ends()
        profile = self.write(json.dumps(json.loads(self.cluster.leader().profile.read_text()) | worker.credential()))
        for words in (["runs"], ["logs", run.id], ["submit", self.write(workflow({"a": job()}))], ["secret", "list"],
                      ["token", "create", "--role", "coordinator"], ["peer", "revoke", "c1"], ["cluster", "status"],
                      ["settings", "set", "backups-kept=1"], ["backup", "create", self.scratch / "backup"]):
            outcome = self.troupe(*words, "--profile", profile, code=1)
            self.assertEqual(outcome.out, "")
            self.assertRegex(outcome.err, "worker|admin", words)
        self.runs_a_job_on(worker)
