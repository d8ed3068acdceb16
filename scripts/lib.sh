# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the checkout.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PWD/.tools/go/bin:$PWD/.tools/node/bin:$PATH:/usr/local/go/bin:/usr/sbin:/sbin

have() { command -v "$1" >/dev/null; }

# at_least OLDEST VERSION
at_least() { printf '%s\n' "$1" "$2" | sort --check=quiet --version-sort; }

say() { printf '==> %s\n' "$*" >&2; }

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# give_back hands what root made in a user's checkout to that user, whose next build would fail on it.
give_back() {
	if [ "$EUID" = 0 ] && [ ! -O . ]; then
		find . -xdev -user root -exec chown --no-dereference --reference=. {} +
	fi
}
