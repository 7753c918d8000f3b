"""Programs that use optimizers, metrics, `Model` and `vision`. `tools/record_paddle.py` records them in `tools.npz`."""

import contextlib
import io
import zlib

import layer_families
import network_programs as programs
import numpy as np
from layer_families import bound
from network_programs import fixed, real, unit

RECORDING = "tools"


def detection(paddle):
    """name -> (function, *inputs)"""
    ops, features = paddle.vision.ops, real(2, 2, 5, 6)
    boxes = fixed([[1, 0.6, 9.2, 7], [-4, 3, 5, 15], [4.2, 4, 7, 6.6]], "float64"), fixed([1, 2], "int32")

    def deformed(x, offset, weight, bias, mask):
        return ops.deform_conv2d(x, offset, weight, bias, [2, 1], [1, 0], [1, 2], 2, 2, mask)

    def decoded(x, sizes):
        return ops.yolo_box(x, sizes, [10, 13, 16, 30], 1, 0.4, 8, scale_x_y=1.1, iou_aware=True)

    return {
        "roi_align": (bound(ops.roi_align, (2, 3), 0.5), features, *boxes),
        "roi_align_unaligned": (bound(ops.roi_align, 2, 0.5, 2, False), features, *boxes),
        "roi_pool": (bound(ops.roi_pool, 2, 0.5), features, *boxes),
        "deform_conv2d": (deformed, real(2, 4, 3, 4), real(2, 16, 2, 2), real(2, 2, 2, 2), real(2), unit(2, 8, 2, 2)),
        "yolo_box": (
            decoded,
            fixed(real(1, 14, 3, 3)(np.random.RandomState(0)), "float64"),
            fixed([[40, 60]], "int32"),
        ),
    }


def run_detection(paddle, name, wrap=lambda call: call):
    call, *makers = detection(paddle)[name]
    return layer_families.results(paddle, wrap(call), programs.tensors(paddle, name, makers))


def optimizers(paddle):
    """name -> a function from parameters to an optimizer"""
    O = paddle.optimizer
    return {
        "Adagrad": lambda p: O.Adagrad(0.1, parameters=p, weight_decay=0.1, initial_accumulator_value=0.2),
        "Adadelta": lambda p: O.Adadelta(2.0, 1e-3, parameters=p),
        "Adamax": lambda p: O.Adamax(0.1, parameters=p),
        "Lamb": lambda p: O.Lamb(0.1, parameters=p, exclude_from_weight_decay_fn=lambda each: each.ndim == 1),
        "CyclicLR": lambda p: O.SGD(O.lr.CyclicLR(0.01, 0.2, 1, 2, "triangular2"), p),
    }


def run_optimizer(paddle, name, wrap=lambda call: call):
    """The weights after five steps, and the keys of the state."""
    nn = paddle.nn
    with paddle.utils.unique_name.guard():
        model = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 2))
        optimizer = optimizers(paddle)[name](programs.with_weights(name, model).parameters())

        @wrap
        def update(ids):
            (model(ids) ** 2).mean().backward()
            optimizer.step()
            optimizer.clear_grad(False)

        for step in range(5):
            update(paddle.to_tensor([step % 3, 3, 3]))
            if name == "CyclicLR":
                optimizer._learning_rate.step()
    return [each.numpy() for each in model.parameters()] + [np.array(sorted(optimizer.state_dict()))]


def _fitted(paddle):
    nn, generator = paddle.nn, np.random.RandomState(0)
    x, y = generator.randn(10, 4).astype("float32"), generator.randint(0, 3, (10, 1))
    data = paddle.io.TensorDataset([paddle.to_tensor(x), paddle.to_tensor(y)])
    model = paddle.Model(programs.with_weights("fit", nn.Sequential(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, 3))))
    optimizer = paddle.optimizer.Momentum(paddle.optimizer.lr.StepDecay(0.2, 2), parameters=model.parameters())
    model.prepare(optimizer, nn.CrossEntropyLoss(), paddle.metric.Accuracy((1, 2)))
    model.fit(data, data, batch_size=4, epochs=2, shuffle=False, accumulate_grad_batches=2)
    found = model.evaluate(data, batch_size=4)
    [losses, [shares]] = model.train_batch([x], [y])
    return [list(found), *found.values(), *losses, shares, *model.predict(data, batch_size=4, stack_outputs=True)]


def _measured(paddle):
    generator, metric = np.random.RandomState(0), paddle.metric
    chances, labels = generator.rand(2, 30, 1).astype("float32"), generator.randint(0, 2, (2, 30, 1))
    precision, recall, area = metric.Precision(), metric.Recall(), metric.Auc(num_thresholds=15)
    for chance, label in zip(chances, labels):
        precision.update(chance, label)
        recall.update(chance, label)
        area.update(np.hstack([1 - chance, chance]), label)
    share = metric.accuracy(paddle.to_tensor(chances.reshape(15, 4)), paddle.to_tensor(labels[0, :15]), 2)
    return [precision.accumulate(), recall.accumulate(), area.accumulate(), share]


