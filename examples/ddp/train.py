"""A small DDP trainer that can be stopped at any moment and still ends with the same weights."""

import os
import signal
import sys
import time
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

import torch
import torch.distributed as dist
from torch import nn

STEPS = int(os.environ.get("STEPS", "1000"))
PAUSE_S = float(os.environ.get("PAUSE_S", "0.1"))  # Stands in for the time that a real model's step takes.
CHECKPOINT_EVERY_STEPS = 25
HEARTBEAT_EVERY_STEPS = 10
JOB_ID = os.environ.get("RACKCONSOLE_JOB_ID", "by-hand")
CHECKPOINT = Path(f"checkpoint-{JOB_ID}.pt")

told_to_stop = False


def main() -> None:
    signal.signal(signal.SIGTERM, note_stop)
    dist.init_process_group("gloo")
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(16, 64), nn.Tanh(), nn.Linear(64, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
    step = resume(model, optimizer)
    parallel = nn.parallel.DistributedDataParallel(model)
    leads = dist.get_rank() == 0
    print(f"starting from step {step}", flush=True)

    stopping = False
    while step < STEPS and not stopping:
        inputs, targets = batch(step)
        loss = nn.functional.mse_loss(parallel(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        time.sleep(PAUSE_S)
        step += 1

        stopping = any_rank_was_told_to_stop()
        if leads and step % HEARTBEAT_EVERY_STEPS == 0:
            report("heartbeat")
        if leads and (stopping or step == STEPS or step % CHECKPOINT_EVERY_STEPS == 0):
            save(model, optimizer, step)
            print(f"saved step {step}{' on TERM' if stopping else ''}, loss {loss.item():.4f}", flush=True)
            report("checkpoint")

    dist.barrier()  # Nobody leaves while rank 0 is saving.
    dist.destroy_process_group()
    sys.exit(0 if step >= STEPS else 128 + signal.SIGTERM)


def batch(step: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Depends only on the step and the rank, so a resumed run sees the data that it would have seen."""
    generator = torch.Generator().manual_seed(step * dist.get_world_size() + dist.get_rank())
    inputs = torch.randn(32, 16, generator=generator)
    return inputs, inputs.sin().mean(dim=1, keepdim=True)


def note_stop(*_: object) -> None:
    global told_to_stop
    told_to_stop = True


def any_rank_was_told_to_stop() -> bool:
    """TERM reaches ranks at different steps. One that left alone would strand the others in a collective."""
    votes = torch.tensor(int(told_to_stop))
    dist.all_reduce(votes)
    return bool(votes)


def save(model: nn.Module, optimizer: torch.optim.Optimizer, step: int) -> None:
    """Written aside and then renamed, so that a kill leaves the last checkpoint whole."""
    partial = CHECKPOINT.with_suffix(".partial")
    with partial.open("wb") as file:
        torch.save({"step": step, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(CHECKPOINT)


def resume(model: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """The number of steps already taken."""
    if not CHECKPOINT.exists():
        return 0
    saved = torch.load(CHECKPOINT)
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    return saved["step"]


def report(what: str) -> None:
    """Tell the console, if there is one. Training goes on whether or not it answers."""
    if token := os.environ.get("RACKCONSOLE_JOB_TOKEN"):
        url = f"{os.environ['RACKCONSOLE_URL']}/api/v1/jobs/{JOB_ID}/{what}/"
        request = Request(url, method="POST", headers={"Authorization": f"Bearer {token}"})
        try:
            urlopen(request, timeout=5).close()
        except (OSError, HTTPException) as error:
            print(f"could not report a {what}: {error}", flush=True)


if __name__ == "__main__":
    main()
