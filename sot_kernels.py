"""Lets a checkout that is not installed import `kernels/` under the name that an installation gives it.

That name is `sot_kernels`, because many users have a `kernels.py` of their own, and PyPI has a `kernels` package.
"""

import os

__path__ = [os.path.join(os.path.dirname(__file__), "kernels")]
