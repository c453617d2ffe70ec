import json
import os
import shlex
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ptxkit


def test_threads_get_the_results_of_one_thread(kernel, library):
    def work(number):
        edited = library.replace("%a, %x, %y;\n    st", f"%a, %x, {number % 4}.0;\n    st")
        inputs = [kernel, edited]
        return ptxkit.build(inputs, arch="sm_90").fatbin, ptxkit.link(inputs), ptxkit.lint(inputs)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, range(16)))
    assert results == [work(number) for number in range(4)] * 4
    assert len({fatbin for fatbin, _, _ in results}) == 4


def once_there(path, action):
    """Runs Python during a call, which it can only if the call has released the GIL."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        if path.exists():
            return action()
        time.sleep(0.01)


def interrupt():
    os.kill(os.getpid(), signal.SIGINT)


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A process that a shell has started in the background ignores the signal."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_ctrl_c_ends_a_build_and_its_ptxas(folder, ptx, monkeypatch):
    real = json.loads(ptx("toolchain", "list", "--format", "json").stdout.splitlines()[0])["path"]
    pid, endless, scratch = folder / "pid", folder / "ptxas", folder / "scratch"
    endless.write_text(f"""#!/bin/sh
        [ -f module.ptx ] || exec {shlex.quote(real)} "$@"
        cd {shlex.quote(str(folder))} && echo $$ > draft && mv draft pid && exec sleep 60""")
    endless.chmod(0o755)
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))

    with ThreadPoolExecutor() as pool:
        pool.submit(once_there, pid, interrupt)
        with pytest.raises(KeyboardInterrupt):
            ptxkit.build(["saxpy.ptx", "library.ptx"], arch="sm_90", ptxas=endless, jobs=1)
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
    assert list(scratch.iterdir()) == []
    assert ptxkit.build(["saxpy.ptx", "library.ptx"], arch="sm_90").kernels == ("saxpy",)


@pytest.mark.parametrize("call", [ptxkit.lint, ptxkit.link, ptxkit.inspect])
def test_ctrl_c_ends_a_call_that_would_never_return(call):
    os.mkfifo("pipe.ptx")

    def hold_open():
        # Opening returns once the call has started to read.
        writer = Path("pipe.ptx").open("w")  # noqa: SIM115
        interrupt()
        return writer

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(hold_open)
        with pytest.raises(KeyboardInterrupt):
            call("pipe.ptx")
    writer.result().close()
