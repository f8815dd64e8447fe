#!/bin/sh
# Prepares a Debian machine that has a Docker engine but can reach no image registry.
# Run it as root. It skips whatever is already there.
set -eu

base=fedward-base:trixie
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for plugin in compose buildx; do
    docker "$plugin" version >/dev/null 2>&1 && continue
    if ! command -v micromamba >/dev/null; then
        echo "Docker's $plugin plugin is missing. Install it, or install micromamba and run this again." >&2
        exit 1
    fi
    micromamba create --quiet --yes --prefix "$work/$plugin" --channel conda-forge "docker-$plugin"
    program=$(find "$work/$plugin" -type f -perm -u+x -name "docker-$plugin" | head -n 1)
    install -D "$program" "/usr/local/lib/docker/cli-plugins/docker-$plugin"
done

if ! docker image inspect "$base" >/dev/null 2>&1; then
    if ! command -v mmdebstrap >/dev/null; then
        apt-get update -qq
        apt-get install -qq --yes --no-install-recommends mmdebstrap debian-archive-keyring
    fi
    # A network that inspects TLS has its own authority, which the build must trust as the host does.
    trusted=/usr/local/share/host-certificates.pem
    mmdebstrap --quiet --variant=minbase --include=ca-certificates \
        --customize-hook="upload '${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}' $trusted" \
        trixie "$work/base.tar"
    docker import --change "ENV SSL_CERT_FILE=$trusted PIP_CERT=$trusted" "$work/base.tar" "$base"
fi

echo "Ready. Start Fedward with: make up BASE_IMAGE=$base TORCH_BACKEND="
