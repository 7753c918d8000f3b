#!/usr/bin/env bash
# Runs this checkout on another platform: Windows under Wine, or Linux on arm64 under qemu. See docs/platforms.md.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
shared=$root/../shared
usage="usage: tools/emulate.sh (windows | arm) (sample | all | python ARGUMENT ...)"
platform=${1:?$usage} action=${2:?$usage}
shift 2
home=${SOT_EMULATION_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/sot-emulation}/$platform
export SOT_NUM_THREADS=2
unset PYTHONDONTWRITEBYTECODE SOT_CACHE_DIR

# Installs a Python of conda-forge's for that platform, and wheels into the given folder of it.
install() {
  local conda_platform=$1 site=$2
  shift 2
  rm -rf "$home"
  CONDA_OVERRIDE_GLIBC=2.36 micromamba create -q -y --no-pin -p "$home/env" --platform "$conda_platform" \
    -c conda-forge python=3.12
  python -m pip install -q --no-compile --upgrade --target "$home/env/$site" --python-version 3.12 --only-binary=:all: \
    "${@/#/--platform=}" 'numpy<2.5' 'llvmlite<0.51' bytecode pytest colorama mpmath scipy cloudpickle threadpoolctl \
    'dask[array]'
}

windows_prepare() {
  [ -e "$home/ready" ] || install win-64 Lib/site-packages win_amd64
  # NumPy needs Microsoft's C library, which conda supplies. Wine 8 aborts in the WMI queries of `platform`, which
  # manages without them. With no debugger, a crash ends the process.
  export WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml,wbemprox,winedbg.exe=' WINEPREFIX=$home/prefix WINEDEBUG=-all
  export WINEPATH="Z:$home/env;Z:$home/env/Library/bin" PYTHONPATH=Z:$root PYTHONPYCACHEPREFIX=Z:$home/bytecode
  trap 'wineserver -k || true' EXIT
  [ -e "$home/ready" ] || wine winecfg -v win10 2>"$home/wine.log"
}

windows_python() {
  : | wine "$home/env/python.exe" "$@" 2>&1 | cat # Python takes only pipes for its standard streams here.
}

windows_sample() {
  pytest tests/kernels/test_cache.py tests/kernels/runtime/test_{platforms,limits}.py tests/sot/test_short_integers.py \
    tests/kernels/runtime/test_threads.py::test_{concurrent_callers,python_runs_during_a_call} \
    tests/kernels/math/test_{exact.py::test_casts_out_of_range,complex.py::test_special_values} \
    tests/sot/live/test_live_recursion.py tests/sot/loops/test_failing_trips.py::test_ctrl_c_stops_an_endless_trip \
    tests/tensor/io/test_workers.py::test_each_worker_reads_its_own_stream \
    'tests/test_docs.py::test_the_code_samples_run[README.md]' -k 'not avx2 and not baseline'
}

windows_all() {
  windows_python examples/options.py
  pytest tests
  if [ -d "$shared" ]; then
    windows_python tools/run_without_fork.py "Z:$shared/semantics/run.py"
  fi
}

arm_prepare() {
  export PYTHONPATH=$root PYTHONPYCACHEPREFIX=$home/bytecode
  [ -e "$home/ready" ] && return
  install linux-aarch64 lib/python3.12/site-packages manylinux{2014,_2_27,_2_28,_2_34}_aarch64
  micromamba create -q -y -p "$home/qemu" -c conda-forge 'qemu-execve-aarch64>=10'
  mkdir -p "$home/root/proc"
  ln -s /usr/aarch64-linux-gnu/lib "$home/root/lib"
  # LLVM would read the host's file, and compile for a generic processor.
  printf 'Features\t: fp asimd atomics\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c\n' >"$home/root/proc/cpuinfo"
  # Python takes this script for its executable, so its subprocesses are emulated too.
  printf '#!/bin/sh\nexec %q -cpu neoverse-n1 -L %q -0 "$0" %q "$@"\n' \
    "$home/qemu/bin/qemu-execve-aarch64" "$home/root" "$home/env/bin/python3.12" >"$home/env/bin/emulated"
  chmod +x "$home/env/bin/emulated"
}

arm_python() {
  "$home/env/bin/emulated" "$@"
}

arm_sample() {
  pytest tests/kernels/math/test_exact.py::test_{casts_out_of_range,clip,ufuncs_on_edge_values[host-float64]} \
    tests/kernels/runtime/test_threads.py::test_concurrent_callers tests/kernels/test_exits.py \
    'tests/kernels/runtime/test_matmul.py::test_sizes_known_at_compile_time[float64-host]' -k 'not avx2 and not baseline'
}

arm_all() {
  pytest tests/kernels
}

pytest() {
  "${platform}_python" -m pytest -q -p no:cacheprovider "$@"
}

[[ $platform =~ ^(windows|arm)$ && $action =~ ^(sample|all|python)$ ]] || { echo "$usage" >&2; exit 2; }
"${platform}_prepare"
touch "$home/ready"
"${platform}_$action" "$@"
