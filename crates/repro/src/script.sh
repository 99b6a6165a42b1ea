#!/usr/bin/env bash
# shellcheck disable=SC2154 # The part about the case sets these variables.
# Builds and runs the kernel that REPORT.md describes. It needs nvcc and a GPU.
#
# Exits with 1 if the problem shows, 0 if it does not, and 2 if something could not be built or run.
#
#   NVCC, CUDA_VISIBLE_DEVICES   the compiler and the GPU to use
#   CONTROL_NVCC, CONTROL_GPU    others for the control, which is then run instead of read from expected/
#   KEEP=1                       keep the compiled code and the outputs

# Functions are called by name, and the names in single quotes are meant as they stand.
# shellcheck disable=SC2317,SC2329,SC2016,SC1003,SC1111,SC1112,SC2088
set -u

give_up() { echo "COULD NOT TELL: $1"; exit 2; }
shown() { echo "REPRODUCED: $1"; exit 1; }
absent() { echo "NOT REPRODUCED: $1"; exit 0; }

# The path still holds after a change of folder.
locate() {
  local path
  path=$(command -v -- "$1") || return
  case $path in /*) echo "$path" ;; *) echo "$PWD/$path" ;; esac
}

actual_nvcc=$(locate "${NVCC:-nvcc}") || give_up "there is no nvcc; put it on PATH or set NVCC"
control_nvcc=$(locate "${CONTROL_NVCC:-$actual_nvcc}") || give_up "CONTROL_NVCC names no program"
cd -- "$(dirname -- "$0")" || give_up "cannot enter the reproducer's folder"
work=$(mktemp -d) || give_up "cannot make a temporary folder"
if [ -n "${KEEP:-}" ]; then echo "Working in $work"; else trap 'rm -rf -- "$work"' EXIT; fi
export CUDA_CACHE_DISABLE=1

# Each side has two functions, `describe_` and `compile_`, which set these.
declare title recorded arch needs_gpu launch_words

# The case.
declare problem sought control has_right_answer workdir units
# @CASE@

compile() {
  echo "nvcc $*"
  "$nvcc" "$@"
}

# Taking a name's address instantiates a template, and keeps what is static. The line goes to the
# first file that knows the name.
require() {
  local line=$1 home=${units[0]} unit
  shift
  for unit in "${units[@]}"; do
    [ "${#units[@]}" -gt 1 ] || break
    { cat -- "$unit"; printf '\n\n%s\n' "$line"; } >"$unit.probe"
    if "$nvcc" "$@" -dc -x=cu "$unit.probe" -o "$out/probe.o" >/dev/null 2>&1; then
      home=$unit
      break
    fi
  done
  printf '\n\n%s\n' "$line" >>"$home"
}

# Builds a side, `actual` or `control`, with this nvcc. Fails only if the kernel does not compile.
build() {
  local status
  nvcc=$2 out=$work/$1
  "describe_$1"
  echo "== $1: $title"
  echo "recorded with: $recorded"
  echo "running with:  $("$nvcc" --version | grep release)"
  if [ "$needs_gpu" = yes ]; then
    "$work/host" gpu || give_up "no GPU can be used"
    if [ "$arch" = native ]; then arch=$("$work/host" arch) || give_up "no GPU can be used"; fi
  fi
  { mkdir "$out" && cp -R src "$out/" && chmod -R u+w "$out"; } || give_up "cannot copy the sources"
  pushd "$out/src/$workdir" >/dev/null || give_up "the sources are missing"
  "compile_$1"
  status=$?
  popd >/dev/null || give_up "cannot return to the reproducer's folder"
  return "$status"
}

# Runs the side that was built last, under the command in the arguments if there is one.
launch() { "$@" "$work/host" run "$out" "${launch_words[@]}"; }

run_actual() {
  build actual "$actual_nvcc" || give_up "the kernel does not compile"
  launch env
}

# In a subshell, since it may use another GPU.
run_control() (
  if [ -n "${CONTROL_GPU:-}" ]; then export CUDA_VISIBLE_DEVICES=$CONTROL_GPU; fi
  build control "$control_nvcc" && launch env
)

wants_control() {
  [ "$control" = here ] || { [ "$control" = elsewhere ] && [ -n "${CONTROL_NVCC:-}${CONTROL_GPU:-}" ]; }
}

conclude() {
  case $1 in
    0) absent "$2" ;;
    1) shown "$problem" ;;
    *) give_up "it failed in another way than was recorded" ;;
  esac
}

seek_difference() {
  local basis=--expected
  run_actual || give_up "the kernel did not run to its end"
  if wants_control; then
    run_control || give_up "the control did not run to its end"
    if [ "$has_right_answer" = yes ]; then
      echo "== control against expected/"
      "$work/host" compare "$work/control" --expected
    else
      basis=$work/control
    fi
  fi
  if [ "$basis" = --expected ]; then echo "== actual against expected/"; else echo "== actual against control"; fi
  "$work/host" compare "$work/actual" "$basis"
  conclude $? "the outputs agree"
}

seek_misbehaviour() {
  local status
  run_actual
  status=$?
  if wants_control; then run_control; fi
  conclude "$status" "the kernel behaves"
}

seek_build_failure() {
  describe_actual
  : >"$work/empty.cu"
  "$actual_nvcc" ${arch:+"-arch=$arch"} -ptx "$work/empty.cu" -o "$work/empty.ptx" ||
    give_up "this nvcc cannot build for the recorded target"
  build actual "$actual_nvcc" || shown "$problem"
  absent "the kernel compiles"
}

# A hazard need not change the output, so where it does not, the sanitizer has to look.
seek_hazard() {
  local status sanitizer tool
  run_actual
  status=$?
  [ "$status" = 0 ] || conclude "$status" ""
  sanitizer=$(locate "${actual_nvcc%/*}/compute-sanitizer" || locate compute-sanitizer) ||
    give_up "the output does not show the hazard, and there is no compute-sanitizer to look for it"
  for tool in memcheck racecheck initcheck synccheck; do
    echo "== compute-sanitizer --tool $tool"
    launch env UNDER_SANITIZER=1 "$sanitizer" --tool "$tool" --print-limit 3 2>&1 | tee "$work/log"
    grep -qE 'Invalid __|Race reported|Uninitialized __|Barrier error|is misaligned' "$work/log" && shown "$problem"
    grep -q 'SUMMARY: 0 ' "$work/log" || give_up "compute-sanitizer could not check the kernel"
  done
  absent "neither the outputs nor compute-sanitizer show a hazard"
}

"$actual_nvcc" -O1 -cudart=none host.cpp -ldl -o "$work/host" || give_up "the host program does not compile"
"seek_$sought"
