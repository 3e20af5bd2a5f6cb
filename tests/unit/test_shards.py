"""Shards, and several devices."""

import json
import shutil

from workload import WORKLOAD, get_comparable_results

from piglit_cl.results.layout import load_runs

SIMPLE = ("all", "-t", "run simple kernel")


def test_shards_are_disjoint_balanced_and_stable(cli):
    shards = [cli("list", "--fraction", 3, "--fraction-start", start).out.splitlines() for start in (1, 2, 3)]
    all_names = cli("list").out.splitlines()
    assert sorted(name for shard in shards for name in shard) == sorted(all_names)
    assert max(map(len, shards)) - min(map(len, shards)) <= 1
    reversed_list = cli.write("list.txt", "\n".join(reversed(all_names)))
    assert sorted(cli("list", "--test-list", reversed_list, "--fraction", 3).out.splitlines()) == sorted(shards[0])
    assert "needs a --fraction of at least 2" in cli("list", "--fraction-start", 2).err
    assert "cannot be cut into" in cli("list", *SIMPLE, "--fraction", 2).err


def test_merge_equals_unsharded_run_and_rejects_mismatched_shards(cli, unbroken):
    for start in (1, 2, 3):
        cli("run", cli.profile(WORKLOAD), f"s{start}", "--fraction", 3, "--fraction-start", start)
    assert get_comparable_results(cli("merge", "s3", "s1", "s2", "out")) == unbroken

    def write_modified_shard(change):
        """Return a directory with only the journal of shard 3, after `change(run, records)`."""
        header, *records = map(json.loads, (cli.folder / "s3/journal.jsonl").read_text().splitlines())
        change(header["run"], records)
        return cli.write("odd/journal.jsonl", "".join(json.dumps(r) + "\n" for r in (header, *records))).parent

    def get_merge_error(*shards):
        done = cli("merge", *shards, "new")
        assert (done.code, (cli.folder / "new").exists()) == (2, False)
        return done.err

    shutil.copytree(cli.folder / "s2", cli.folder / "copy")
    assert "gap: of 3 shards, none is number 2" in get_merge_error("s1", "s3")
    assert "overlap" in get_merge_error("s1", "s2", "s3", "s2")
    assert "are both shard 2" in get_merge_error("s1", "s2", "s3", "copy")
    assert "not a shard" in get_merge_error("s1", "out")
    for change, message in (
        (lambda run, records: records.pop(), "resume it"),
        (lambda run, records: run["info"].update(driver="9"), "differ in driver: '9' and"),
        (lambda run, records: run["info"].update(seed=1), "differ in seed"),
        (lambda run, records: run["info"].update(max_values=99), "differ in max values"),
        (lambda run, records: run["options"]["shard"].update(selection=1), "the tests that they select from"),
        (lambda run, records: run["gate"].update(skips=["t"]), "baselines, flakes or skips"),
    ):
        assert message in get_merge_error("s1", "s2", write_modified_shard(change))
    assert "holds a shard" in cli("merge", "s1", "s2", "s3", "s3", "-o").err


def test_each_device_has_separate_results(cli, intel, pocl):
    cli.write("icd/a.icd", str(intel))
    cli.write("icd/b.icd", pocl.read_text())
    cli.env["OCL_ICD_VENDORS"] = str(cli.folder / "icd")
    profile = cli.profile("@test\ndef t(cl): cl.check('Intel' in cl.info.platform, '')")
    done = cli.run(profile, "--device", "ALL")
    runs = {run.info["platform"][:5]: run for run in load_runs(done.folder)}
    assert (done.code, {key: run.results["t"].status.value for key, run in runs.items()}) == (
        1,
        {"Intel": "pass", "Porta": "fail"},
    )
    assert "--platform 'Portable Computing Language'" in runs["Porta"].results["t"].command
    assert "several devices; name one of" in cli("baseline", "out").err

    for journal in done.folder.glob("*/journal.jsonl"):
        journal.write_text(journal.read_text().splitlines(keepends=True)[0])
    assert cli("resume", "out").code == 1
    assert sorted(run.results["t"].status.value for run in load_runs(done.folder)) == ["fail", "pass"]

    cli.env["PIGLIT_CL_DEVICE"] = runs["Porta"].info["device"]
    assert cli.run(profile).statuses == {"t": "fail"}
    assert [path.name for path in done.folder.iterdir() if path.is_dir()] == ["deqp"]
