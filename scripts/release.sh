#!/usr/bin/env bash
# Builds static release archives, and wheels for Linux and macOS, in dist/. It needs Go, and python3 with build and
# hatchling. Usage: scripts/release.sh [VERSION [OS/ARCH...]]
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-$(git describe --tags --always --dirty)}
targets=("${@:2}")
if [ ${#targets[@]} -eq 0 ]; then
  targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)
fi

python3 -c 'import build, hatchling' || { echo "the wheels need: pip install build hatchling" >&2; exit 1; }
wheels=$(mktemp -d)
trap 'rm -r "$wheels"' EXIT

files=()
mkdir -p dist
for target in "${targets[@]}"; do
  name=robotsieve-$version-${target/\//-}
  mkdir -p "dist/$name"
  CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} go build -trimpath -o "dist/$name/" \
    -ldflags "-s -w -X github.com/robotsieve/robotsieve/internal/version.version=$version" ./cmd/filter
  cp -R LICENSE README.md CHANGELOG.md CONTRIBUTING.md docs configs "dist/$name/"
  rm "dist/$name/configs/configs.go"
  tar -C dist -czf "dist/$name.tar.gz" "$name"
  files+=("$name.tar.gz")

  case $target in linux/amd64 | linux/arm64 | darwin/amd64 | darwin/arm64)
    ROBOTSIEVE_BINARY=$PWD/dist/$name/filter ROBOTSIEVE_TARGET=$target ROBOTSIEVE_VERSION=$version \
      python3 -m build --wheel --no-isolation --outdir "$wheels" python >&2
    files+=("$(basename "$wheels"/*.whl)")
    mv "$wheels"/*.whl dist/
    ;;
  esac
  rm -r "dist/$name"
done

cd dist
if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
"${sum[@]}" "${files[@]}" >"robotsieve-$version.sha256"
printf 'dist/%s\n' "${files[@]}"
