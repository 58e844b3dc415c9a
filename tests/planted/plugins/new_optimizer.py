"""A pytest plug-in for the cell: its Paddle gains an optimizer that saves no state."""

import paddle


class Forgetful(paddle.optimizer.Momentum):
    def state_dict(self):
        return {}


paddle.optimizer.Forgetful = Forgetful
paddle.optimizer.__all__.append("Forgetful")
