"""Run by e2e/sdk_test.go, in an environment that has only the wheel."""

import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from unittest import mock

import sandlot
from sandlot import Sandlot

KEY, NAME, LOSSY = os.environ["KEY"], os.environ["NAME"], os.environ["LOSSY"]
client = Sandlot()


def interrupt(_: str) -> None:
    raise KeyboardInterrupt


class Suite(unittest.TestCase):
    def test_a_block_ends_only_an_ephemeral_box(self) -> None:
        self.assertTrue(Path(sandlot.__file__).with_name("py.typed").exists())
        with (
            self.assertRaises(ZeroDivisionError),
            client.create(NAME, ttl=timedelta(minutes=10), key=NAME, labels={"suite": NAME}) as box,
            client.create(NAME, persistent=True) as kept,
        ):
            lifetime = datetime.fromisoformat(box.info.get("stopsAt", "")[:19]) - datetime.fromisoformat(box.info["createdAt"][:19])
            self.assertEqual(lifetime, timedelta(minutes=10))
            with client.connect(box.id) as connected, client.create(NAME, key=NAME) as found:
                self.assertEqual([connected.id, found.id], [box.id, box.id])
            self.assertEqual([listed["id"] for listed in client.list(labels={"suite": NAME})], [box.id])
            raise ZeroDivisionError
        self.assertRaises(sandlot.GoneError, box.exec, "true")
        self.assertRaises(sandlot.GoneError, client.connect, box.id)
        self.assertEqual(kept.status()["status"], "ready")
        kept.stop()

    def test_commands_and_jobs(self) -> None:
        with client.create(NAME) as box:
            result = box.exec('cat; echo "$1$X" >&2; exit 3', args=["$a"], env={"X": "é"}, stdin="in")
            self.assertEqual([result.exit_code, result.stdout, result.stderr, result.truncated], [3, "in", "$aé\n", False])
            self.assertEqual(len(box.exec("cat", stdin="x" * 900_000).stdout), 900_000)
            self.assertTrue(box.exec("sleep 60", timeout=0.05).timed_out)
            flood = box.exec("head -c 17000000 /dev/zero; printf end")
            self.assertEqual([len(flood.stdout), flood.stdout[-3:], flood.truncated], [16 << 20, "end", True])
            waits = "echo first; until [ -e go ]; do sleep 0.02; done; echo second"
            self.assertEqual(box.exec(waits, on_stdout=lambda _: box.files.write("go", "")).stdout, "first\nsecond\n")
            with ThreadPoolExecutor(8) as threads:
                self.assertEqual([int(ran.stdout) for ran in threads.map(box.exec, [f"echo {n}" for n in range(16)])], [*range(16)])
            self.assertRaises(KeyboardInterrupt, box.exec, "echo started; sleep 60", on_stdout=interrupt)
            self.assertEqual(box.status()["running"], [])

            job = box.spawn("echo early; until [ -e end ]; do sleep 0.02; done; exit 7")
            self.assertRaises(TimeoutError, job.wait, 0.1)
            box.files.write("end", "")
            ended = box.job(job.id).wait()
            self.assertEqual([ended.exit_code, ended.stdout], [7, "early\n"])
            self.assertRaisesRegex(sandlot.ConflictError, "broken", box.spawn, "echo broken", ready_port=8000)

            server = box.spawn("python3 -m http.server 8000", ready_port=8000)
            ports = box.watch_ports(timeout=60)
            self.assertEqual(next(ports), {"port": 8000, "url": box.url(8000)})
            box.spawn("python3 -m http.server 8001")
            self.assertEqual(next(ports)["port"], 8001)
            ports.close()
            server.kill()
            self.assertEqual(server.wait().signal, "SIGTERM")

    def test_files_snapshots_and_forks(self) -> None:
        with client.create(NAME) as box:
            with box.files.watch(recursive=True, timeout=60) as watch:
                box.exec("mkdir made")
                change = next(watch)
            self.assertEqual([change["type"], change["path"]], ["create", "/work/made"])
            box.files.write("a b/ü?.tar.gz", b"\0\xff")
            box.files.write("tool", "echo é", mode=0o755)
            box.files.move("tool", "a b/tool")
            self.assertEqual(box.files.read_bytes("a b/ü?.tar.gz"), b"\0\xff")
            self.assertEqual(box.exec("'a b/tool'").stdout, "é\n")
            self.assertEqual([entry["name"] for entry in box.files.list("a b")], ["tool", "ü?.tar.gz"])
            box.files.upload("project", "there")
            box.files.upload(Path("project/run.sh"), "one.sh")
            self.assertEqual(box.exec("./one.sh; there/link").stdout, "ran\nran\n")
            self.assertEqual(box.files.download("there", "copy").skipped, [])
            box.files.download("a b/ü?.tar.gz", "new/file")
            self.assertEqual(Path("new/file").read_bytes(), b"\0\xff")

            snapshot = box.snapshot()
            self.assertRaisesRegex(TypeError, "secrets is a list", box.fork, secrets="TOKEN")
            self.assertRaisesRegex(TypeError, "exclude is a list", box.files.watch, exclude="dist")
            with box.fork() as fork, client.create(NAME, from_snapshot=snapshot) as restored:
                box.files.remove("a b")
                self.assertEqual([fork.files.read("a b/tool"), restored.files.read("a b/tool")], ["echo é"] * 2)
            client.api.snapshot_delete(snapshot=snapshot)

            self.assertRaises(sandlot.NotFoundError, box.files.read, "a b/tool")
            self.assertRaises(sandlot.InvalidRequestError, box.files.read, "there")
            self.assertRaises(FileNotFoundError, box.files.upload, "missing", "x")
            self.assertRaises(sandlot.TooLargeError, box.exec, "cat", stdin="x" * (2 << 20))
        self.assertRaises(sandlot.GoneError, box.files.write, "large", bytes(30 << 20))

    def test_workspaces_and_tenants(self) -> None:
        tenant = client.tenant(f"{NAME}-é")
        with tenant.create(NAME, workspace="a/b") as box:
            self.assertEqual(box.info.get("tenant"), f"{NAME}-é")
            box.files.write("kept", "yes")
        workspace = tenant.workspace("a/b")
        self.assertEqual([entry["name"] for entry in workspace.list()], ["kept"])
        workspace.download(".", "workspace")
        self.assertEqual(Path("workspace/kept").read_text(), "yes")
        self.assertRaises(sandlot.NotFoundError, client.workspace("a/b").list)
        workspace.delete()
        client.api.tenant_delete(name=f"{NAME}-é")
        self.assertRaises(sandlot.InvalidRequestError, client.tenant, "")

    def test_errors_settings_and_instructions(self) -> None:
        self.assertRaises(sandlot.InvalidRequestError, client.create, NAME, size=3)
        self.assertRaisesRegex(TypeError, "imgae", client.create, NAME, imgae="x")
        self.assertRaises(sandlot.NotFoundError, client.connect, "..")
        self.assertRaises(sandlot.AuthenticationError, Sandlot(api_key="wrong").api.list)
        self.assertRaises(sandlot.UnavailableError, Sandlot("http://127.0.0.1:1", KEY, retries=1).api.list)
        self.assertRaises(sandlot.AuthenticationError, Sandlot, LOSSY)  # a key that is kept for one server goes to no other
        with mock.patch.dict(os.environ, SANDLOT_CONFIG=os.environ["SIGNED_IN"]):
            self.assertIn("boxes", Sandlot().api.list())

        with Sandlot(instructions=lambda standard, _: f"{standard}\nUse pnpm.").create(NAME, lazy=True) as box:
            self.assertRegex(box.instructions(), f"(?s){box.id}.*/work.*Use pnpm.$")
            self.assertEqual(Sandlot(instructions="Mine.").connect(box.id).instructions(), "Mine.")

    def test_lost_replies_and_cut_streams_repeat_nothing_and_lose_nothing(self) -> None:
        lossy = Sandlot(LOSSY, KEY)
        with lossy.create(NAME, labels={"lossy": NAME}) as box:
            self.assertTrue(box.ephemeral)
            self.assertEqual(len([*client.list(labels={"lossy": NAME})]), 1)
            result = box.exec("echo a >>runs; seq -f 'é%g' 400000; cat >&2", stdin="input")
            self.assertTrue(result.stdout == "".join(f"é{n + 1}\n" for n in range(400_000)))
            self.assertEqual([result.stderr, result.truncated], ["input", False])
            self.assertEqual(lossy.api.exec(id=box.id, cmd="echo b | tee -a runs")["stdout"], "b\n")
            self.assertEqual(box.spawn("echo c | tee -a runs").wait().stdout, "c\n")
            self.assertEqual(box.files.read("runs"), "a\nb\nc\n")
            box.files.upload("project", "there")
            box.files.download("there", "lossy-copy")
            self.assertRaises(sandlot.UnavailableError, box.snapshot)
            self.assertEqual(len(client.api.snapshot_list(id=box.id)["snapshots"]), 1)

    def test_verify(self) -> None:
        with client.create(NAME) as box:
            box.exec(os.environ["PATCH"])
            found = client.verify("/work", id=box.id, base="HEAD~1", head="HEAD", repro="grep 42 answer", runtime="container")
            self.assertEqual([found.ok, found.verdict, found.receipt["verdict"]], [True, "fixed", "fixed"])
            with mock.patch.object(sandlot.api.Operations, "verify_wait", side_effect=KeyboardInterrupt) as wait:
                self.assertRaises(KeyboardInterrupt, client.verify, "/work", id=box.id, base="HEAD", head="HEAD", tests="sleep 60")
            self.assertRaises(sandlot.NotFoundError, client.api.verify_wait, **wait.call_args.kwargs)

    def test_an_archive_stays_in_its_target(self) -> None:
        skipped = Sandlot(os.environ["HOSTILE"], KEY).workspace("any").download(".", "target").skipped
        self.assertEqual(len(skipped), 9, skipped)


if __name__ == "__main__":
    unittest.main()
