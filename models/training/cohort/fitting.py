"""Training one network by epochs, with early stopping. Lightning supplies the loop."""

import logging
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, TQDMProgressBar
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from models.training.cohort.recipes import Recipe
from models.training.cohort.task import Batch, Inputs, Task
from models.training.loop import make_trainer

_WATCHED = "stopping_loss"
_HEAD_RATE = 10
"""In fine-tuning, what follows the image paths learns this many times faster than they do."""


class Hardware(NamedTuple):
    device: torch.device
    processes: int = 1


class _Learner(LightningModule):
    def __init__(self, task: Task[Any], network: nn.Module, recipe: Recipe, title: str) -> None:
        super().__init__()
        self.task, self.network, self.recipe, self.title = task, network.train(), recipe, title
        if recipe.start:
            # A small batch of one hospital would undo the statistics that the weights rely on.
            for module in network.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.eval()

    def training_step(self, batch: Batch) -> Tensor:
        return self.task.training_loss(self.network, batch)

    def validation_step(self, batch: Batch) -> None:
        loss = functional.cross_entropy(self.task.logits(self.network, batch), batch["label"])
        self.log(_WATCHED, loss, batch_size=len(batch["label"]), sync_dist=True)

    def on_train_epoch_end(self) -> None:
        loss = float(self.trainer.callback_metrics[_WATCHED])
        epoch = f"epoch {self.current_epoch + 1} of at most {self.recipe.epochs}"
        self.print(f"{self.title}, {epoch}: stopping loss {loss:.3f}", file=sys.stderr)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        images: list[Tensor] = []
        head: list[Tensor] = []
        for name, parameter in self.network.named_parameters():
            (images if name.startswith(("image_paths", "inception")) else head).append(parameter)
        rate = self.recipe.learning_rate
        head_rate = rate * (_HEAD_RATE if self.recipe.start else 1)
        groups: list[dict[str, Any]] = [{"params": images}, {"params": head, "lr": head_rate}]
        return torch.optim.Adam(groups, rate, fused=True)


def fit(
    task: Task[Any],
    learning: Inputs,
    stopping: Inputs,
    recipe: Recipe,
    hardware: Hardware,
    checkpoints: Path,
    title: str,
) -> tuple[Any, int]:
    """The network at its best epoch, and its steps until then. Resumes from `checkpoints`."""
    torch.manual_seed(recipe.seed)
    learner = _Learner(task, task.network(), recipe, title)
    shared: dict[str, Any] = {"dirpath": checkpoints, "enable_version_counter": False}
    callbacks: list[Callback] = [
        EarlyStopping(_WATCHED, patience=recipe.patience),
        ModelCheckpoint(filename="best", monitor=_WATCHED, save_weights_only=True, **shared),
        ModelCheckpoint(filename="latest", **shared),
    ]
    watched = sys.stderr.isatty()
    latest = checkpoints / "latest.ckpt"
    share = max(1, recipe.batch_size // hardware.processes)
    batch_size = min(share, recipe.pass_size)
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings(), redirect_stdout(sys.stderr):
        # Its advice is for whoever writes the loop, not for whoever runs it.
        warnings.filterwarnings("ignore", module="lightning")
        trainer = make_trainer(
            hardware.device.type,
            devices=hardware.processes,
            strategy="ddp_spawn_find_unused_parameters_true" if hardware.processes > 1 else "auto",
            accumulate_grad_batches=share // batch_size,
            max_epochs=recipe.epochs,
            num_sanity_val_steps=0,
            enable_checkpointing=True,
            enable_progress_bar=watched,
            callbacks=callbacks + [TQDMProgressBar()] * watched,
        )
        try:
            trainer.fit(
                learner,
                DataLoader(learning, batch_size, shuffle=True),
                DataLoader(stopping, batch_size),
                ckpt_path=latest if latest.exists() else None,
                weights_only=True,
            )
        except SystemExit as stop:  # Lightning's answer to Ctrl+C and to SIGTERM
            raise KeyboardInterrupt from stop
    best = torch.load(checkpoints / "best.ckpt", map_location="cpu", weights_only=True)
    learner.load_state_dict(best["state_dict"])
    learner.zero_grad()
    return learner.network.to(hardware.device).eval(), best["global_step"]


@torch.no_grad()
def predict(task: Task[Any], network: nn.Module, inputs: Inputs, batch_size: int) -> Tensor:
    device = next(network.parameters()).device
    batches = (
        {name: tensor.to(device) for name, tensor in batch.items()}
        for batch in DataLoader(inputs, batch_size)
    )
    return torch.cat([task.logits(network, batch).cpu() for batch in batches])
