"""`actions/checkout` gives a job a copy of the work tree."""

import subprocess

from harness import Case, checkout, job, workflow
from harness.files import fingerprint

LIST_FILES = "find . -name .git -prune -o ! -type d -printf '%P\\n' | LC_ALL=C sort"


class CheckoutOnANode(Case):
    def output_of(self, *steps):
        return self.submit(workflow({"a": job(*steps)})).ends().log()

    def git(self, *words):
        return subprocess.run(["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.invalid", *words],
                              cwd=self.project, env=self.troupe.env, check=True, capture_output=True, text=True).stdout

    def commit(self, files):
        for name, text in files.items():
            (self.project / name).parent.mkdir(exist_ok=True)
            (self.project / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", "Change files")

    def setUp(self):
        super().setUp()
        self.git("init", "--initial-branch", "feature/x")
        self.commit({".gitignore": "ignored\n", "tracked": "old\n", "deleted": ""})
        self.git("tag", "v1")
        self.commit({"sub/naïve name": "deep\n"})

    def test_the_job_gets_the_files_as_they_are_on_disk_without_the_ignored(self):
        (self.project / "tracked").write_text("edited\n")
        (self.project / "deleted").unlink()
        (self.project / "ignored").touch()
        (self.project / "link").symlink_to("tracked")
        (self.project / "tool").write_text("#!/bin/sh\necho runs\n")
        (self.project / "tool").chmod(0o755)
        self.assertEqual(self.output_of(checkout(), LIST_FILES, "readlink link; cat link; ./tool").splitlines(),
                         [".gitignore", "link", "sub/naïve name", "tool", "tracked", "tracked", "edited", "runs"])

    def test_the_workspace_is_empty_until_the_checkout(self):
        self.assertEqual(self.output_of("ls -A; touch stale", checkout(), "ls"), "deleted\nsub\ntracked\n")

    def test_git_works_in_the_copy_and_agrees_with_the_contexts(self):
        self.git("remote", "add", "origin", "https://forge.invalid/acme/rocket.git")
        (self.project / "tracked").write_text("edited\n")
        head = self.git("rev-parse", "HEAD").strip()
        self.assertEqual(self.output_of(checkout(), """
            git rev-parse HEAD; git branch --show-current; git status --porcelain; git rev-list --count HEAD
            echo $GITHUB_SHA $GITHUB_REF $GITHUB_REF_NAME $GITHUB_REPOSITORY
            git -c user.name=Job -c user.email=job@example.invalid commit -qam Edit
            """).splitlines(), [head, "feature/x", " M tracked", "1",
                                f"{head} refs/heads/feature/x feature/x acme/rocket"])

    def test_fetch_depth_0_brings_the_history_and_the_tags(self):
        self.assertEqual(self.output_of(checkout(fetch_depth=0), "git rev-list --count HEAD; git tag"), "2\nv1\n")

    def test_the_copy_has_no_settings_or_credentials_of_the_original(self):
        self.git("remote", "add", "origin", "https://user:made-up-word@forge.invalid/acme/rocket.git")
        self.git("config", "http.extraheader", "made-up-word")
        self.assertEqual(self.output_of(checkout(), "grep -rl made-up-word . || true; env | grep -c made-up || true"),
                         "0\n")

    def test_path_puts_the_copy_in_a_folder(self):
        self.assertEqual(self.output_of(checkout(path="src/app"), "ls; cat src/app/tracked"), "src\nold\n")

    def test_the_copy_is_of_the_whole_tree_wherever_the_command_is_given(self):
        self.troupe.directory = self.project / "sub"
        self.assertEqual(self.output_of(checkout(), "cat tracked"), "old\n")

    def test_the_work_tree_never_changes(self):
        (self.project / "tracked").write_text("edited\n")
        before = fingerprint(self.project)
        self.output_of(checkout(), """
            echo more >> tracked; chmod 600 tracked; rm -r sub; touch new; git add .; git tag v2
            find .git/objects -type f -exec chmod 600 {} + -exec truncate -s 0 {} +
            """)
        self.assertEqual(fingerprint(self.project), before)

    def test_outside_git_the_job_gets_the_current_directory(self):
        self.troupe.directory = self.scratch / "plain"
        self.troupe.directory.mkdir()
        (self.troupe.directory / "only").touch()
        self.assertEqual(self.output_of(checkout(), "ls -A"), "only\n")


class CheckoutUnderRun(CheckoutOnANode):
    def output_of(self, *steps):
        return self.run_here(workflow({"a": job(*steps)})).out


class Snapshots(Case):
    def test_every_job_and_attempt_gets_the_tree_as_it_was_submitted_even_after_a_crash(self):
        node = self.start_node()
        (self.project / "file").write_text("submitted\n")
        self.checkpoints.hold("held")
        run = self.submit(workflow({"a": job(checkout(), "echo by a > file; checkpoint held"),
                                    "b": job(checkout(), "cat file", needs="a")}))
        (self.project / "file").write_text("later\n")
        node.kill()
        node.start()
        self.checkpoints.release("held")
        self.assertEqual(run.ends().log(), "submitted\n")
        self.troupe("rerun", run.id, "--all", "--wait")
        self.assertEqual(run.log(), "submitted\n")

    def test_a_data_directory_inside_the_tree_is_left_out(self):
        self.start_node(data=self.project / "data")
        (self.project / "file").touch()
        self.assertEqual(self.submit(workflow({"a": job(checkout(), "ls -A")})).ends().log(), "file\n")

    def test_a_path_outside_the_workspace_fails_the_step(self):
        run = self.submit(workflow({"a": job(checkout(path="../beside"))})).ends("failure")
        self.assertIn("outside the workspace", run.job("a")["reason"])
