"""The bundled networks' forward passes in ONNX Runtime and under `torch.compile`."""

from collections.abc import Callable
from copy import deepcopy

import onnxruntime
import torch
from torch import Tensor, nn

from benchmarks.timing import race, show
from inference.device import CPU, fastest_precision
from inference.frames import FrameReader
from inference.mri import MriReader
from models.attributes import attribute_values
from models.bchtnet import Bchtnet
from models.card import bundled_folder
from models.h_cnn_vit import HCnnVit
from models.weights import load_weights
from study.clinical import ClinicalRecord
from study.series import SEQUENCES

_FRAMES = 4


def compare(work: str, fast: nn.Module, plain: nn.Module, *inputs: Tensor) -> None:
    exported = torch.onnx.export(plain, inputs, verbose=False)
    assert exported
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Threads that spin on after a run would slow whoever comes next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(exported.model_proto.SerializeToString(), options)
    feed = {p.name: given.numpy() for p, given in zip(session.get_inputs(), inputs, strict=True)}
    compiled = torch.compile(plain, options={"freezing": True})
    contenders: dict[str, Callable[[], Tensor]] = {
        "Vesica": lambda: fast(*inputs),
        "eager float32": lambda: plain(*inputs),
        "ONNX Runtime": lambda: torch.from_numpy(session.run(None, feed)[0]),
        "torch.compile": lambda: compiled(*inputs),
    }
    expected = plain(*inputs).sigmoid()
    for name, contender in contenders.items():
        assert contender().sigmoid().allclose(expected, atol=0.03), f"{name} answers otherwise"
    show(work, race(contenders, 5))


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    precision = fastest_precision(CPU)

    mri, _, card = load_weights(bundled_folder("h-cnn-vit"))
    assert isinstance(mri, HCnnVit)
    plain, config = deepcopy(mri).eval(), mri.config
    MriReader(mri, {}, card, CPU, precision)  # Streamlines it in place.
    volumes = torch.rand(1, len(SEQUENCES), config.slices * config.taps, config.size, config.size)
    present = torch.ones(1, len(SEQUENCES), dtype=torch.bool)
    attributes = torch.tensor([attribute_values(ClinicalRecord(age=67))])
    compare("H-CNN-ViT, bundled: forward pass", mri, plain, volumes, present, attributes)

    bchtnet, _, card = load_weights(bundled_folder("bchtnet"))
    assert isinstance(bchtnet, Bchtnet)
    original = deepcopy(bchtnet).eval()
    FrameReader(bchtnet, {}, card, CPU, precision)
    frames = torch.rand(_FRAMES, 3, bchtnet.config.size, bchtnet.config.size)
    compare(f"BCHTNet, bundled: forward pass of {_FRAMES} frames", bchtnet, original, frames)


if __name__ == "__main__":
    main()
