"""The cluster's secrets. Every one here is made up by the test."""

import hashlib
import subprocess

from harness import ClusterCase, job, step, wait_until, workflow
from harness.files import files_holding

VALUES = {"SHARED": "shared-4f1c9a77", "OWN": "rocket-b27e50d3", "UNUSED": "unused-91d0c6e8"}


def digest(value):
    return hashlib.sha256(value.encode()).hexdigest()[:16] + "\n"


def reading(name, *more, **keys):
    """A job that proves which value it got."""
    return job(step('printf %s "$VALUE" | sha256sum | cut -c-16', env={"VALUE": "${{ secrets.%s }}" % name}), *more,
               **keys)


class Vault(ClusterCase):
    def work_on(self, repository):
        for words in ["init"], ["config", "remote.origin.url", f"https://forge.invalid/{repository}.git"]:
            subprocess.run(["git", *words], cwd=self.project, env=self.troupe.env, check=True, capture_output=True)

    def read(self, name):
        return self.submit(workflow({"a": reading(name)})).ends().log()

    def test_a_secret_reaches_only_the_jobs_that_name_it_and_rests_sealed(self):
        self.cluster.form(3, workers=2, slots=0)
        follower = self.cluster.client_at(self.cluster.roles()[1])
        for name, value in VALUES.items():
            follower("secret", "set", name, *(["--scope", "repo/acme/rocket"] if name == "OWN" else []),
                     stdin=value + "\n")

        self.checkpoints.hold("naming", "silent")
        run = self.submit(workflow({
            "naming": reading("SHARED", "echo '<${{ secrets.SHARED }}>'; checkpoint naming", runs_on="w1"),
            "silent": job("env; checkpoint silent", runs_on="w2")}))
        self.checkpoints.reached("naming", "silent")
        keeper = self.cluster.workers[0].data / "keeper"
        for name, value in VALUES.items():
            found = [path for path in files_holding(self.scratch, value)
                     if not (name == "SHARED" and path.is_relative_to(keeper))]
            self.assertEqual(found, [])

        # A restarted worker fetches the value again, from another leader.
        self.cluster.workers[0].kill()
        self.troupe("cluster", "hand-over")
        self.cluster.workers[0].start()
        self.checkpoints.release("naming", "silent")
        self.assertEqual(run.ends().log("naming"), digest(VALUES["SHARED"]) + "<***>\n")
        self.assertNotIn("***", run.log("silent"))

        self.work_on("acme/sled")
        self.assertEqual(self.read("OWN"), digest(""))
        self.work_on("acme/rocket")
        self.assertEqual(self.read("OWN"), digest(VALUES["OWN"]))

        for options in [], ["--all"]:
            key = follower("secret", "rotate", *options, "--json").json["vault_key"]
            listed = self.troupe("secret", "list", "--json").json["secrets"]
            self.assertCountEqual([(each["name"], each["key"]) for each in listed], [(name, key) for name in VALUES])
        self.assertGreater(key, 2)
        wait_until(lambda: any("no longer trusted" in node.said() for node in self.cluster.coordinators),
                   "the old keys count no more")
        self.cluster.settle()
        self.cluster.leader().kill()
        self.assertEqual(self.read("OWN"), digest(VALUES["OWN"]))

        self.troupe("secret", "set", "SHARED", stdin="replaced")
        self.assertEqual(self.read("SHARED"), digest("replaced"))
        self.troupe("secret", "delete", "SHARED")
        self.assertEqual(self.read("SHARED"), digest(""))

        shown = self.troupe("secret", "list").out + self.troupe("actor", "show", "vault/keys").out
        for value in VALUES.values():
            self.assertNotIn(value, shown)
            wait_until(lambda: not files_holding(self.scratch, value), "no file holds the value")
