#!/usr/bin/env bash
# Builds static release archives in dist/. Usage: scripts/release.sh [VERSION [OS/ARCH...]]
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-$(git describe --tags --always --dirty)}
targets=("${@:2}")
if [ ${#targets[@]} -eq 0 ]; then
  targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)
fi

mkdir -p dist
for target in "${targets[@]}"; do
  name=robotsieve-$version-${target/\//-}
  mkdir -p "dist/$name"
  CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} go build -trimpath -o "dist/$name/" \
    -ldflags "-s -w -X github.com/robotsieve/robotsieve/pipeline.version=$version" ./cmd/filter
  cp -R LICENSE README.md CONTRIBUTING.md docs configs "dist/$name/"
  rm "dist/$name/configs/configs.go"
  tar -C dist -czf "dist/$name.tar.gz" "$name"
  rm -r "dist/$name"
  echo "dist/$name.tar.gz"
done

cd dist
if command -v sha256sum >/dev/null; then sum=(sha256sum); else sum=(shasum -a 256); fi
"${sum[@]}" "robotsieve-$version"-*.tar.gz >"robotsieve-$version.sha256"
