"""Data sets of images, read from files that the user already has."""

import gzip
import io
import math
import os
import tarfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensor.core import names
from tensor.core.arrays import Array
from tensor.io import Dataset
from tensor.io.checkpoints import load
from tensor.vision.images import checked_backend, get_image_backend, image_load, pillow

__all__ = ["MNIST", "Cifar10", "Cifar100", "DatasetFolder", "FashionMNIST", "ImageFolder"]

Transform = Callable[[Any], Any] | None

_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError)


def _read_colors(path: str) -> Any:
    image, backend = image_load(path), get_image_backend()
    return image.convert("RGB") if backend == "pil" else image[..., ::-1].copy() if backend == "cv2" else image


def _files(folder: Any, extensions: Sequence[str] | None, is_valid_file: Callable[[str], bool] | None) -> list[str]:
    endings = tuple(each.lower() for each in extensions or _EXTENSIONS)
    paths = [
        os.path.join(at, name) for at, _, files in sorted(os.walk(folder, followlinks=True)) for name in sorted(files)
    ]
    return list(filter(is_valid_file or (lambda path: path.lower().endswith(endings)), paths))


class _Folder(Dataset):
    def __init__(self, root: Any, samples: list[Any], loader: Transform, transform: Transform) -> None:
        if not samples:
            raise FileNotFoundError(f"{type(self).__name__}: found no images in {root}")
        self.root, self.samples, self.loader, self.transform = root, samples, loader or _read_colors, transform

    def _image(self, path: str) -> Any:
        return self.loader(path) if self.transform is None else self.transform(self.loader(path))

    def __len__(self) -> int:
        return len(self.samples)


class DatasetFolder(_Folder):
    """Each folder in `root` is a class, numbered in the order of their names. A sample is (image, class)."""

    def __init__(
        self,
        root: Any,
        loader: Transform = None,
        extensions: Sequence[str] | None = None,
        transform: Transform = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        self.classes = sorted(each.name for each in Path(root).iterdir() if each.is_dir())
        self.class_to_idx = {name: index for index, name in enumerate(self.classes)}
        found = [_files(os.path.join(root, name), extensions, is_valid_file) for name in self.classes]
        super().__init__(
            root, [(path, index) for index, paths in enumerate(found) for path in paths], loader, transform
        )
        self.targets = [index for _, index in self.samples]

    def __getitem__(self, idx: int) -> tuple[Any, int]:
        path, target = self.samples[idx]
        return self._image(path), target


class ImageFolder(_Folder):
    """Every image under `root`, without a class. A sample is a list of one image."""

    def __init__(
        self,
        root: Any,
        loader: Transform = None,
        extensions: Sequence[str] | None = None,
        transform: Transform = None,
        is_valid_file: Callable[[str], bool] | None = None,
    ) -> None:
        super().__init__(root, _files(root, extensions, is_valid_file), loader, transform)

    def __getitem__(self, idx: int) -> list[Any]:
        return [self._image(self.samples[idx])]


class _InMemory(Dataset):
    """A sample is an image and an int64 label. The image is Pillow's, or with the backend "cv2" a float32 array."""

    images: Array
    labels: Array

    def __init__(self, mode: str, transform: Transform, backend: str | None) -> None:
        if mode.lower() not in ("train", "test"):
            raise ValueError(f"{type(self).__name__}: mode must be 'train' or 'test', not {mode!r}")
        self.mode, self.transform, self.backend = mode.lower(), transform, checked_backend(backend)

    def _located(self, option: str, given: Any, cached: str) -> Path:
        """Without a path, a file is looked for where Paddle keeps its downloads."""
        path = Path.home() / ".cache" / "paddle" / "dataset" / cached if given is None else Path(given)
        if not path.is_file():
            raise FileNotFoundError(
                f"{type(self).__name__}: there is no file {path}. Data sets are never downloaded: "
                f"get {Path(cached).name} yourself, and give its path as {option}"
            )
        return path

    def __getitem__(self, idx: int) -> tuple[Any, Array]:
        image = pillow().fromarray(self.images[idx]) if self.backend == "pil" else self.images[idx].astype(np.float32)
        return image if self.transform is None else self.transform(image), np.array(self.labels[idx], np.int64)

    def __len__(self) -> int:
        return len(self.labels)


def _read_idx(path: Path, rank: int) -> Array:
    """The bytes of an IDX file, which may be compressed. It starts with its type, its rank and its sizes."""
    data, start = path.read_bytes(), 4 + 4 * rank
    try:
        data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    shape = [int.from_bytes(data[at : at + 4]) for at in range(4, start, 4)]
    if data[:4] != bytes([0, 0, 8, rank]) or len(data) != start + math.prod(shape):
        raise ValueError(f"{path} is not a whole IDX file of {'images' if rank == 3 else 'labels'}")
    return np.frombuffer(data, np.uint8, offset=start).reshape(shape)


class MNIST(_InMemory):
    NAME = "mnist"

    def __init__(
        self,
        image_path: Any = None,
        label_path: Any = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        stem = f"{self.NAME}/{'train' if self.mode == 'train' else 't10k'}"
        self.images = _read_idx(self._located("image_path", image_path, f"{stem}-images-idx3-ubyte.gz"), 3)
        self.labels = _read_idx(self._located("label_path", label_path, f"{stem}-labels-idx1-ubyte.gz"), 1)[:, None]
        if len(self.images) != len(self.labels):
            raise ValueError(f"{type(self).__name__}: the files hold {len(self.images)} images but {len(self)} labels")


class FashionMNIST(MNIST):
    NAME = "fashion-mnist"


class Cifar10(_InMemory):
    """Reads the archive for Python. No code in its pickles is run."""

    _ARCHIVE, _TRAIN, _TEST, _LABELS = "cifar-10-python.tar.gz", "data_batch", "test_batch", "labels"

    def __init__(
        self,
        data_file: Any = None,
        mode: str = "train",
        transform: Transform = None,
        download: bool = True,
        backend: str | None = None,
    ) -> None:
        super().__init__(mode, transform, backend)
        path = self._located("data_file", data_file, f"cifar/{self._ARCHIVE}")
        prefix, parts = self._TRAIN if self.mode == "train" else self._TEST, {}
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    if Path(member.name).name.startswith(prefix) and (file := archive.extractfile(member)):
                        parts[member.name] = load(io.BytesIO(file.read()), return_numpy=True)
            batches = [{_text(key): value for key, value in parts[name].items()} for name in sorted(parts)]
            self.images = (
                np.concatenate([each["data"] for each in batches]).reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            )
            self.labels = np.concatenate([each[self._LABELS] for each in batches])
        except (*_DAMAGE, ValueError, KeyError, AttributeError) as error:
            raise ValueError(f"{type(self).__name__}: {path} is damaged, or is not {self._ARCHIVE}: {error}") from None


class Cifar100(Cifar10):
    _ARCHIVE, _TRAIN, _TEST, _LABELS = "cifar-100-python.tar.gz", "train", "test", "fine_labels"


def _text(key: Any) -> Any:
    return key.decode("latin-1") if isinstance(key, bytes) else key


__getattr__ = names.fallback(__name__)
