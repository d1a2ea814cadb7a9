"""`revive --try` runs the README's command, and the main task decides the verdict."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from revive.test_revive import REQUEST, locked, request, snapshot, write
from revive.test_revive import revive as revive
from revive.test_revive_sandbox import sandboxed as sandboxed

from tfresolve.revive import trials
from tfresolve.tasks import watch
from tfresolve.tasks.judging import judge
from tfresolve.tasks.table import Task
from tfresolve.workflows import sandboxes

README = {"README.md": "    python train.py\n"}
START = ("Traceback (most recent call last):", 'File "train.py", line 1, in <module>')


@pytest.fixture
def tried(sandboxed, revive):
    def run(files, *options, code=0):
        write(README | files)
        report = revive("--try", "--json", *options, code=code).json
        return {task["name"]: task for task in report["tasks"]}

    return run


@pytest.mark.parametrize(
    ("code", "output", "status"),
    [
        (0, ("done",), "finished"),
        (0, (*START, "f()", "KeyError: 'acc'", "all done"), "failed"),
        (0, (*START, "f()", "KeyError: 'acc'", *["epoch"] * 9), "finished"),
        (0, ("Exception ignored in: <f>", *START, "f()", "TypeError: None"), "finished"),
        (0, ("--- Logging error ---", *START, "f()", "TypeError: not all"), "finished"),
        (None, ("epoch 1",), "running"),
        (None, (*START, "f()", "KeyError: 'acc'"), "failed"),
        (1, (*START, "open(p)", "IOError: [Errno 2] No such file or directory: 'x'"), "needs data"),
        (1, (*START, "save(p)", "IOError: [Errno 2] No such file or directory: 'a/x'"), "failed"),
        (1, (*START, "open(save_dir)", "IOError: No such file or directory: 'a/x'"), "needs data"),
        (1, (*START, "get(u)", "URLError: <urlopen error [Errno 101]>"), "needs network"),
        (
            1,
            (*START, "x.cuda()", "RuntimeError: Found no NVIDIA driver on your system"),
            "needs GPU",
        ),
        (1, (*START, "input()", "EOFError: EOF when reading a line"), "failed"),
        (2, ("train.py: error: the following arguments are required: data",), "needs data"),
        (-11, (), "failed"),
    ],
)
def test_a_run_is_judged_as_a_person_would(code, output, status):
    task = Task("train", "python train.py", placeholder="<data>")
    assert judge(task, code, output, was_at_work=True, is_script=False).status == status


@pytest.mark.parametrize(
    ("library", "path", "status"),
    [
        ("rdkit", "/tmp/build/share/RDKit/Data/Salts.txt", "failed"),
        ("rdkit", "/rdkit/Data/Salts.txt", "failed"),
        ("rdkit", "/data/molecules.sdf", "needs data"),
        ("rdkit", "data/rdkit/molecules.sdf", "needs data"),
        ("atari_py", "/env/site-packages/atari_py/roms/pong.bin", "needs data"),
        ("torch", "/home/someone/torch/weights.pt", "needs data"),
    ],
)
def test_a_file_that_a_librarys_build_has_lost_is_not_the_users_data(library, path, status):
    frame = f'File "/env/site-packages/{library}/files.py", line 1, in read'
    output = (*START, "f()", frame, "open(p)", f"IOError: No such file or directory: '{path}'")
    assert judge(Task("train", "python train.py"), 1, output, True, False).status == status


def test_a_side_script_is_listed_and_decides_nothing(user, revive):
    write(README | {"train.py": "import six\n", "old/plots.py": "import zork\n"})
    report = revive("--json").json
    assert [(u["file"], u["blocking"]) for u in report["unresolved"]] == [("old/plots.py", False)]
    assert [(t["name"], t["main"], t["status"]) for t in report["tasks"]] == [
        ("train", True, "not tried")
    ]
    assert "fails if it is reached: old/plots.py:1" in user("verify").out
    write({"README.md": "    python train.py\n    python old/plots.py\n"})
    revive("--task", "plots", code=1)
    user("verify", code=1)
    assert "choose from" in revive("--task", "absent", code=2).err


def test_the_repository_stays_as_it_was_and_a_missing_folder_is_made(user, tried):
    files = {"train.py": "open('out/best.txt', 'w').write('1')\nopen('train.py', 'w')\n"}
    assert tried(files)["train"]["status"] == "finished"
    assert {path.parts[0] for path in snapshot()} == {*files, *README, REQUEST.name, "lockfiles"}
    assert Path("train.py").read_text() == files["train.py"]
    before = snapshot()
    tried({})
    assert snapshot() == before
    user.apart("task", "train")
    assert Path("out/best.txt").read_text() == "1"


@pytest.mark.parametrize(("mode", "status"), [("w", "finished"), ("r", "needs data")])
def test_a_missing_folder_is_kept_as_a_step_only_if_it_helps(tried, mode, status):
    tasks = tried({"train.py": f"mode = '{mode}'\nopen('logs/a.txt', mode)\n"})
    assert (tasks["train"]["status"], "train-folders" in tasks) == (status, mode == "w")


def test_a_folder_beside_the_tasks_own_is_made_too(tried):
    code = "import os\nos.mkdir(os.path.abspath('../result/run') + '/')\n"
    tasks = tried({"README.md": "    cd src && python train.py\n", "src/train.py": code})
    assert tasks["train"]["status"] == "finished"
    assert tasks["train-folders"]["command"] == "mkdir -p ../result"


def test_a_traceback_fails_a_shell_script_that_exits_with_0(tried):
    files = {"README.md": "    sh run.sh\n", "run.sh": "python train.py\nseq 9\n"}
    task = tried(files | {"train.py": "1 // 0\n"}, code=1)["run"]
    assert (task["status"], task["detail"].partition(":")[0]) == ("failed", "ZeroDivisionError")


def test_what_only_the_task_shows_is_repaired_and_kept(revive, tried):
    assert tried({"train.py": "__import__('tq' + 'dm')\n"})["train"]["status"] == "finished"
    revive("--with", "six")
    assert "tqdm" in locked()


@pytest.mark.parametrize(
    ("code", "status"), [("while True: pass", "running"), ("import time; time.sleep(99)", "failed")]
)
def test_at_the_time_limit_only_work_counts(tried, code, status):
    tasks = tried({"train.py": code}, "--time-limit", "3", code=int(status == "failed"))
    assert tasks["train"]["status"] == status


@pytest.mark.parametrize(
    ("later", "code"),
    [("if os.name == 'x':\n    import zork", 0), ("os.exit()", 0), ("import zork", 1)],
)
def test_a_name_after_the_time_limit_counts_if_the_training_will_come_to_it(tried, later, code):
    files = {"train.py": f"import os\nwhile True: pass\n{later}\n"}
    assert tried(files, "--time-limit", "2", code=code)["train"]["status"] == "running"


def test_a_task_that_starts_too_many_processes_is_stopped_and_the_rest_goes_on(tried, monkeypatch):
    monkeypatch.setattr(watch, "MOST_PROCESSES", 8)
    forks = "import subprocess, time\n[subprocess.Popen(['sleep', '99']) for _ in range(9)]\n"
    files = {"README.md": "    python train.py\n    python plot.py\n", "plot.py": ""}
    tasks = tried(files | {"train.py": f"{forks}time.sleep(99)"}, code=1)
    assert "more than 8 processes" in tasks["train"]["detail"]
    assert tasks["plot"]["status"] == "finished"


def test_side_tasks_are_not_tried_once_their_time_is_used_up(tried, monkeypatch):
    monkeypatch.setattr(trials, "OTHER_TASKS_TIME_LIMITS", -1)
    readme = "    python train.py\n    python plot.py\n"
    tasks = tried({"README.md": readme, "train.py": "", "plot.py": ""})
    assert [task["status"] for task in tasks.values()] == ["finished", "not tried"]
    assert "used up" in tasks["plot"]["detail"]


def test_a_task_gets_no_display_and_no_input(tried, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    code = "import os\nassert 'DISPLAY' not in os.environ\ninput()\n"
    assert tried({"train.py": code}, code=1)["train"]["detail"].startswith("EOFError")


@pytest.mark.parametrize("resource", ["memory", "disk"])
def test_a_process_that_fills_the_machine_is_to_be_stopped(resource, tmp_path, monkeypatch):
    free = {"memory": SimpleNamespace(available=100), "disk": SimpleNamespace(free=100)}
    monkeypatch.setattr(watch.psutil, "virtual_memory", lambda: free["memory"])
    monkeypatch.setattr(watch.shutil, "disk_usage", lambda _: free["disk"])
    watcher, pid = watch.Watch(tmp_path, 60), watch.psutil.Process().pid
    assert not watcher(pid)
    free[resource] = SimpleNamespace(available=10, free=10)
    assert watcher(pid)
    assert resource in watcher.stopped_for


def test_with_no_sandbox_it_refuses(revive, monkeypatch):
    monkeypatch.setenv(sandboxes.VARIABLE, "none")
    write(README | {"train.py": "open('ran', 'w')\n"})
    assert "--try finds no sandbox" in revive("--try", code=2).err
    assert not Path("ran").exists()


def test_verify_tries_each_task_and_the_report_keeps_text_as_text(user, tried):
    files = {"README.md": "    python train.py\n    python plot.py '<b>|'x\n"}
    tried(files | {"train.py": "", "plot.py": "raise ValueError('<b>|')"}, "--report", "out.md")
    assert r"| failed | ValueError: \<b\>\| |" in Path("out.md").read_text()
    (report,) = user("verify", "--tasks", "--json", code=1).json["locks"]
    assert [(step["name"], step["status"]) for step in report["steps"][-2:]] == [
        ("task train", "passed"),
        ("task plot", "failed"),
    ]


@pytest.mark.parametrize("ending", ["", "while True: pass"], ids=["finished", "running"])
def test_verify_spares_the_name_that_revive_spared(user, tried, ending):
    source = "import sys, six\nif len(sys.argv) {}:\n    six.absent\n" + ending
    tried({"train.py": source.format("> 1")}, "--time-limit", "3")
    with_tasks = ("verify", "--tasks", "--time-limit", "3")
    assert "fails if it is reached: train.py:3" in user(*with_tasks).out
    assert "with --tasks, a name that the task train" in user("verify", code=1).out
    write({"train.py": source.format("== 1")})
    (report,) = user(*with_tasks, "--json", code=1).json["locks"]
    assert [step["status"] for step in report["steps"][-2:]] == ["failed", "failed"]


def test_the_users_tasks_stay_and_a_deleted_one_stays_deleted(user, revive):
    write({"README.md": "    python train.py\n    python plot.py\n", "train.py": "", "plot.py": ""})
    revive()
    lines = [line for line in REQUEST.read_text().split("\n") if "python plot.py" not in line]
    REQUEST.write_text("\n".join(lines).replace("python train.py", "python train.py --mine"))
    user("check")
    user("add", "tqdm")
    for spec in ("six==1.15.0", "six==1.16.0"):
        revive("--with", spec)
        assert request()["tasks"] == {"train": "python train.py --mine"}


def test_a_task_runs_after_its_steps_with_its_folder_variables_and_arguments(user, revive):
    show = "import os, sys\nprint(os.path.basename(os.getcwd()), os.getenv('A'), sys.argv[1:])\n"
    write({"paper/show.py": show})
    REQUEST.write_text(
        '[tasks]\nfirst = "python paper/show.py 1"\nbad = \'python -c "exit(7)"\'\n'
        'show = { cmd = "python show.py", cwd = "paper", depends-on = "first", env.A = "b" }\n'
        'after-bad = { cmd = "python paper/show.py", depends-on = ["bad"] }\n'
    )
    revive()
    assert "python show.py" in user("task").out
    done = user.apart("task", "show", "--", "a b; c")
    assert done.out.splitlines()[0].endswith("None ['1']")
    assert done.out.splitlines()[1] == "paper b ['a b; c']"
    assert "Task show in paper: A=b python show.py" in done.err
    assert user.apart("task", "after-bad", code=7).out == ""


@pytest.mark.skipif(sys.platform == "win32", reason="sh")
def test_a_task_may_use_the_shell_and_its_arguments_stay_text(user, revive):
    write({"train.py": ""})
    REQUEST.write_text('[tasks]\nboth = "echo 1 && echo"\n')
    revive()
    assert user.apart("task", "both", "--", "$HOME; x").out == "1\n$HOME; x\n"


@pytest.mark.skipif(sys.platform != "win32", reason="cmd")
def test_on_windows_quotes_and_backslashes_reach_the_program(user, revive):
    write({"paper/show.py": "import sys\nprint(sys.argv[1:])\n"})
    show = r'python paper\show.py "a b"'
    REQUEST.write_text(f"[tasks]\nalone = '{show}'\nshell = 'cd . && {show}'\n")
    revive()
    for name in ("alone", "shell"):
        assert user.apart("task", name, "--", "c&d", '"|').out == """['a b', 'c&d', '"|']\n"""


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a = 1", "tasks.a.cmd should be of type str"),
        ("a = { command = 'x' }", "tasks.a.command is not a known key"),
        ("a = ''", "needs either a cmd or a notebook"),
        ('a = "echo \'x"', "No closing quotation"),
        ("a = { depends-on = ['b'] }", "there is no task b"),
        ("a = { depends-on = ['b'] }\nb = { depends-on = ['a'] }", "depends on itself"),
        ("python = '3.9'", "move it above"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(user, table, cause):
    REQUEST.write_text(f"[tasks]\n{table}\n")
    assert cause in user("task", "a", code=2).err
