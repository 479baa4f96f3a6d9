#!/usr/bin/env bash
# Checks that a Go program written against the last release still compiles and works:
#
#  1. apidiff compares today's exported API with testdata/api/released.txt, the export of commit 0f912e5.
#     In its messages, policy.Rows is spelled Policy_Rows (scripts/apicheck/export.go says why).
#  2. testdata/api/program, written against that commit, must print testdata/api/program/expected.txt.
#
# At a release, once this check passes, renew the export with `scripts/check-api.sh --renew` and name the new
# commit above. Never edit the program to make it pass: only add to it.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
export=$root/testdata/api/released.txt

if [ "${1:-}" = --renew ]; then
  api=$(go run -C scripts/apicheck . "$root")
  printf '%s\n' "$api" >"$export"
  exit
fi

go test -C scripts/apicheck .
go run -C scripts/apicheck . "$root" "$export"
go run ./testdata/api/program | diff testdata/api/program/expected.txt -
echo "the released API holds"
