"""What a job under `troupe node` can and cannot see, whoever started the node."""

import os
import secrets
import shutil
import subprocess
import unittest

from harness import BUILD, Case, job, needs_root, wait_until, workflow
from harness.files import paths_under

NOBODY = 65534


def require_user_namespaces():
    if subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode != 0:
        raise unittest.SkipTest("needs user namespaces")


class Isolation(Case):
    """The node is started by an ordinary user: the tester, or `nobody` in place of root."""

    def launcher(self):
        require_user_namespaces()
        if os.geteuid() != 0:
            return [BUILD / "troupe"]
        # The build may be where only root can go.
        for program in "troupe", "troupe-keeper":
            shutil.copy(BUILD / program, self.site)
        os.chown(self.site, NOBODY, NOBODY)
        return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", self.site / "troupe"]

    def setUp(self):
        super().setUp()
        # Not under /tmp, where a job's own /tmp would hide the data directory anyway.
        self.site = self.make_directory("/var/lib" if os.geteuid() == 0 else BUILD)
        self.site.chmod(0o755)
        self.troupe.env["OF_THE_NODE"] = "private"
        self.node = self.start_node(slots=2, data=self.site / "data", launcher=self.launcher())

    def output_of(self, *steps):
        return self.submit(workflow({"a": job(*steps)})).ends().log()

    def test_a_job_is_not_root_and_has_no_capabilities(self):
        self.assertEqual(self.output_of("""
            test "$(id -u)" != 0
            for group in $(id -G); do test "$group" != 0; done
            test "$(id -un)" = "$USER"
            test ! -w /etc/passwd -a ! -w /usr/bin
            grep -E '^(CapPrm|CapEff|CapAmb|NoNewPrivs)' /proc/self/status | cut -f2
            """).split(), ["0" * 16] * 3 + ["1"])

    def test_a_job_inherits_no_variable_and_no_descriptor(self):
        names = self.output_of("compgen -e").split()
        self.assertCountEqual([name for name in names if not name.startswith(("GITHUB_", "RUNNER_"))],
                              ["CI", "HOME", "LANG", "LOGNAME", "PATH", "PWD", "SHLVL", "USER"])
        # The fourth is the directory that `ls` is reading.
        self.assertEqual(self.output_of("ls /proc/self/fd").split(), ["0", "1", "2", "3"])

    def test_a_job_cannot_read_the_data_directory_even_if_its_modes_allow(self):
        for path in self.node.data, self.node.profile:
            path.chmod(0o755)
        self.assertEqual(self.output_of(f"""
            ls -A {self.node.data} {self.node.data}/keeper 2>/dev/null | grep -v ':$' || true
            cat {self.node.profile} 2>/dev/null || echo refused
            """), "refused\n")

    @needs_root
    def test_a_job_shares_the_rest_of_the_host(self):
        (self.site / "tool").write_text("installed\n")
        (self.site / "tool").chmod(0o644)
        self.assertEqual(self.output_of(f"cat {self.site}/tool; checkpoint network"), "installed\n")
        self.assertEqual(self.checkpoints.arrivals, ["network"])

    def test_a_job_sees_neither_the_files_nor_the_environment_nor_the_processes_of_another(self):
        token = secrets.token_hex(8)
        look = """
            find /home /tmp /var/tmp /dev/shm -name 'mine-*' 2>/dev/null | wc -l
            cat /proc/[0-9]*/environ 2>/dev/null | grep -zc '^TOKEN=' | sed 's/^[1-9].*/some/'
            cat /proc/[0-9]*/comm 2>/dev/null | grep -cxE 'sleep|troupe' || true
            """
        self.checkpoints.hold("first")
        first = self.submit(workflow({"a": job(
            'for place in . ~ "$RUNNER_TEMP" /tmp /var/tmp /dev/shm; do touch "$place/mine-$TOKEN"; done',
            'sleep 600 & until [ "$(cat /proc/$!/comm)" = sleep ]; do :; done',
            look, "checkpoint first", env={"TOKEN": token})}))
        self.checkpoints.reached("first")

        self.assertEqual(self.output_of(look).split(), ["0", "0", "0"])
        self.checkpoints.release("first")
        self.assertEqual(first.ends().log().split(), ["6", "some", "1"])

    def test_every_job_starts_with_a_fresh_workspace_home_and_temporary_directories(self):
        places = '. ~ "$RUNNER_TEMP" /tmp /var/tmp /dev/shm'
        run = self.submit(workflow({"a": job(f"""
            test -z "$(ls -A)$(ls -A "$RUNNER_TEMP")$(ls -A /tmp)"
            for place in {places}; do test ! -e "$place/.left"; done
            for place in {places}; do mkdir -p "$place/.left/over"; done
            """, strategy={"matrix": {"n": list(range(8))}})}))
        run.ends("success")

    def leftovers(self):
        return [path for path in paths_under(self.node.data) if path.name.startswith("leftover")]

    def assert_next_job_starts_clean(self):
        self.assertEqual(self.output_of("find /home /tmp -name 'leftover*'; ls -A; touch new ~/new /tmp/new"), "")
        wait_until(lambda: not self.leftovers(), "the workspace is gone")

    def test_a_workspace_with_locked_files_is_removed(self):
        self.output_of("""
            for place in . ~ /tmp; do
              mkdir -p "$place/leftover/a/b"
              touch "$place/leftover/a/b/file"
              chmod 000 "$place"/leftover{/a/b/file,/a/b,/a,}
            done
            chmod 000 . /tmp ~
            """)
        self.assert_next_job_starts_clean()

    def test_removing_a_workspace_does_not_follow_its_links(self):
        kept = self.node.data.parent / "kept"
        kept.mkdir()
        (kept / "file").touch()
        for path in kept, kept / "file":
            os.chown(path, self.site.stat().st_uid, -1)
        self.output_of(f"ln -s {kept} leftover; ln -s {kept} /tmp/leftover")
        self.assert_next_job_starts_clean()
        self.assertTrue((kept / "file").exists())


