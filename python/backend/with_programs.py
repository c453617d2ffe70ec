"""maturin's build backend, plus the programs `ptx` and `ptx-nvcc`.

maturin builds either an extension module or programs. This has Cargo build the programs first, and
offers them to maturin as the wheel's scripts.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import maturin

Settings = Mapping[str, Any] | None

if not shutil.which("cargo"):
    raise SystemExit("error: building ptxkit takes Rust, and cargo is not on PATH")

# maturin takes any other backend for a mistake.
os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _scripts(_build_programs(config_settings)):
        return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    with _scripts(_build_programs(config_settings)):
        return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    with _scripts([]):
        return maturin.build_sdist(sdist_directory, config_settings)


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    with _scripts([]):
        return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


@contextmanager
def _scripts(programs: list[str]) -> Iterator[None]:
    data = Path(maturin.get_config()["data"])
    (data / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        for program in programs:
            shutil.copy(program, data / "scripts")
        yield
    finally:
        shutil.rmtree(data)


def _build_programs(config_settings: Settings) -> list[str]:
    # Naming both packages gives their dependencies the same features, so each is compiled once.
    command = ["cargo", "build", "--locked", "--bins", "-p", "ptxkit-cli", "-p", "ptxkit-python"]
    command += ["--message-format=json-render-diagnostics", *_cargo_options(config_settings)]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    messages = map(json.loads, output.splitlines())
    return [message["executable"] for message in messages if message.get("executable")]


def _cargo_options(config_settings: Settings) -> list[str]:
    """Those of maturin's options that it passes on to Cargo, and that decide what is built."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for names in [["--target"], ["--target-dir"], ["--jobs", "-j"], ["--features", "-F"]]:
        parser.add_argument(*names, dest=names[0], action="append", default=[])
    parser.add_argument("--config", dest="--config", action="append", default=[])
    parser.add_argument("--profile", default="release")
    parser.add_argument("--offline", "--frozen", action="store_true")
    given = vars(parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))[0])
    options = [f"--profile={given.pop('profile')}"] + ["--offline"] * given.pop("offline")
    return options + [f"{name}={value}" for name, values in given.items() for value in values]
