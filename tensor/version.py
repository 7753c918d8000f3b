"""The release of Paddle whose API `tensor` follows. Scripts compare with it to choose a spelling."""

__all__ = ["cuda", "cudnn", "full_version", "major", "minor", "patch", "rc", "show"]

full_version = "3.3.1"
major, minor, patch = full_version.split(".")
rc = "0"


def cuda() -> str:
    """Returns "False", as a build of Paddle for the CPU does."""
    return "False"


cudnn = cuda


def show() -> None:
    print(f"full_version: {full_version}\nmajor: {major}\nminor: {minor}\npatch: {patch}\nrc: {rc}")