@needs_root
class IsolationUnderRoot(Isolation):
    def launcher(self):
        return [BUILD / "troupe"]

    def test_a_workspace_with_files_of_root_is_removed(self):
        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job("mkdir leftover; checkpoint held")}))
        self.checkpoints.reached("held")
        (folder,) = self.leftovers()
        (folder.parent / "leftover-of-root").mkdir(mode=0)
        (folder.parent / "leftover-of-root" / "file").touch(mode=0)
        self.checkpoints.release("held")
        run.ends("success")
        self.assert_next_job_starts_clean()


class NoIsolation(Case):
    """The node is inside a user namespace of the test's own, which cannot give what a job needs."""

    def assert_refuses_jobs(self, launcher, cause):
        require_user_namespaces()
        node = self.start_node(launcher=[*launcher, BUILD / "troupe"])
        run = self.submit(workflow({"a": job("checkpoint ran")}))
        run.waits("a", "refuses process jobs")
        self.assertRegex(run.jobs()["a"]["waiting_reason"], cause)
        self.assertRegex(node.log.read_text(), cause)
        run.cancel()
        run.ends("cancelled")
        self.assertEqual(self.checkpoints.arrivals, [])

    def test_an_ordinary_user_without_user_namespaces_is_told_why_no_job_runs(self):
        # This limit belongs to the namespace in which it is written.
        limit = 'echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
        self.assert_refuses_jobs(
            ["unshare", "--user", "--map-user=1000", "--map-group=1000", "--keep-caps", "sh", "-c", limit, "sh"],
            "user namespace")

    def test_a_root_that_cannot_become_another_user_is_told_why_no_job_runs(self):
        self.assert_refuses_jobs(["unshare", "--user", "--map-root-user"], "cannot")
