"""Has a new Orthanc file some DICOM files, and prints each one's study and its modalities.

Orthanc 1.10 listens on every interface, so this runs in a network namespace that has only loopback.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def call(path, content=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:8042{path}", content, timeout=30) as answer:
        return json.load(answer)


def main(orthanc, folder, *files):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as probe:
        fcntl.ioctl(probe, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    settings = Path(folder, "orthanc.json")
    settings.write_text(json.dumps({"StorageDirectory": folder, "DicomServerEnabled": False}))
    server = subprocess.Popen([orthanc, settings], stdout=sys.stderr)
    while server.poll() is None:
        try:
            call("/system")
            break
        except OSError:
            time.sleep(0.05)
    studies = [call("/instances", Path(file).read_bytes())["ParentStudy"] for file in files]
    series = call(f"/studies/{studies[0]}/series")
    print(json.dumps([studies, [item["MainDicomTags"]["Modality"] for item in series]]))


if __name__ == "__main__":
    main(*sys.argv[1:])
