"""Lightning as every training here uses it."""

from collections.abc import Callable
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import WeightAveraging
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn


def make_trainer(device: str, **options: Any) -> Trainer:
    """Mixed precision on a GPU, and no files unless `options` ask for them."""
    on_gpu = device != "cpu" and torch.cuda.is_available()
    precision = "32-true"
    if on_gpu:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bf16-mixed" if native else "16-mixed"
    defaults: dict[str, Any] = {
        "accelerator": "cuda" if on_gpu else "cpu",
        "precision": precision,
        "logger": False,
        "enable_checkpointing": False,
        "enable_model_summary": False,
    }
    return Trainer(**defaults | options)


class _Drill(LightningModule):
    def __init__(
        self, learner: nn.Module, loss: Callable[[], Tensor], rates: dict[str, float], steps: int
    ) -> None:
        super().__init__()
        self.learner, self.next_loss, self.rates, self.steps = learner, loss, rates, steps

    def training_step(self, step: int) -> Tensor:
        loss = self.next_loss()
        if self.global_step % max(1, self.steps // 5) == 0:
            self.print(f"step {self.global_step} of {self.steps}: loss {loss:.3f}", flush=True)
        return loss

    def configure_optimizers(self) -> OptimizerLRScheduler:
        groups: dict[str, list[Tensor]] = {part: [] for part in self.rates}
        for name, parameter in self.learner.named_parameters():
            if parameter.requires_grad:
                groups[next(part for part in self.rates if part in name)].append(parameter)
        optimizer = torch.optim.AdamW(
            [{"params": group} for group in groups.values()], weight_decay=0.05
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer,
            list(self.rates.values()),
            total_steps=self.steps + 1,
            pct_start=0.08,
            cycle_momentum=False,
        )
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def drill(
    learner: nn.Module,
    loss: Callable[[], Tensor],
    rates: dict[str, float],
    steps: int,
    device: torch.device,
    *,
    average: bool = False,
) -> None:
    """Train for a fixed number of steps on batches that `loss` draws itself.

    A parameter learns at the first of `rates` whose key is part of its name. No case is watched
    to stop early. With `average`, the result is a moving average over the last steps' weights.
    """
    moving = get_ema_multi_avg_fn(1 - min(1, 8 / steps))  # type: ignore[no-untyped-call]
    trainer = make_trainer(
        device.type,
        devices=1,
        max_epochs=1,
        enable_progress_bar=False,
        callbacks=[WeightAveraging(device, multi_avg_fn=moving)] if average else [],
    )
    trainer.fit(_Drill(learner, loss, rates, steps), range(steps))
    learner.to(device).eval()
