"""H-CNN-ViT at the paper's size: the whole fast path against its ViTs' plain forward pass."""

import resource

import torch

from benchmarks.phantom import phantom_study
from benchmarks.timing import race, show
from inference.device import CPU, fastest_precision
from inference.mri import MriReader
from models.card import bundled_folder, read_card
from models.h_cnn_vit import PAPER, HCnnVit
from study.clinical import ClinicalRecord
from study.series import SEQUENCES


def main() -> None:
    study, card = phantom_study(), read_card(bundled_folder("h-cnn-vit"))
    reader = MriReader(HCnnVit(PAPER), {}, card, CPU, fastest_precision(CPU))

    def fast() -> None:
        assert len(reader.read(study)(ClinicalRecord()).sequences) == len(SEQUENCES)

    fast()
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"Peak memory of the process, {fastest_precision(CPU)}: {peak / 1e6:.0f} MB")

    plain = HCnnVit(PAPER).eval()
    vits = [plain.paths(role).vit for role in SEQUENCES]
    for vit in vits:
        # As published, the last block works out every token's row too.
        vit.blocks[-1].register_forward_pre_hook(lambda _, given: given[:1])
    slices = torch.rand(PAPER.slices, PAPER.taps, PAPER.size, PAPER.size)
    forward = torch.no_grad()(lambda: [vit(slices) for vit in vits])
    seconds = race({"Vesica": fast, "the three ViTs alone, eager float32": forward}, 1)
    show("H-CNN-ViT, paper: score, gates and six maps on the source slices", seconds)


if __name__ == "__main__":
    main()
