"""A node's data directory, its port, and who may talk to it."""

import json
import shutil
import stat

from harness import Case, job, workflow
from harness.files import fingerprint


class DataDirectory(Case):
    def refusal_of(self, data, *options, address="127.0.0.1:0"):
        return self.troupe("node", "--data-dir", data, "--listen", address, *options, code=1).err

    def stopped_node(self):
        node = self.start_node(slots=0)
        node.stop()
        return node

    def test_only_the_owner_can_read_a_new_directory_and_its_profile(self):
        node = self.start_node()
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in (node.data, node.profile)], [0o700, 0o600])

    def test_a_directory_in_use_is_refused_untouched(self):
        node = self.start_node(slots=0)
        with node.frozen():
            before = fingerprint(node.data)
            self.assertIn("in use", self.refusal_of(node.data))
            self.assertEqual(fingerprint(node.data), before)
        self.troupe("runs")

    def test_a_directory_of_a_newer_format_is_refused_untouched(self):
        node = self.stopped_node()
        (node.data / "format").write_text("999\n")
        before = fingerprint(node.data)
        self.assertRegex(self.refusal_of(node.data), "999.*newer")
        self.assertEqual(fingerprint(node.data), before)

    def test_a_directory_of_other_files_is_refused_untouched(self):
        (self.project / "thesis.tex").touch()
        before = fingerprint(self.project)
        self.assertIn("not empty", self.refusal_of(self.project))
        self.assertEqual(fingerprint(self.project), before)

    def test_a_directory_of_another_node_is_refused(self):
        self.assertIn("alpha", self.refusal_of(self.stopped_node().data, "--name", "beta"))

    def test_a_port_in_use_is_refused(self):
        node = self.start_node()
        self.assertIn(node.address, self.refusal_of(self.scratch / "second", address=node.address))

    def test_a_long_path_with_spaces_and_accents_works(self):
        self.start_node(data=self.scratch / ("données de troupe " * 10) / "data")
        self.assertEqual(self.submit(workflow({"a": job("echo hi")})).ends().log(), "hi\n")


class Profiles(Case):
    def test_the_option_beats_the_variable_which_beats_the_configuration_directory(self):
        node = self.start_node()
        missing = {"TROUPE_PROFILE": str(self.scratch / "missing")}
        self.troupe("--profile", node.profile, "runs", env=missing)
        self.troupe("runs", "--profile", node.profile, env=missing)

        del self.troupe.env["TROUPE_PROFILE"]
        self.assertIn("profile", self.troupe("runs", code=3).err)
        (self.home / ".config/troupe").mkdir(parents=True)
        shutil.copy(node.profile, self.home / ".config/troupe/profile")
        self.troupe("runs")
        self.assertIn("missing", self.troupe("runs", env=missing, code=3).err)

    def test_a_named_profile_is_awaited_for_a_while(self):
        node = self.start_node()
        late = self.scratch / "late"
        self.assertIn("late", self.troupe("runs", "--profile", late, code=3).err)
        command = self.troupe.start("runs", "--profile", late)
        self.troupe("runs")
        late.symlink_to(node.profile)
        command.finish()

    def test_a_copy_of_the_profile_still_works_after_a_restart(self):
        node = self.start_node()
        copy = shutil.copy(node.profile, self.scratch / "copy")
        node.stop()
        node.start()
        self.troupe("runs", "--profile", copy)

    def test_a_cluster_that_is_down_gives_exit_code_3_and_its_address(self):
        node = self.start_node()
        node.stop()
        self.assertIn(node.address, self.troupe("submit", self.write(workflow({"a": job()})), code=3).err)

    def test_a_profile_of_another_cluster_is_refused(self):
        foreign, own = (json.loads(self.start_node().profile.read_text()) for _ in range(2))
        file = self.write(workflow({"a": job()}))
        # The first does not trust the node; the second does, and the node does not trust it.
        profiles = [foreign | {"addresses": own["addresses"]},
                    own | {"certificate": foreign["certificate"], "key": foreign["key"]}]
        commands = [self.troupe.start("submit", file, "--profile", self.write(json.dumps(each))) for each in profiles]
        for command in commands:
            self.assertIn("profile", command.finish(code=3).err)
        self.assertEqual(self.troupe("runs", "--json").json, {"runs": []})
