"""`Model`, its callbacks, and the tables of a network."""

import re
import sys

import numpy as np
import pytest

import tensor as T
from tensor import callbacks, nn

X = np.random.default_rng(0).normal(size=(24, 2)).astype("float32")
DATA = T.io.TensorDataset([T.to_tensor(X), T.to_tensor(X.sum(1) > 0, "int64")])


def prepared(rate=0.1, classes=2):
    with T.utils.unique_name.guard():
        model = T.Model(nn.Sequential(nn.Linear(2, 4), nn.Linear(4, classes)), T.static.InputSpec([None, 2]))
    model.prepare(T.optimizer.Adam(rate, parameters=model.parameters()), nn.CrossEntropyLoss(), T.metric.Accuracy())
    return model


def test_fit_learns_saves_and_draws_a_bar(tmp_path, capsys, monkeypatch):
    T.seed(0)
    model, loaded = prepared(), prepared()
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    model.fit(DATA, batch_size=8, epochs=10, log_freq=1, save_dir=tmp_path, save_freq=5, verbose=1)
    assert re.search(r"Epoch 10/10\n\rstep 1/3 \[={10}\.{20}\] - loss: \d\.\d{4} - acc: ", capsys.readouterr().out)
    assert sorted(each.stem for each in tmp_path.glob("*.pdopt")) == ["0", "5", "final"]
    loaded.load(tmp_path / "final")
    assert loaded.evaluate(DATA, verbose=0) == (found := model.evaluate(DATA, verbose=0)) and found["acc"] > 0.9
    assert loaded.train_batch(X, DATA.tensors[1]) == model.train_batch(X, DATA.tensors[1])
    np.testing.assert_allclose(loaded.network[0].weight, model.network[0].weight, rtol=1e-5)
    assert not capsys.readouterr().out


def test_load_skips_a_new_head_only_if_asked(tmp_path):
    model, other = prepared(), prepared(classes=5)
    model.save(tmp_path / "old")
    with pytest.raises(ValueError, match="1.weight, 1.bias; try skip_mismatch"):
        other.load(tmp_path / "old")
    with pytest.warns(UserWarning, match="skipping 1.weight"):
        other.load(tmp_path / "old", skip_mismatch=True)
    assert other.network[0].weight.tolist() == model.network[0].weight.tolist()


def test_callbacks_stop_and_slow_a_training_that_gains_nothing(tmp_path, capsys):
    model = prepared(1e-20)
    told = [callbacks.EarlyStopping(patience=3), callbacks.ReduceLROnPlateau(factor=0.5, patience=2)]
    model.fit(DATA, DATA, batch_size=24, epochs=50, save_dir=tmp_path, callbacks=told)
    assert re.findall(r"Epoch (\d+)", capsys.readouterr().out) == ["1", "2", "3", "4"]
    assert model._optimizer.get_lr() == 5e-21 and (tmp_path / "best_model.pdparams").exists()


def test_num_iters_counts_across_epochs():
    steps = []

    class Counter(callbacks.Callback):
        def on_train_batch_end(self, step, logs=None):
            steps.append(step)

    prepared().fit(DATA, batch_size=8, num_iters=5, verbose=0, callbacks=Counter())
    assert steps == [0, 1, 2, 0, 1]


def test_summary_and_flops_leave_the_network_as_it_was(capsys):
    net = T.vision.models.LeNet()
    net.fc.eval()
    assert T.summary(net, (None, 1, 28, 28)) == {"total_params": 61610, "trainable_params": 61610}
    assert re.search(r"features.3 \(Conv2D\) +\[1, 6, 14, 14\] +\[1, 16, 10, 10\] +2,416", capsys.readouterr().out)
    assert T.flops(net, [1, 1, 28, 28]) == 6 * 28 * 28 * 10 + 16 * 10 * 10 * 151 + 400 * 120 + 120 * 84 + 84 * 10
    assert net.training and not net.fc.training and not any(each._hooks for each in net.sublayers())


def test_bad_input():
    with pytest.raises(RuntimeError, match="call prepare"):
        T.Model(nn.Linear(2, 2)).fit(DATA, verbose=0)
    with pytest.raises(ValueError, match="iterator that is spent"):
        prepared().fit(iter(T.io.DataLoader(DATA, batch_size=24)), epochs=2, verbose=0)
    with pytest.raises(ValueError, match="probabilities"):
        T.metric.Auc().update(X, np.ones(24))
