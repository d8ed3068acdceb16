#!/bin/sh
# Debian's own Python, Node and Go, for hosts that cannot use conda-forge. Runs in the image.
set -eu

export DEBIAN_FRONTEND=noninteractive
apt-get update --error-on=any
apt-get install --yes --no-install-recommends \
	python3-dev python3-pip python3-venv python-is-python3 nodejs npm golang-go

find /var/cache/apt /var/lib/apt/lists -mindepth 1 -delete
find /var/log -type f -delete
rm -f /var/cache/debconf/*-old /var/lib/dpkg/*-old
