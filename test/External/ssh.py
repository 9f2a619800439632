# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: env PYTHONPATH=%S/../Measure/Inputs %python %s %{openssh}
"""A search compiles here and measures over ssh, and outlives a dropped connection."""

import contextlib
import os
import pwd
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
from searches import PROGRAM, Search, find_tagged, wait_until

ROOT, HERE = Path(sys.argv[1]), Path.cwd()
[LIBRARIES] = ROOT.glob("usr/lib/*-linux-gnu")
TAG = f"ssh-{os.getpid()}"
USER = pwd.getpwuid(os.getuid()).pw_name

for key in ["host", "user", "stranger"]:
    subprocess.run(
        [ROOT / "usr/bin/ssh-keygen", "-qN", "", "-t", "ed25519", "-f", key], check=True
    )
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
Path("known_hosts").write_text(f"[127.0.0.1]:{port} {Path('host.pub').read_text()}")
Path("sshd_config").write_text(f"""
ListenAddress 127.0.0.1:{port}
HostKey "{HERE}/host"
AuthorizedKeysFile "{HERE}/user.pub"
AuthenticationMethods publickey
PidFile none
StrictModes no
SetEnv SEARCH_TAG={TAG}
""")
# The server sees accounts of its own, so that the system needs none for it.
Path("passwd").write_text(
    f"{USER}:x:{os.getuid()}:{os.getgid()}::{HERE}:/bin/sh\nsshd:x:65534:65534::/:/bin/false\n"
)
Path("group").write_text(f"{USER}:x:{os.getgid()}:\n")
server = [ROOT / "usr/sbin/sshd", "-De", "-f", HERE / "sshd_config"]
if os.getuid() == 0:
    # As root it wants a folder in /run, and gets a /run of its own.
    script = 'mount -t tmpfs none /run && mkdir -m 755 /run/sshd && exec "$@"'
    server = ["unshare", "--mount", "sh", "-c", script, "sh", *server]
environment = {
    "PATH": os.environ["PATH"],
    "LD_LIBRARY_PATH": str(LIBRARIES),
    "LD_PRELOAD": "libnss_wrapper.so",
    "NSS_WRAPPER_PASSWD": str(HERE / "passwd"),
    "NSS_WRAPPER_GROUP": str(HERE / "group"),
}


def start(name, key, options):
    login = f"{ROOT}/usr/bin/ssh -F none -o UserKnownHostsFile=known_hosts -o IdentityAgent=none"
    launcher = f"{login} -i {key} -p {port} 127.0.0.1 {shutil.which('autosched-worker')} --serve"
    return Search(
        name, f"entry=layers on=emulator jobs=2 {options} workers='{launcher}'"
    )


def is_listening():
    assert sshd.poll() is None, Path("sshd.log").read_text()
    return "Server listening" in Path("sshd.log").read_text()


with open("sshd.log", "w") as log:
    sshd = psutil.Popen(server, env=environment, stderr=log)
try:
    wait_until(is_listening, "sshd")
    start("refused", "stranger", "trials=1").end(1).expect("255", "Permission denied")

    search = start("remote", "user", "trials=40")
    search.wait_for_trials(4)
    assert not search.children("autosched-worker") and find_tagged(TAG)
    for session in sshd.children():
        with contextlib.suppress(psutil.NoSuchProcess):
            session.kill()
    search.end_unharmed(40).expect("lost a worker", "exited with status 255")
    wait_until(lambda: not find_tagged(TAG), "the far end to end")
    subprocess.run(
        ["autosched-run", "remote.mlir", "--on=emulator", f"--check={PROGRAM}"],
        check=True,
    )
finally:
    sshd.terminate()
    sshd.wait()
