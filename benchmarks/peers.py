"""The peers' own environment. It sees Vesica's packages too, so both use one Qt and one torch."""

import subprocess
import sysconfig
import venv

from platformdirs import user_cache_path

CACHE = user_cache_path("vesica-benchmarks")
_PACKAGES = ("napari==0.10.0", "onnx==1.24.0", "onnxruntime==1.32.0", "onnxscript==0.7.2")


def peers_python() -> str:
    """Installs the peers on first use."""
    folder, shared = CACHE / "peers", sysconfig.get_path("purelib")
    python, record = str(folder / "bin" / "python"), folder / "installed.txt"
    wanted = "\n".join([shared, *_PACKAGES])
    if not record.exists() or record.read_text() != wanted:
        print(f"Installing the peers in {folder}", flush=True)
        venv.create(folder, clear=True, symlinks=True)
        (packages,) = folder.glob("lib/*/site-packages")
        (packages / "vesica.pth").write_text(f"import site; site.addsitedir({shared!r})\n")
        install = [python, "-m", "pip", "install", "--quiet", "--no-compile", *_PACKAGES]
        subprocess.run(install, check=True)
        record.write_text(wanted)
    return python
