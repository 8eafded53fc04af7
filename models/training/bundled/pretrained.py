"""Starting points from Hugging Face. Only rebuilding the bundled weights downloads them."""

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

RESNET = "timm/resnet18.tv_in1k"
INCEPTION = "timm/inception_v3.tv_in1k"


def start_from(module: nn.Module, repository: str) -> None:
    """Fill every tensor of a module that holds a published network, or its first part."""
    published = load_file(hf_hub_download(repository, "model.safetensors"))
    module.load_state_dict(
        {
            name: own if name.endswith("num_batches_tracked") else published[name]
            for name, own in module.state_dict().items()
        }
    )
