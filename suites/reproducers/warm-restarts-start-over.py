import numpy as np
import paddle


def rates(scheduler):
    for _ in range(5):
        yield scheduler()
        scheduler.step()


def reproduce(folder, workaround):
    first, resumed = (paddle.optimizer.lr.CosineAnnealingWarmRestarts(0.05, 3, 2) for _ in "ab")
    list(rates(first))
    paddle.save(first.state_dict(), str(folder / "schedule"))
    resumed.set_state_dict(paddle.load(str(folder / "schedule")))
    if workaround:
        resumed.step(resumed.last_epoch)
    np.testing.assert_allclose(list(rates(resumed)), list(rates(first)))