def _minimized(paddle):
    x = paddle.to_tensor([-1.2, 1.0, 0.5], "float64", stop_gradient=False)
    optimizer = paddle.optimizer.LBFGS(0.5, 4, history_size=3, parameters=[x])

    def closure():
        optimizer.clear_grad()
        loss = ((x - 0.3) ** 4).sum() + (x[0] - x[1]) ** 2
        loss.backward()
        return loss

    return [optimizer.step(closure), optimizer.step(closure), x]


def _clipped(paddle):
    layer = programs.with_weights("clip", paddle.nn.Linear(3, 2))
    (layer(paddle.ones([2, 3])) ** 2).sum().backward()
    total = paddle.nn.utils.clip_grad_norm_(layer.parameters(), 0.5)
    paddle.nn.utils.clip_grad_value_(layer.parameters(), 0.2)
    return [total, layer.weight.grad, paddle.nn.utils.parameters_to_vector(layer.parameters())]


def _initialized(paddle):
    return [paddle.create_parameter([4, 3, 3], "float32", default_initializer=paddle.nn.initializer.Dirac(2))]


def _dealt(paddle):
    samplers = [paddle.io.DistributedBatchSampler(range(11), 3, 3, rank, True) for rank in range(3)]
    return [batch for sampler in samplers * 2 for batch in sampler]


def _suppressed(paddle):
    generator = np.random.RandomState(0)
    corners = generator.rand(12, 2).astype("float32")
    boxes, scores = paddle.to_tensor(np.hstack([corners, corners + 0.8])), paddle.to_tensor(corners[::-1, 0].copy())
    nms, kinds = paddle.vision.ops.nms, paddle.to_tensor(generator.randint(0, 3, 12))
    return [nms(boxes), nms(boxes, 0.4, scores), nms(boxes, 0.3, scores, kinds, [0, 2], 4)]


def _classified(paddle, name, shape, **options):
    model = getattr(paddle.vision.models, name)(**options)
    for key, value in model.named_parameters():
        noise = np.sin(np.arange(np.prod(value.shape), dtype="float32") % 1009 + len(key)).reshape(value.shape)
        value.set_value(noise * float(np.sqrt(4 * value.shape[0] / noise.size)) if noise.ndim > 1 else 0.6 + noise / 4)
    model.eval()
    output = model(paddle.to_tensor(np.random.RandomState(0).randn(*shape).astype("float32"))).flatten()[:8]
    counts = list(paddle.summary(model, tuple(shape)).values())
    return [output / output.abs().max(), counts, [zlib.crc32(" ".join(model.state_dict()).encode())]]


def _transformed(paddle):
    """On a tensor, since Paddle needs OpenCV for arrays."""
    T, image = paddle.vision.transforms, paddle.to_tensor(np.random.RandomState(0).rand(3, 5, 6).astype("float32"))
    steps = [
        T.Compose([T.Resize(3), T.Pad([1, 0, 2, 1], 0.5), T.Normalize([0.1, 0.2, 0.3], [2.0, 3.0, 4.0]), T.hflip]),
        T.Compose([T.Pad([2, 1], padding_mode="reflect"), T.CenterCrop([4, 7]), T.vflip, T.Grayscale()]),
        bound(T.adjust_brightness, 1.4),
        bound(T.adjust_contrast, 0.6),
        bound(T.functional.adjust_saturation, 1.5),
        bound(T.adjust_hue, -0.3),
        bound(T.rotate, 25),
        bound(T.affine, 20, [1, -1], 1.2, [10, 5]),
        bound(T.perspective, [[0, 0], [5, 0], [5, 4], [0, 4]], [[0.9, 0.2], [5.1, 1.3], [4.2, 4.1], [0.1, 3.3]]),
    ]
    return [step(image) for step in steps]


def scripts(paddle):
    """name -> a function that returns a list of values"""
    return {
        "fit": _fitted,
        "metrics": _measured,
        "LBFGS": _minimized,
        "clipping": _clipped,
        "initializers": _initialized,
        "DistributedBatchSampler": _dealt,
        "nms": _suppressed,
        "transforms": _transformed,
        "LeNet": bound(_classified, "LeNet", [1, 1, 28, 28]),
        "resnet18": bound(_classified, "resnet18", [1, 3, 32, 32], num_classes=8),
        "resnext50": bound(_classified, "resnext50_32x4d", [1, 3, 32, 32], num_classes=8),
        "vgg11": bound(_classified, "vgg11", [1, 3, 32, 32], batch_norm=True, num_classes=0, with_pool=False),
        "mobilenet_v2": bound(_classified, "mobilenet_v2", [1, 3, 32, 32], scale=0.35, num_classes=8),
    }


def run_script(paddle, name):
    with contextlib.redirect_stdout(io.StringIO()):
        return [np.array(each) for each in scripts(paddle)[name](paddle)]


KINDS = {detection: run_detection, optimizers: run_optimizer, scripts: run_script}
