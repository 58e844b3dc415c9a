import numpy as np
import paddle
from paddle import nn


def reproduce(folder, workaround):
    paddle.enable_static()
    model = paddle.Model(nn.Linear(4, 2), [paddle.static.InputSpec([None, 4], name="x")])
    model.prepare()
    model.predict_batch([np.ones([3, 4], "float32")])
    prefix = folder / "folder" / "net"
    model.save(str(prefix / "unused" if workaround else prefix), training=False)
    stems = sorted({file.stem for file in folder.rglob("*.*")})
    assert stems == ["net"], f"the files are named {stems}"
