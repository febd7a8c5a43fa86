"""Where etcd comes from, and who needs none."""

import json
import socket
import ssl
import subprocess

from harness import ClusterCase, job, processes, step, wait_until, workflow
from harness.patience import DEADLINE_SECONDS
from workloads import Stream


class Etcd(ClusterCase):
    def start_etcd(self):
        """Returns its endpoint."""
        host = self.cluster.new_host()
        client, peer = f"http://{host}:12379", f"http://{host}:12380"
        with (self.scratch / "etcd.log").open("w") as log:
            etcd = subprocess.Popen(
                ["etcd", "--name=only", f"--data-dir={self.scratch}/etcd", "--max-request-bytes=16777216",
                 f"--listen-client-urls={client}", f"--advertise-client-urls={client}", f"--listen-peer-urls={peer}",
                 f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=only={peer}"], stdout=log, stderr=log)
        self.addCleanup(etcd.wait)
        self.addCleanup(etcd.kill)
        return f"{host}:12379"

    def test_coordinators_use_an_etcd_that_exists_already(self):
        config = {"etcd": {"endpoints": [self.start_etcd()]}}
        self.cluster.found(self.cluster.machine("c1", config=config))
        with Stream(self) as stream:
            stream.advances()
            self.cluster.join("coordinator", *(self.cluster.machine(name, config=config) for name in ("c2", "c3")))
            self.cluster.settle()
            leader = self.cluster.leader()
            leader.kill()
            stream.advances()
            leader.start()
        stream.verify()
        self.assertRegex(self.cluster.status()["journal"], "^external")
        self.assertEqual(len(processes.running("etcd")), 1)

    def test_a_lone_node_and_a_worker_need_none_and_the_cluster_says_what_it_needs_to_grow(self):
        bare = {"PATH": str(self.project)}
        self.cluster.found(self.cluster.machine("c1", env=bare))
        self.cluster.add_worker("w1", env=bare)
        jobs = {name: job(step("echo fine", shell="/bin/sh {0}"), runs_on=name) for name in ("c1", "w1")}
        self.assertEqual(self.submit(workflow(jobs)).ends().log(), "fine\nfine\n")
        self.assertIn("etcd-server", self.troupe("token", "create", "--role", "coordinator", code=1).err)

    def test_a_coordinator_that_joins_without_one_shows_in_the_status_and_harms_nobody(self):
        self.cluster.form(1)
        second = self.cluster.machine("c2", env={"PATH": str(self.project)})
        second.token = self.cluster.token("coordinator")
        second.spawn()
        wait_until(lambda: "etcd-server" in self.troupe("cluster", "status").out, "the status says what to install")
        self.runs_a_job_on(self.cluster.leader())

    def test_a_member_listens_on_its_nodes_host_alone_and_serves_no_worker_and_no_operator(self):
        self.cluster.form(2, workers=1)
        founder = self.cluster.coordinators[0]
        sockets = subprocess.run(["ss", "-Hltnp"], capture_output=True, text=True, check=True).stdout.splitlines()

        def listening(pid):
            return [line.split()[3].rsplit(":", 1) for line in sockets if f"pid={pid}," in line]

        self.assertEqual(listening(self.cluster.workers[0].process.pid), [])
        ports = listening(founder.etcd())
        self.assertEqual([host for host, _ in ports], [founder.host] * 2)

        profile = json.loads(founder.profile.read_text())
        for credential in None, profile, self.cluster.workers[0].credential():
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            if credential:
                context.load_cert_chain(self.write(credential["certificate"] + "\n" + credential["key"]))
            for host, port in ports:
                with (self.assertRaisesRegex(ssl.SSLError, "BAD_CERTIFICATE"),
                      socket.create_connection((host, int(port)), DEADLINE_SECONDS) as plain,
                      context.wrap_socket(plain) as secured):
                    secured.recv(1)
