#!/bin/bash
# Checks and times the GPU path on a real card, in about three minutes. `./build.sh card-kit` puts it into
# build/card-kit/ with the programs and their libraries, so the machine with the card needs no packages.
set -u
kit=$(dirname "$(readlink -f "$0")")
out=${1:-$(mktemp -d)}
if [[ -z ${RIGCHECK_CUBLASLT:-} ]]; then
  found=$(python3 -c 'import glob, nvidia; print(*glob.glob(list(nvidia.__path__)[0] + "/*/lib/libcublasLt.so.*")[:1])' 2>/dev/null)
  [[ -n $found ]] && export RIGCHECK_CUBLASLT=$found
fi

status=0
check() {
  echo "== $*"
  "$@" || status=1
}
check "$kit/bin/card_check" "${EACH:-4s}"
check "$kit/bin/rigcheck" selftest
check "$kit/bin/rigcheck" run quick --duration "${RUN:-30s}" --memory 1GiB --out "$out/quick"
check "$kit/bin/rigcheck" run transients --duration "${RUN:-30s}" --memory 1GiB --out "$out/transients"
check env RIGCHECK_CUBLASLT=none "$kit/bin/rigcheck" run --only gpu --duration "${RUN:-10s}" --out "$out/driver-only"
echo "== $([[ $status == 0 ]] && echo "All passed" || echo FAILED); the runs are in $out"
exit "$status"
